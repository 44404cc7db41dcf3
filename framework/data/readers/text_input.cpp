#include <schatten/data/readers/text_input.hpp>

#include <algorithm>
#include <optional>

#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

constexpr std::size_t kPiece = 1 << 16;

bool is_ascii(std::string_view bytes) {
  unsigned char seen = 0;
  for (const unsigned char byte : bytes) seen |= byte | (byte - 1);
  return seen < 0x80;
}

class TextSource {
 public:
  TextSource(Input& outer, const std::string& encoding, Remarks& remarks) : outer_(outer), remarks_(remarks) {
    if (!encoding.empty()) decoder_ = naming("data.encoding", [&] { return Decoder(encoding); });
  }

  std::size_t operator()(std::span<char> into) {
    while (given_ == text_.size() && !has_ended_) decode_piece();
    const std::size_t count = text_.copy(into.data(), into.size(), given_);
    given_ += count;
    return count;
  }

 private:
  /// ASCII says nothing of the encoding, so ICU is asked at the first piece with anything else. Its guesses
  /// among the 8-bit encodings fail on short texts and on tables, which have always been read as
  /// Windows-1252.
  void choose_decoder() {
    const std::string found = unicode_encoding_of(outer_.peek(2 * kPiece));
    decoder_.emplace(found.empty() ? "windows-1252" : found);
    if (found.empty())
      remarks_.warn(
          "it is not Unicode, and was read as Windows-1252; confirm or change that with data.encoding");
  }

  void decode_piece() {
    if (!decoder_ && !is_ascii(outer_.peek(kPiece))) choose_decoder();
    const std::uint64_t offset = outer_.offset();
    const std::string_view bytes = outer_.take(outer_.peek(kPiece).size());
    has_ended_ = bytes.empty();
    text_ = decoder_ ? decoder_->decode(bytes) : std::string(bytes);
    given_ = offset == 0 && text_.starts_with("\uFEFF") ? 3 : 0;
    if (text_.find('\0') != std::string::npos) {
      throw InputError(
          "offset {}: a zero byte; the file is corrupt, or not in a format listed by `schatten data --help`",
          offset + std::min(bytes.find('\0'), bytes.size()));
    }
    if (decoder_ && !has_warned_ && text_.find("\uFFFD") != std::string::npos) {
      remarks_.warn("it has bytes that are no characters in its encoding; check data.encoding");
      has_warned_ = true;
    }
    unify_line_ends();
  }

  void unify_line_ends() {
    if (!follows_return_ && text_.find('\r') == std::string::npos) return;
    std::size_t size = 0;
    for (const char letter : text_) {
      if (letter != '\n' || !follows_return_) text_[size++] = letter == '\r' ? '\n' : letter;
      follows_return_ = letter == '\r';
    }
    text_.resize(size);
  }

  Input& outer_;
  Remarks& remarks_;
  std::optional<Decoder> decoder_;
  std::string text_;
  std::size_t given_ = 0;
  bool has_ended_ = false;
  bool has_warned_ = false;
  bool follows_return_ = false;
};

}  // namespace

Input as_text(Input& outer, const std::string& encoding, Remarks& remarks) {
  return {TextSource(outer, encoding, remarks), std::min(3 * outer.most_remaining(), Input::kUnbounded)};
}

}  // namespace schatten::readers
