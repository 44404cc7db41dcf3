#include <schatten/data/readers/words.hpp>

#include <algorithm>

#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/text_input.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

void for_each_line(Input& bytes, const std::string& encoding, Remarks& remarks, const LineUser& use) {
  std::optional<Input> unpacked;
  if (is_gzip(bytes.peek(2))) unpacked = inflated(bytes);
  Input text = as_text(unpacked ? *unpacked : bytes, encoding, remarks);
  for (std::string_view line; text.next_line(line);) use(line, text.line());
}

constexpr std::string_view kSeparators = " \t,;";

/// Removes the field before or after each word, if every line has a number there.
void strip_numbers(std::vector<std::string>& lines) {
  const auto ends_in_number = [](std::string_view line) {
    const std::size_t cut = line.find_last_of(kSeparators);
    return cut != std::string_view::npos && cut > 0 && parse_index(line.substr(cut + 1));
  };
  std::optional<std::uint64_t> previous;
  const auto starts_with_next_id = [&](std::string_view line) {
    const std::size_t cut = line.find_first_of(kSeparators);
    const auto id = cut == std::string_view::npos ? std::nullopt : parse_index(line.substr(0, cut));
    const bool follows = id && (previous ? *id == *previous + 1 : *id <= 1);
    previous = id;
    return follows;
  };
  if (std::ranges::all_of(lines, starts_with_next_id)) {
    for (std::string& line : lines) line.erase(0, line.find_first_of(kSeparators) + 1);
  }
  if (std::ranges::all_of(lines, ends_in_number)) {
    for (std::string& line : lines) line.resize(line.find_last_of(kSeparators));
  }
}

}  // namespace

bool is_meaningful(std::string_view word) {
  constexpr std::size_t kLongestWord = 64;
  return word.size() > 1 && word.size() <= kLongestWord && !std::ranges::all_of(word, is_digit);
}

std::vector<std::string> english_stop_words() {
  std::string_view list =
      "an the this that these those each every either neither some any no all both few many much more most "
      "other another such same own me my mine myself we us our ours ourselves you your yours yourself "
      "yourselves he him his himself she her hers herself it its itself they them their theirs themselves "
      "who whom whose which what am is are was were be been being have has had having do does did doing can "
      "cannot could may might must shall should will would about above across after against along among "
      "around at before behind below between beyond by down during for from in into of off on onto out over "
      "per since through to toward towards under until up upon via with within without and but or nor so yet "
      "although as because if than then though unless whereas whether while again also even ever here how "
      "however just not now once only still there thus too very when where why ll re ve aren couldn didn "
      "doesn don hadn hasn haven isn shouldn wasn weren wouldn";
  std::vector<std::string> words;
  while (!list.empty()) words.emplace_back(take_token(list));
  return words;
}

void for_each_line(const std::filesystem::path& path, const std::string& encoding, Remarks& remarks,
                   const LineUser& use) {
  Input input = Input::open(path);
  for_each_line(input, encoding, remarks, use);
}

std::vector<std::string> read_word_list(Input& input, const std::string& encoding, Remarks& remarks) {
  std::vector<std::string> words;
  std::size_t last_line = 0;
  std::size_t first_gap = 0;
  for_each_line(input, encoding, remarks, [&](std::string_view line, std::size_t number) {
    if (trimmed(line).empty()) return;
    if (first_gap == 0 && number > last_line + 1) first_gap = last_line + 1;
    last_line = number;
    words.emplace_back(trimmed(line));
    require_size(0, words.size());
  });
  if (words.empty()) throw InputError("it holds no words");
  if (first_gap > 0) remarks.warn("line {}: blank lines are skipped, so later words move up", first_gap);
  strip_numbers(words);
  for (std::string& word : words) {
    std::string_view bare = trimmed(word);
    if (bare.size() > 2 && bare.starts_with('"') && bare.ends_with('"'))
      bare = bare.substr(1, bare.size() - 2);
    word = std::string(bare);
  }
  return words;
}

std::vector<std::string> read_word_list(const std::filesystem::path& path, const std::string& encoding,
                                        Remarks& remarks) {
  Remarks own;
  std::vector<std::string> words = naming(path.string(), [&] {
    Input input = Input::open(path);
    return read_word_list(input, encoding, own);
  });
  remarks.add(path.string(), own);
  return words;
}

}  // namespace schatten::readers
