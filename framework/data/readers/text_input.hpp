#pragma once

#include <string>

#include <schatten/data/readers/input.hpp>
#include <schatten/data/remarks.hpp>

namespace schatten::readers {

/// UTF-8 with '\n' for every kind of line end, and without a byte-order mark. An empty `encoding` is left to
/// ICU. Refuses binary content. `outer` and `remarks` must outlive the result.
Input as_text(Input& outer, const std::string& encoding, Remarks& remarks);

}  // namespace schatten::readers
