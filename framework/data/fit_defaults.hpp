#pragma once

// What fitting a file without a manifest assumes of it. Each adds the keys that it settles to `options`, so
// that the model records them and held-out data gets them too.

#include <schatten/data/sources.hpp>

namespace schatten::readers {

/// A family's sequences are neither distinct nor independent: drops its repeats, and weights it by identity.
void weigh_alignment(Source& train, Options& options);

/// The units that suit its values. Throws InputError, naming the keys that settle it, if that is unclear.
Units choose_units(const Source& train, Options& options, Remarks& remarks);

}  // namespace schatten::readers
