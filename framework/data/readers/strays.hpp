#pragma once

// Tables that parse, and yet are not, or not only, one example in each row.

#include <schatten/data/readers/records.hpp>

namespace schatten::readers {

/// Throws InputError for rows of (example, column, value), or warns where that is less sure, unless the
/// options say that they are a table.
void judge_long_form(std::span<const SampleRecord> sample, Reading& reading);

/// Of cells such as 010110 in these columns.
void warn_of_packed_bits(std::span<const SampleRecord> rows, const std::vector<std::size_t>& columns,
                         Reading& reading);

/// Of a table of numbers: a last row or an outer column that sums the others, or looks like the rows'
/// classes.
void warn_of_totals_and_labels(const Matrix& table, Reading& reading);

}  // namespace schatten::readers
