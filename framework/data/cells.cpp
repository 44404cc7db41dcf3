#include <schatten/data/cells.hpp>

#include <fmt/ranges.h>

#include <cmath>

#include <schatten/core/units.hpp>
#include <schatten/data/files.hpp>
#include <schatten/data/npz.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten {
namespace {

/// A word must read back as it is, so it is quoted but never given an apostrophe, unless it is a formula.
std::string word_cell(const std::string& word) {
  return word.size() == 1 && word != "," && word != "\"" ? word
         : readers::parse_number(word)                   ? word
                                                         : csv_cell(word);
}

std::string csv_line(std::span<const double> cells, const Preprocessing& record) {
  std::string line;
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const double cell = cells[column];
    if (column > 0) line += ',';
    if (std::isnan(cell)) {
      line += "NA";
    } else {
      line += record.categories.empty()
                  ? fmt::to_string(cell)
                  : word_cell(record.categories[column][static_cast<std::size_t>(cell)]);
    }
  }
  return line + '\n';
}

std::string fasta_entry(const std::string& name, std::span<const double> cells, const Preprocessing& record) {
  std::string entry = fmt::format(">{}\n", printable(name));
  for (std::size_t column = 0; column < cells.size(); ++column)
    entry += std::isnan(cells[column])
                 ? "?"
                 : printable(record.categories[column][static_cast<std::size_t>(cells[column])]);
  return entry + '\n';
}

/// The shortest decimal that is the same float.
double shortest(double value) { return std::stod(fmt::to_string(static_cast<float>(value))); }

}  // namespace

Rows<double> cells_of(const LayerStates& examples, const Preprocessing& record) {
  const std::vector<std::size_t> starts = kind_of(record.units).column_starts(record.visible_units());
  Rows<double> cells(examples.rows(), record.columns);
  std::vector<double> units(record.visible_units());
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    std::ranges::fill(units, 0);
    examples.add_row_to(row, 1, units);
    for (std::size_t column = 0; column < record.columns; ++column) {
      const auto own = std::span(units).subspan(starts[column], starts[column + 1] - starts[column]);
      double& cell = cells[row][column] = own[0] == std::floor(own[0]) ? own[0] : shortest(own[0]);
      if (!record.categories.empty()) cell = std::ranges::max_element(own) - own.begin();
      if (!record.scales.empty()) cell = record.centres[column] + record.scales[column] * own[0];
      if (record.spins) cell = 2 * cell - 1;
      if (examples.has_unobserved() && examples.unobserved()[row][starts[column]] != 0) cell = NAN;
    }
  }
  return cells;
}

std::optional<std::vector<double>> numbers_of(const std::vector<std::string>& categories) {
  std::vector<double> numbers;
  for (const std::string& word : categories) {
    const auto number = readers::parse_number(word);
    // Such a word as 00501 or true would not read back as its category.
    if (!number || (word != fmt::to_string(*number) && word != fmt::format("{}.0", *number)) ||
        std::ranges::count(numbers, *number) > 0)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Array array_of(const Rows<double>& cells, const Preprocessing& record) {
  std::vector<double> values(cells.values().begin(), cells.values().end());
  for (std::size_t column = 0; column < record.categories.size(); ++column) {
    const auto numbers = numbers_of(record.categories[column]);
    if (!numbers) continue;
    for (std::size_t i = column; i < values.size(); i += cells.columns()) {
      if (!std::isnan(values[i])) values[i] = (*numbers)[static_cast<std::size_t>(values[i])];
    }
  }
  const std::vector<std::size_t> shape{cells.rows(), cells.columns()};
  const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p53; };
  if (record.units == Units::real || !std::ranges::all_of(values, is_whole))
    return {shape, std::move(values)};
  if (record.units == Units::binary && !record.spins)
    return {shape, std::vector<std::uint8_t>(values.begin(), values.end())};
  return {shape, std::vector<std::int64_t>(values.begin(), values.end())};
}

void write_cells(const std::filesystem::path& file, const Rows<double>& cells, const Preprocessing& record,
                 const std::vector<std::string>& names) {
  if (file.extension() == ".npy") return write_npy(file, array_of(cells, record));
  const bool is_fasta = record.is_alignment && file.extension() != ".csv";
  std::optional<AtomicFile> out;
  if (!file.empty()) out.emplace(file);
  std::string text;
  if (!is_fasta && !record.vocabulary.empty()) {
    std::vector<std::string> header(record.columns);
    std::ranges::transform(record.vocabulary, header.begin(), word_cell);
    text = fmt::format("{}\n", fmt::join(header, ","));
  }
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    text += is_fasta ? fasta_entry(names.empty() ? std::to_string(row + 1) : names[row], cells[row], record)
                     : csv_line(cells[row], record);
    if (text.size() < 1 << 20 && row + 1 < cells.rows()) continue;
    if (out) {
      out->write(text);
    } else {
      for (std::string_view rest = text; !rest.empty();)
        fmt::print("{}\n", printable(readers::take_until(rest, '\n')));
    }
    text.clear();
  }
  if (out) out->commit();
}

}  // namespace schatten
