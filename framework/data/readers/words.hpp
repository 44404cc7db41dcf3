#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <schatten/data/readers/input.hpp>
#include <schatten/data/remarks.hpp>

namespace schatten::readers {

/// Removes text up to the end of the next run of letters and digits, and gives that run in lower case.
/// False if there is none.
bool take_word(std::string_view& text, std::string& word);
std::string lower_case(std::string_view text);

/// Whether a word may enter a vocabulary that we choose: not one ASCII letter, a number, or a long code.
bool is_meaningful(std::string_view word);
std::vector<std::string> english_stop_words();

using LineUser = std::function<void(std::string_view line, std::size_t number)>;
/// For text in any encoding that as_text() takes, gzipped or not.
void for_each_line(const std::filesystem::path& path, const LineUser& use);

/// One word per line: alone, before its count, or after its id.
std::vector<std::string> read_word_list(const std::filesystem::path& path, Remarks& remarks);
std::vector<std::string> read_word_list(Input& input, Remarks& remarks);

}  // namespace schatten::readers
