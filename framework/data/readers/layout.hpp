#pragma once

#include <string>
#include <vector>

#include <schatten/data/readers/records.hpp>

namespace schatten::readers {

/// Where a table's numbers are.
struct Layout {
  enum class Role { value, left_out, margin };

  /// Records above the numbers: titles, then perhaps the header.
  std::size_t leading_records = 0;
  /// One per column. A margin is empty in every row.
  std::vector<Role> roles;
  /// One per column, or none.
  std::vector<std::string> names;
};

/// The delimiter that makes most numbers of the sample.
char find_delimiter(std::string_view sample, const Reading& reading);

/// Remarks on every choice that it makes.
Layout find_layout(const std::vector<SampleRecord>& sample, char delimiter, Reading& reading);

}  // namespace schatten::readers
