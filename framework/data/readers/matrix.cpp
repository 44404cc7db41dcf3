#include <schatten/data/readers/matrix.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <schatten/data/readers/elements.hpp>
#include <schatten/data/readers/sparse_builder.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {

bool is_count(double value) {
  return value >= 0 && value <= std::numeric_limits<std::uint32_t>::max() &&
         static_cast<std::uint32_t>(value) == value;
}

std::size_t Matrix::columns() const { return element_count(std::span(shape).subspan(1)); }

std::vector<std::size_t> Matrix::image_shape() const {
  std::vector<std::size_t> sizes(shape.begin() + 1, shape.end());
  if (sizes.size() > 2) std::erase(sizes, 1);
  return sizes.size() == 2 ? sizes : std::vector<std::size_t>();
}

std::string Matrix::text_of(const Cell& cell) const {
  return has_words(cell.column) ? words[cell.column].at(static_cast<std::size_t>(cell.value))
                                : fmt::to_string(cell.value + 0.0);
}

void Matrix::copy_row(std::size_t row, std::span<double> into) const {
  if (const CompressedRows* rows = sparse()) {
    std::ranges::fill(into, 0);
    for (const WordCount entry : (*rows)[row]) into[entry.word] = rows->value(entry);
  } else {
    std::get<Values>(content).copy(row * into.size(), into);
  }
}

Statistics Matrix::statistics() const {
  Statistics result{.lowest = HUGE_VAL, .highest = -HUGE_VAL};
  long double sum = 0;
  const auto add = [&](double value, std::size_t times) {
    if (std::isnan(value)) {
      result.missing += times;
      return;
    }
    sum += static_cast<long double>(value) * times;
    result.lowest = std::min(result.lowest, value);
    result.highest = std::max(result.highest, value);
    result.nonzeros += value != 0 ? times : 0;
    result.is_finite &= std::isfinite(value);
    result.is_binary &= value == 0 || value == 1;
    result.is_spins &= std::abs(value) == 1;
    result.is_counts &= is_count(value);
  };
  if (const CompressedRows* held = sparse()) {
    for (const WordCount entry : held->entries) add(held->value(entry), 1);
    if (held->entries.size() < rows() * columns()) add(0, 1);
  } else {
    std::get<Values>(content).tally(add);
  }
  result.sum = static_cast<double>(sum);
  result.is_spins &= !result.is_binary;
  return result;
}

std::optional<Cell> Matrix::find(const std::function<bool(const Cell&)>& test) const {
  const CompressedRows* held = sparse();
  std::vector<double> values(held == nullptr ? columns() : 0);
  for (std::size_t row = 0; row < rows(); ++row) {
    const std::size_t line = lines.empty() ? 0 : lines[row];
    if (held == nullptr) copy_row(row, values);
    for (std::size_t i = 0; i < (held == nullptr ? values.size() : (*held)[row].size()); ++i) {
      const Cell cell = held == nullptr ? Cell{row, i, values[i], line}
                                        : Cell{row, (*held)[row][i].word, held->value((*held)[row][i]), line};
      if (test(cell)) return cell;
    }
  }
  return std::nullopt;
}

std::string Matrix::place(const Cell& cell) const {
  const bool has_ids = width == Width::declared || width == Width::largest_id;
  const std::size_t column = file_columns.empty() ? cell.column : file_columns[cell.column];
  if (is_alignment())
    return fmt::format("line {} ({}), site {}", cell.line, shown(row_names[cell.row]), column + 1);
  return fmt::format("{} {}, {} {}", cell.line > 0 ? "line" : "row", cell.line > 0 ? cell.line : cell.row + 1,
                     has_ids ? "id" : "column", column + (has_ids ? index_base.value_or(0) : 1));
}

void Matrix::set_index_base(int base) {
  index_base = base;
  if (base == 0 || columns() == 0) return;
  for (WordCount& entry : sparse()->entries) entry.word -= base;
  if (first_non_count) first_non_count->column -= base;
  if (widest) widest->column -= base;
  shape[1] -= base;
}

void Matrix::keep_first_rows(std::size_t count) {
  if (count >= rows()) return;
  shape[0] = count;
  if (!lines.empty()) lines.resize(count);
  if (is_alignment()) row_names.resize(count);
  if (first_non_count && first_non_count->row >= count) first_non_count.reset();
  if (widest && widest->row >= count) widest.reset();
  if (CompressedRows* held = sparse()) {
    held->offsets.resize(count + 1);
    held->entries.resize(held->offsets.back());
    held->entries.shrink_to_fit();
  } else {
    std::get<Values>(content).rearrange([&](auto& values) {
      values.resize(count * columns());
      values.shrink_to_fit();
    });
  }
}

void Matrix::drop_columns(const std::vector<bool>& is_dropped) {
  std::get<Values>(content).rearrange([&](auto& values) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!is_dropped[i % is_dropped.size()]) values[kept++] = values[i];
    }
    values.resize(kept);
  });
  const auto drop = [&](auto& per_column) {
    for (std::size_t column = per_column.size(); column-- > 0;) {
      if (is_dropped[column]) per_column.erase(per_column.begin() + column);
    }
  };
  drop(words);
  drop(names);
  for (std::size_t column = 0; !lines.empty() && column < is_dropped.size(); ++column) {
    if (!is_dropped[column]) file_columns.push_back(column);
  }
  shape = {rows(), static_cast<std::size_t>(std::count(is_dropped.begin(), is_dropped.end(), false))};
}

void Matrix::reorder_columns(const std::vector<std::size_t>& order) {
  const auto reorder_rows = [&]<class T>(std::vector<T>& values) {
    for (auto row = values.begin(); row != values.end(); row += order.size()) {
      const std::vector<T> before(row, row + order.size());
      std::ranges::transform(order, row, [&](std::size_t column) { return before[column]; });
    }
  };
  std::get<Values>(content).rearrange(reorder_rows);
  reorder_rows(names);
  reorder_rows(words);
  reorder_rows(file_columns);
}

void Matrix::transform_to_dense(double (*change)(double)) {
  Values changed;
  changed.reserve(rows() * columns());
  std::vector<double> values(columns());
  for (std::size_t row = 0; row < rows(); ++row) {
    copy_row(row, values);
    std::ranges::transform(values, values.begin(), change);
    changed.append(values);
  }
  content = std::move(changed);
}

void Matrix::transpose() {
  if (const CompressedRows* held = sparse()) {
    SparseBuilder builder;
    builder.reserve(held->entries.size());
    for (std::size_t row = 0; row < rows(); ++row) {
      for (const WordCount entry : (*held)[row]) builder.add(entry.word, row, held->value(entry));
    }
    content = std::move(builder).finish(columns(), rows()).content;
  } else {
    const std::vector<std::size_t> swapped{shape.back(),
                                           element_count(std::span(shape).first(shape.size() - 1))};
    std::get<Values>(content).rearrange([&](auto& values) { values = from_fortran_order(values, swapped); });
  }
  std::rotate(shape.begin(), shape.end() - 1, shape.end());
  if (first_non_count) std::swap(first_non_count->row, first_non_count->column);
  widest.reset();
  names.clear();
  lines.clear();
  file_columns.clear();
}

}  // namespace schatten::readers
