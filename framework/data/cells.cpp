#include <schatten/data/cells.hpp>

#include <fmt/ranges.h>

#include <cmath>

#include <schatten/core/units.hpp>
#include <schatten/data/readers/arrays/npy.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten {
namespace {

/// A word must read back as it is, and stay text in a spreadsheet unless it is a number.
std::string word_cell(const std::string& word) {
  if (readers::parse_number(word) || word == "-" || word == "+") return word;
  const std::string cell = csv_cell(word);
  const bool may_mislead = readers::is_comment(cell) || cell.find(" # ") != std::string::npos ||
                           readers::is_usual_missing_mark(cell) || cell.find('|') != std::string::npos;
  return may_mislead && !cell.starts_with('"') ? '"' + cell + '"' : cell;
}

/// The cells of one row, as text.
struct RowText {
  const Rows<double>& cells;
  const Preprocessing& record;
  const Spellings& spellings;
  std::size_t row;

  /// Null for a missing cell.
  const std::string* word(std::size_t column) const {
    if (const auto own = spellings.find({row, column}); own != spellings.end()) return &own->second;
    const double cell = cells[row][column];
    return std::isnan(cell) ? nullptr : &record.categories[column][static_cast<std::size_t>(cell)];
  }

  std::string csv() const {
    std::string line;
    for (std::size_t column = 0; column < cells.columns(); ++column) {
      if (column > 0) line += ',';
      if (!record.is_categorical(column)) {
        line += std::isnan(cells[row][column]) ? "NA" : fmt::to_string(cells[row][column]);
      } else if (const std::string* own = word(column)) {
        line += word_cell(*own);
      }
    }
    return line + '\n';
  }

  std::string fasta(const std::string& name) const {
    std::string letters;
    for (std::size_t column = 0; column < cells.columns(); ++column)
      letters += word(column) == nullptr ? "?" : *word(column);
    return fmt::format(">{}\n{}\n", printable(name, U"\t"), printable(letters));
  }
};

std::string csv_header(const Preprocessing& record, bool has_names) {
  std::vector<std::string> names;
  if (has_names) names.emplace_back("name");
  for (std::size_t column = 0; column < record.columns && (has_names || !record.vocabulary.empty()); ++column)
    names.push_back(record.vocabulary.empty() ? std::to_string(record.file_number(column))
                                              : word_cell(record.vocabulary[column]));
  return names.empty() ? "" : fmt::format("{}\n", fmt::join(names, ","));
}

/// The shortest decimal that is the same float.
double shortest(double value) { return std::stod(fmt::to_string(static_cast<float>(value))); }

bool is_whole(double value) { return value == std::floor(value) && std::abs(value) < 0x1p53; }
bool is_plain_bits(const Preprocessing& record) { return record.units == Units::binary && !record.spins; }
/// A plugin's kind may have any values.
bool has_whole_values(Units units) {
  const Units family = family_of(units);
  return family == Units::binary || family == Units::counts || family == Units::categorical;
}

/// Categories that are all numbers stand as those numbers.
std::vector<double> numbers_in(const Rows<double>& cells, const Preprocessing& record,
                               const Spellings& spellings) {
  std::vector<double> values(cells.values().begin(), cells.values().end());
  for (std::size_t column = 0; column < record.categories.size(); ++column) {
    const auto numbers = numbers_of(record.categories[column]);
    if (!numbers || numbers->empty()) continue;
    for (std::size_t i = column; i < values.size(); i += cells.columns()) {
      if (!std::isnan(values[i])) values[i] = (*numbers)[static_cast<std::size_t>(values[i])];
    }
  }
  for (const auto& [place, word] : spellings) {
    double& value = values[place.first * cells.columns() + place.second];
    if (std::isnan(value) && numbers_of(record.categories[place.second]))
      value = readers::parse_number(word).value_or(NAN);
  }
  return values;
}

/// Without a shape.
Array narrowed(std::vector<double> values, const Preprocessing& record, bool has_fractions) {
  if (has_fractions) return {{}, std::move(values)};
  if (is_plain_bits(record)) return {{}, std::vector<std::uint8_t>(values.begin(), values.end())};
  return {{}, std::vector<std::int64_t>(values.begin(), values.end())};
}

/// Of one-hot bits.
Rows<double> codes_of(const LayerStates& examples, std::span<const std::size_t> starts) {
  Rows<double> codes(examples.rows(), starts.size() - 1);
  for (std::size_t row = 0; row < codes.rows(); ++row) {
    const std::string_view bits = bytes_of(examples.as<Bits>()[row]);
    for (std::size_t column = 0; column < codes.columns(); ++column) {
      const bool is_missing = examples.has_unobserved() && examples.unobserved()[row][starts[column]] != 0;
      // A plugin's faulty draw must still give one of the column's categories.
      const std::size_t on = std::min(bits.find('\1', starts[column]), starts[column + 1] - 1);
      codes[row][column] = is_missing ? NAN : 1.0 * (on - starts[column]);
    }
  }
  return codes;
}

}  // namespace

