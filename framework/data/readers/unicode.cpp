#include <schatten/data/readers/unicode.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

namespace schatten::readers {
namespace {

using namespace std::string_view_literals;

constexpr char32_t kReplacement = 0xFFFD;

bool is_scalar(char32_t code) { return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF); }

char32_t from_windows_1252(unsigned char byte) {
  constexpr std::u32string_view kFrom0x80 = U"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  return byte >= 0x80 && byte < 0xA0 ? kFrom0x80[byte - 0x80] : byte;
}

struct Encoding {
  std::size_t unit_bytes = 1;
  bool big_endian = false;
};

Encoding take_encoding(Input& input) {
  const std::string_view start = input.peek(4);
  for (const auto& [mark, encoding] : {std::pair{"\xEF\xBB\xBF"sv, Encoding{}},
                                       {"\xFF\xFE\0\0"sv, {4, false}},
                                       {"\0\0\xFE\xFF"sv, {4, true}},
                                       {"\xFF\xFE"sv, {2, false}},
                                       {"\xFE\xFF"sv, {2, true}}}) {
    if (start.starts_with(mark)) {
      input.take(mark.size());
      return encoding;
    }
  }
  const auto is_zero = [&](std::size_t at) { return start[at] == '\0'; };
  if (start.size() == 4 && is_zero(0) != is_zero(1) && is_zero(0) == is_zero(2) && is_zero(1) == is_zero(3)) {
    return {2, is_zero(0)};
  }
  return {};
}

char32_t take_unit(Input& input, Encoding encoding) {
  const std::string_view bytes = input.take(encoding.unit_bytes);
  char32_t unit = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    unit = unit << 8 | static_cast<unsigned char>(bytes[encoding.big_endian ? i : bytes.size() - 1 - i]);
  }
  return unit;
}

std::size_t read_wide(Input& input, Encoding encoding, std::span<char> into) {
  std::string text;
  while (text.size() + 4 <= into.size() && !input.peek(1).empty()) {
    char32_t code = take_unit(input, encoding);
    if (encoding.unit_bytes == 2 && code >> 10 == 0xD800 >> 10) {
      const char32_t low = take_unit(input, encoding);
      if (low >> 10 != 0xDC00 >> 10) input.fail("this is not valid UTF-16; save the file as UTF-8");
      code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    append_utf8(code, text);
  }
  return text.copy(into.data(), into.size());
}

/// In place. Returns the new size.
std::size_t unify_line_ends(std::span<char> text, bool& follows_return) {
  if (!follows_return && std::memchr(text.data(), '\r', text.size()) == nullptr) return text.size();
  std::size_t size = 0;
  for (const char letter : text) {
    if (letter != '\n' || !follows_return) text[size++] = letter == '\r' ? '\n' : letter;
    follows_return = letter == '\r';
  }
  return size;
}

}  // namespace

char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = std::countl_one(lead);
  if (length >= 2 && length <= 4 && length <= text.size()) {
    char32_t code = lead & 0x7F >> length;
    std::size_t used = 1;
    for (; used < length && (text[used] & 0xC0) == 0x80; ++used) code = code << 6 | (text[used] & 0x3F);
    const char32_t lowest = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    if (used == length && code >= lowest && is_scalar(code)) {
      text.remove_prefix(length);
      return code;
    }
  }
  text.remove_prefix(1);
  return from_windows_1252(lead);
}

void append_utf8(char32_t code_point, std::string& text) {
  if (code_point < 0x80) {
    text += static_cast<char>(code_point);
    return;
  }
  if (!is_scalar(code_point)) code_point = kReplacement;
  int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xFF80 >> following | code_point >> 6 * following);
  while (following-- > 0) text += static_cast<char>(0x80 | (code_point >> 6 * following & 0x3F));
}

std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) append_utf8(take_code_point(text), valid);
  return valid;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = take_code_point(text);
    if (code < 0x20 || (code >= 0x7F && code < 0xA0)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned>(code));
    } else {
      append_utf8(code, result);
    }
  }
  return result;
}

std::string shown(std::string_view text) {
  std::string_view rest = text;
  for (int letters = 0; letters < 40 && !rest.empty(); ++letters) take_code_point(rest);
  return fmt::format("\"{}{}\"", printable(text.substr(0, text.size() - rest.size())),
                     rest.empty() ? "" : "...");
}

Input as_text(Input& outer) {
  const Encoding encoding = take_encoding(outer);
  return {[&outer, encoding, follows_return = false](std::span<char> into) mutable -> std::size_t {
            while (true) {
              const bool is_wide = encoding.unit_bytes > 1;
              const std::size_t count = is_wide ? read_wide(outer, encoding, into) : outer.read(into);
              if (count == 0) return 0;
              if (const std::size_t zero = std::string_view(into.data(), count).find('\0'); zero < count) {
                throw InputError(
                    "offset {}: a zero byte; the file is corrupt, or not in a format listed by "
                    "`schatten data --help`",
                    is_wide ? outer.offset() : outer.offset() - count + zero);
              }
              if (const std::size_t size = unify_line_ends(into.first(count), follows_return)) return size;
            }
          },
          std::min(1.5 * outer.most_remaining(), Input::kUnbounded)};
}

}  // namespace schatten::readers
