#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include <schatten/system/listener.hpp>

namespace schatten {

/// What a user should be told. The library never prints.
struct Remarks {
  /// What was understood: a header skipped, spins recoded.
  std::vector<std::string> notes;
  /// What may not be as the user meant: another possible reading, rows left out.
  std::vector<std::string> warnings;

  template <class... Arguments>
  void note(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    notes.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    warnings.push_back(fmt::format(text, std::forward<Arguments>(arguments)...));
  }
  void tell(Listener& listener) const {
    for (const std::string& text : notes) listener.note("note: " + text);
    for (const std::string& text : warnings) listener.warn(text);
  }
  void add(const Remarks& more) {
    notes.insert(notes.end(), more.notes.begin(), more.notes.end());
    warnings.insert(warnings.end(), more.warnings.begin(), more.warnings.end());
  }
  void add(const std::string& file, const Remarks& more) {
    for (const std::string& text : more.notes) note("{}: {}", file, text);
    for (const std::string& text : more.warnings) warn("{}: {}", file, text);
  }
};

}  // namespace schatten
