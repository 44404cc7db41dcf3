#pragma once

// What each row counts for, and which rows are repeats.

#include <schatten/data/dataset.hpp>
#include <schatten/data/sources.hpp>

namespace schatten::readers {

/// For each row, the first that equals it.
std::vector<std::size_t> first_occurrences(const Matrix& matrix);

/// 1 / the number of rows, itself included, that agree with it in at least this share of the columns.
std::vector<double> identity_weights(const Examples& examples, double share, Listener* listener);

/// The value of "weights" under which a training document of D words weighs 1 / sqrt(D).
inline constexpr const char* kByLength = "inverse_sqrt_length";

/// The weights that the source's option "weights" gives the split's examples, or none.
std::vector<double> weights_for(const Examples& examples, const Split& split, bool is_train,
                                const Source& source, const DataRequest& request, Remarks& remarks);

}  // namespace schatten::readers