Rows<double> cells_of(const LayerStates& examples, const Preprocessing& record) {
  const std::vector<std::size_t> starts = kind_of(record.units).column_starts(record.visible_units());
  if (family_of(record.units) == Units::categorical && examples.is<Bits>()) return codes_of(examples, starts);
  Rows<double> cells(examples.rows(), record.columns);
  std::vector<double> units(record.visible_units());
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    std::ranges::fill(units, 0);
    examples.add_row_to(row, 1, units);
    if (is_plain_bits(record) && !examples.has_unobserved()) {
      std::ranges::transform(units, cells[row].begin(),
                             [](double x) { return x == 0 || x == 1 ? x : shortest(x); });
      continue;
    }
    for (std::size_t column = 0; column < record.columns; ++column) {
      const auto own = std::span(units).subspan(starts[column], starts[column + 1] - starts[column]);
      double& cell = cells[row][column] = own[0] == std::floor(own[0]) ? own[0] : shortest(own[0]);
      if (!record.scales.empty()) cell = record.centres[column] + record.scales[column] * own[0];
      if (record.is_categorical(column)) cell = std::ranges::max_element(own) - own.begin();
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
    // Such a word as 00501 or true would lose its spelling.
    const bool is_code = word.size() > 1 && (std::isalpha(static_cast<unsigned char>(word[0])) != 0 ||
                                             (word[0] == '0' && readers::is_digit(word[1])));
    if (!number || is_code || std::abs(*number) >= 0x1p53 || std::ranges::count(numbers, *number) > 0)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Array array_of(const Rows<double>& cells, const Preprocessing& record, const Spellings& spellings) {
  std::vector<double> values = numbers_in(cells, record, spellings);
  const bool has_fractions = record.units == Units::real || !std::ranges::all_of(values, is_whole);
  Array array = narrowed(std::move(values), record, has_fractions);
  array.shape = {cells.rows(), cells.columns()};
  return array;
}

CellWriter::CellWriter(const std::filesystem::path& file, const Preprocessing& record, std::size_t rows,
                       bool has_fractions, std::vector<std::string> names)
    : record_(record),
      names_(std::move(names)),
      rows_per_name_(names_.empty() ? 1 : rows / names_.size()),
      is_array_(file.extension() == ".npy"),
      is_fasta_(record.is_alignment && !is_array_ && file.extension() != ".csv"),
      has_fractions_(has_fractions || !has_whole_values(record.units)) {
  for (const std::vector<std::string>& categories : record.categories)
    has_fractions_ |= !std::ranges::all_of(numbers_of(categories).value_or(std::vector<double>()), is_whole);
  if (!file.empty()) out_.emplace(file);
  if (is_array_) {
    const auto type_name = []<class T>(const std::vector<T>&) { return readers::npy_type<T>(); };
    header_ = readers::npy_header(std::visit(type_name, narrowed({}, record, has_fractions_).values),
                                  std::array{rows, record.columns});
  } else if (!is_fasta_) {
    header_ = csv_header(record, !names_.empty());
  }
}

void CellWriter::write(const Rows<double>& cells, const Spellings& spellings) {
  const std::size_t first = std::exchange(written_, written_ + cells.rows());
  if (is_array_) {
    std::visit([&](const auto& values) { put(bytes_of(std::span(values))); },
               narrowed(numbers_in(cells, record_, spellings), record_, has_fractions_).values);
    return;
  }
  std::string text;
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    const RowText own{cells, record_, spellings, row};
    const std::size_t place = first + row;
    const std::string* name = names_.empty() ? nullptr : &names_[place / rows_per_name_];
    text += is_fasta_ ? own.fasta(name == nullptr ? std::to_string(place + 1) : *name)
                      : (name == nullptr ? "" : word_cell(*name) + ',') + own.csv();
    if (text.size() >= 1 << 20 || row + 1 == cells.rows()) put(std::exchange(text, {}));
  }
}

void CellWriter::write(const Examples& examples, const Spellings& spellings) {
  if (is_array_ && !has_fractions_ && is_plain_bits(record_)) {
    written_ += examples.rows();
    return put(bytes_of(examples.as<Bits>().values()));
  }
  const std::size_t piece = rows_per_piece(record_.columns);
  for (std::size_t begin = 0; begin < examples.rows(); begin += piece) {
    const std::size_t end = std::min(begin + piece, examples.rows());
    write(cells_of(examples.slice(begin, end), record_), spellings_within(spellings, begin, end));
  }
}

void CellWriter::commit() {
  put({});
  if (out_) out_->commit();
}

void CellWriter::put(std::string_view bytes) {
  if (!header_.empty()) put(std::exchange(header_, {}));
  if (out_) return out_->write(bytes);
  while (!bytes.empty()) fmt::print("{}\n", printable(readers::take_until(bytes, '\n')));
}

void write_cells(const std::filesystem::path& file, const Rows<double>& cells, const Preprocessing& record,
                 const std::vector<std::string>& names, const Spellings& spellings) {
  CellWriter writer(file, record, cells.rows(), !std::ranges::all_of(cells.values(), is_whole), names);
  writer.write(cells, spellings);
  writer.commit();
}

std::size_t rows_per_piece(std::size_t columns) { return std::max<std::size_t>(1, (1 << 21) / columns); }

Spellings spellings_within(const Spellings& spellings, std::size_t begin, std::size_t end) {
  Spellings own;
  for (auto entry = spellings.lower_bound({begin, 0}); entry != spellings.lower_bound({end, 0}); ++entry)
    own[{entry->first.first - begin, entry->first.second}] = entry->second;
  return own;
}

}  // namespace schatten
