#pragma once

#include <fmt/ranges.h>

#include <string>
#include <vector>

#include <schatten/core/base/errors.hpp>
#include <schatten/system/listener.hpp>

namespace schatten {

/// For a later file that lacks a column of the training data.
inline constexpr const char* kLackingAdvice = "to fill it in, add an empty column of that name";

/// What a user should be told. The library never prints.
struct Remarks {
  /// What was understood: a header skipped, spins recoded.
  std::vector<std::string> notes;
  /// What is read rightly, and may still be a surprise: empty documents left out.
  std::vector<std::string> warnings;
  /// Where the file could mean something else. Each names the key that settles it, and nothing is trained or
  /// scored until then.
  std::vector<std::string> doubts;

  template <class... Arguments>
  void note(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    notes.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    warnings.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
  template <class... Arguments>
  void doubt(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    doubts.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }

  /// Throws InputError with the doubts.
  void require_settled() const {
    if (!doubts.empty()) throw InputError("{}", fmt::join(doubts, ". Also, "));
  }
  void tell(Listener& listener) const {
    for (const std::string& text : notes) listener.note("note: " + text);
    for (const std::string& text : warnings) listener.warn(text);
  }
  void add(const Remarks& more) {
    notes.insert(notes.end(), more.notes.begin(), more.notes.end());
    warnings.insert(warnings.end(), more.warnings.begin(), more.warnings.end());
    doubts.insert(doubts.end(), more.doubts.begin(), more.doubts.end());
  }
  void add(const std::string& file, const Remarks& more) {
    for (const std::string& text : more.notes) note("{}: {}", file, text);
    for (const std::string& text : more.warnings) warn("{}: {}", file, text);
    for (const std::string& text : more.doubts) doubt("{}: {}", file, text);
  }
};

}  // namespace schatten
