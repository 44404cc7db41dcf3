#pragma once

#include <string>
#include <string_view>

#include <schatten/data/readers/input.hpp>

namespace schatten::readers {

/// Removes the first character of non-empty UTF-8. A byte that is not valid there is read as Windows-1252.
char32_t take_code_point(std::string_view& text);
void append_utf8(char32_t code_point, std::string& text);
std::string valid_utf8(std::string_view text);

/// Users' text for a terminal: valid, and with control characters escaped.
std::string printable(std::string_view text);
/// The same for a message: in quotes, and cut short.
std::string shown(std::string_view text);

/// UTF-8 with '\n' for every kind of line end, and without a byte-order mark, from UTF-8, -16 or -32.
/// Refuses binary content. `outer` must outlive the result.
Input as_text(Input& outer);

}  // namespace schatten::readers
