#include <schatten/data/sources.hpp>

#include <numeric>

#include <schatten/data/readers/formats.hpp>
#include <schatten/data/readers/words.hpp>

namespace schatten::readers {
namespace {

void overlay(const OptionValues& top, OptionValues& values) {
  for (const auto& [name, value] : top) {
    if (!std::holds_alternative<std::monostate>(value)) values[name] = value;
  }
}

}  // namespace

Options resolved_options(const DataRequest& request, const OptionValues& inherited) {
  OptionValues values = inherited;
  overlay(request.options, values);
  return naming("data", [&] { return Options(data_options(), values); });
}

/// Its names come apart from its bytes, so the reader is told the labels' places.
static Matrix read_from_memory(const SplitRequest& split, Reading& reading) {
  const Options given = reading.options;
  std::vector<std::string> names = split.column_names;
  if (!names.empty() && given.has("label_column")) {
    const std::vector<bool> is_label = label_columns(reading, names.size(), names);
    std::vector<std::int64_t> places;
    for (std::int64_t column = std::ssize(names); column-- > 0;) {
      if (!is_label[column]) continue;
      places.push_back(column);
      names.erase(names.begin() + column);
    }
    OptionValues values = given.values();
    values["label_column"] = places;
    reading.options = Options(split_options(), values);
  }
  Input input = Input::of(*split.content);
  Matrix matrix = read_matrix(input, reading);
  reading.options = given;
  if (names.size() == matrix.columns() && matrix.names.empty()) matrix.names = std::move(names);
  return matrix;
}

Source read_source(const SplitRequest& split, const Options& options, const std::filesystem::path& base,
                   bool binarizes, Remarks& remarks, const std::string& kin_format,
                   const Preprocessing& trained) {
  OptionValues values;
  for (const Option& option : split_options()) {
    if (options.values().contains(option.name)) values[option.name] = options.values().at(option.name);
  }
  overlay(split.options, values);
  Reading reading{naming("data", [&] { return Options(split_options(), values); })};
  reading.kin_format = kin_format;
  reading.has_lines = !split.content;
  for (const auto& column : trained.categories) reading.known_words.insert(column.begin(), column.end());
  reading.vocabulary = [&] {
    if (!options.has("vocabulary")) return trained.vocabulary;
    // Its remarks are made when the columns are aligned.
    Remarks repeated;
    return read_word_list(find_data(options.text("vocabulary"), base),
                          options.has("encoding") ? options.text("encoding") : "", repeated);
  };
  const std::string units = options.has("units") ? options.text("units") : "";
  reading.wants_words = units == "categorical";
  reading.keeps_spins = units == "categorical" || units == "real";
  reading.allows_missing = options.has("missing") && options.text("missing") == "unobserved";
  if (binarizes && options.has("binarize")) {
    reading.threshold = options.is_word("binarize") ? 0 : options.real("binarize");
  }
  const std::string name =
      split.content ? reading.text("file") : find_data(reading.text("file"), base).string();
  Matrix matrix = naming(
      name, [&] { return split.content ? read_from_memory(split, reading) : read_matrix(name, reading); });
  remarks.add(name, reading.remarks);
  return {name, std::move(matrix), std::move(reading.options)};
}

std::vector<std::size_t> all_rows(std::size_t count) {
  std::vector<std::size_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace schatten::readers
