#include <schatten/data/dataset.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <schatten/core/units.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/files.hpp>
#include <schatten/data/fit_defaults.hpp>
#include <schatten/data/readers/sparse_builder.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/data/row_weights.hpp>
#include <schatten/numerics/random.hpp>

namespace schatten {
namespace {

using namespace readers;
using RowList = std::vector<std::size_t>;

/// What new data always inherits, and how the training file was laid out, which new files may share.
constexpr std::array kTreatment{"binarize", "maximum", "seed", "damping", "missing", "unique", "weights"};
constexpr std::array kLayout{"label_column", "text_column", "transpose", "decimal", "header", "index_column"};

OptionValues pick(const OptionValues& values, std::span<const char* const> names) {
  OptionValues picked;
  for (const char* name : names) {
    const auto entry = values.find(name);
    if (entry != values.end() && !std::holds_alternative<std::monostate>(entry->second))
      picked.insert(*entry);
  }
  return picked;
}

bool uses(Units units, std::string_view key) { return conversion_for(units).key == key; }

/// What new data inherits, and for a trained model its units.
OptionValues treatment_of(const Preprocessing& trained) {
  OptionValues treatment = pick(trained.options, kTreatment);
  const Units family = family_of(trained.units);
  if (family == Units::categorical || family == Units::real) treatment["units"] = name_of(family);
  return treatment;
}

/// Some rows of one source, and the split that they become.
struct Part {
  std::size_t source;
  RowList rows;
  std::string origin;
  Split* split;
};

class Assembler {
 public:
  Assembler(const DataRequest& request, Options options, Preprocessing record, Remarks remarks)
      : request_(request), options_(std::move(options)) {
    dataset_.preprocessing = std::move(record);
    dataset_.remarks = std::move(remarks);
  }

  Dataset assemble(Source train) && {
    Preprocessing& record = dataset_.preprocessing;
    const bool is_trained = record.columns > 0;
    if (!is_trained) remember(train);
    sources_.push_back(std::move(train));
    divide();
    align_columns(sources_, parts_.back().rows, options_, request_.base, record, dataset_.remarks);
    const ConversionKind kind = conversion_for(record.units);
    if (!is_trained && kind.fit != nullptr)
      kind.fit(sources_[0], parts_.back().rows, options_, record, dataset_.remarks);
    std::vector<std::unique_ptr<Conversion>> conversions;
    conversions.reserve(sources_.size());
    for (Source& source : sources_)
      conversions.push_back(kind.make(source, record, options_, dataset_.remarks));
    for (Part& part : parts_) convert(part, *conversions[part.source]);
    return std::move(dataset_);
  }

 private:
  void convert(Part& part, Conversion& conversion) {
    const Source& source = sources_[part.source];
    Split& split = *part.split = {.origin = part.origin,
                                  .input_row_count = source.matrix.rows(),
                                  .input_rows = std::move(part.rows),
                                  .first_occurrences = firsts_[part.source]};
    const bool is_train = &split == &dataset_.train;
    Examples examples = conversion.examples(split, is_train || part.source > 0);
    for (std::size_t row = 0; row < examples.rows(); ++row) {
      const std::size_t own = split.input_rows[row];
      if (source.matrix.is_alignment()) split.names.push_back(source.matrix.row_names[own]);
      if (!examples.has_unobserved() || std::ranges::count(examples.unobserved()[row], 0) > 0) continue;
      throw InputError("{}: {}: nothing in the row is observed; remove it", source.name,
                       source.matrix.place(source.matrix.cell(own, 0, 0)));
    }
    examples.set_weights(weights_for(examples, split, is_train, source, request_, dataset_.remarks));
    split.checksum = checksum_of_examples(examples);
    const auto fixed = std::make_shared<const FixedExamples>(std::move(examples));
    split.examples = {fixed, &fixed->examples()};
    if (is_train) dataset_.source = conversion.redrawn(split);
    if (is_train && !dataset_.source) dataset_.source = fixed;
  }

  /// Those of the last source, less any repeats that data.unique drops.
  RowList usable_rows() {
    const Source& source = sources_.back();
    RowList rows = all_rows(source.matrix.rows());
    RowList& firsts = firsts_.emplace_back();
    if (!options_.has("unique") || !options_.flag("unique")) return rows;
    firsts = first_occurrences(source.matrix);
    const std::size_t repeats = std::erase_if(rows, [&](std::size_t row) { return firsts[row] != row; });
    dataset_.remarks.note("{}: dropped {}, which leaves {}", source.name, counted(repeats, "repeated row"),
                          rows.size());
    return rows;
  }

  void remember(const Source& train) {
    Preprocessing& record = dataset_.preprocessing;
    if (train.matrix.is_alignment() && !options_.has("units")) record.units = Units::categorical;
    record.spins = train.matrix.spins;
    record.options = pick(options_.values(), kTreatment);
    // A file of weights belongs to its own rows.
    if (options_.has("weights") && options_.is_word("weights")) record.options.erase("weights");
    record.options.merge(pick(train.options.values(), kLayout));
    const std::string& format = train.matrix.format;
    if (format == "documents" || format == "svmlight" || format == "ldac") record.options["format"] = format;
    for (const char* key : {"binarize", "damping", "standardize", "categories"}) {
      if (!options_.has(key) || options_.values().at(key) == OptionValue("none") || uses(record.units, key))
        continue;
      dataset_.remarks.note("data.{} has no effect on a model whose units are {}", key,
                            name_of(family_of(record.units)));
    }
  }

  /// Leaves the training part last, so that it may use up the source that fractions share with it. The test
  /// rows are drawn first: they stay the same whatever the validation fraction.
  void divide() {
    const std::string name = sources_[0].name;
    const RowList usable = usable_rows();
    const std::size_t total = usable.size();
    RowList shuffled;
    std::size_t taken = 0;
    const auto sorted = [&](std::size_t begin, std::size_t end) {
      RowList rows(shuffled.begin() + begin, shuffled.begin() + end);
      std::ranges::sort(rows);
      for (std::size_t& row : rows) row = usable[row];
      return rows;
    };
    for (const auto& [wanted, split] :
         {std::pair{&request_.test, &dataset_.test}, {&request_.validation, &dataset_.validation}}) {
      if (const auto* file = std::get_if<SplitRequest>(wanted)) {
        SplitRequest own = *file;
        if (options_.has("weights") && options_.is_word("weights"))
          own.options.try_emplace("weights", "none");
        const Source& source = sources_.emplace_back(
            read_source(own, options_, request_.base, uses(dataset_.preprocessing.units, "binarize"),
                        dataset_.remarks, sources_[0].matrix.format, dataset_.preprocessing));
        parts_.push_back({sources_.size() - 1, usable_rows(), source.name, &split->emplace()});
      } else if (const auto* fraction = std::get_if<double>(wanted)) {
        if (!(*fraction > 0 && *fraction < 1))
          throw InputError("data: the fraction {} is not between 0 and 1", *fraction);
        const std::size_t count = std::max<std::size_t>(std::llround(*fraction * total), 1);
        if (taken + count >= total) {
          throw InputError(
              "{}: holding out {} of its {} leaves none to train on; lower data.validation or data.test",
              name, taken + count, counted(total, "row"));
        }
        if (taken == 0)
          shuffled = random_subset(total, total, Stream(options_.integer("seed"), "held-out rows"));
        parts_.push_back({0, sorted(taken, taken + count), fmt::format("{:g}% of {}", 100 * *fraction, name),
                          &split->emplace()});
        taken += count;
      }
    }
    parts_.push_back({0, taken == 0 ? usable : sorted(taken, total), name, &dataset_.train});
  }

  const DataRequest& request_;
  Options options_;
  Dataset dataset_;
  std::vector<Source> sources_;
  /// Split::first_occurrences, for each source.
  std::vector<RowList> firsts_;
  std::vector<Part> parts_;
};

Matrix to_matrix(const Examples& examples) {
  if (examples.is<Bits>()) {
    Values values;
    values.append(examples.as<Bits>().values());
    return {.shape = {examples.rows(), examples.columns()}, .content = std::move(values)};
  }
  SparseBuilder builder;
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    examples.for_each_nonzero(row,
                              [&](std::size_t column, double value) { builder.add(row, column, value); });
  }
  return std::move(builder).finish(examples.rows(), examples.columns());
}

/// Reads the file laid out as the training file was if that fits the model, and otherwise as it stands. Only
/// parsing shows whether it fits, so a file of another layout is parsed twice.
Source read_like_training(const DataRequest& request, const Preprocessing& trained, Remarks& remarks) {
  const Options training(data_options(), trained.options);
  const std::string format = training.has("format") ? training.text("format") : "";
  const auto read = [&](OptionValues inherited, Remarks& own) {
    inherited.merge(treatment_of(trained));
    return read_source(request.train, resolved_options(request, inherited), request.base,
                       uses(trained.units, "binarize"), own, format, trained);
  };
  const auto attempt = [&](const OptionValues& inherited) -> std::optional<Source> {
    // A pipe can be read only once.
    const auto* file = std::get_if<std::string>(&request.train.options.at("file"));
    if (inherited.empty() || file == nullptr ||
        (!request.train.content && !is_regular_file(find_data(*file, request.base))))
      return std::nullopt;
    try {
      Remarks own;
      Source source = read(inherited, own);
      if (source.matrix.width != Matrix::Width::own_words && source.matrix.columns() != trained.columns)
        return std::nullopt;
      for (const auto& [name, value] : inherited)
        own.note("{}: read with {} = {}, as in training", source.name, name, to_text(value));
      remarks = std::move(own);
      return source;
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  if (auto source = attempt(pick(trained.options, kLayout))) return std::move(*source);
  try {
    return read({}, remarks);
  } catch (const InputError&) {
    // One short line is not recognised as raw text by itself.
    const bool came_as_lines = format == "documents" && !training.has("text_column");
    if (auto source = came_as_lines ? attempt({{"format", format}}) : std::nullopt) return std::move(*source);
    throw;
  }
}

}  // namespace

std::string checksum_of_examples(const Examples& examples) {
  Checksum checksum;
  const auto add_rows = [&]<class T>(const T& rows) {
    if constexpr (requires { rows.values(); }) {
      checksum.add("bits").add(rows.columns()).add(bytes_of(rows.values()));
    } else if constexpr (requires { rows[0]; }) {
      checksum.add("counts").add(rows.columns());
      for (std::size_t row = 0; row < rows.rows(); ++row)
        checksum.add(rows[row].size()).add(bytes_of(rows[row]));
    }
  };
  std::visit(add_rows, examples.storage());
  if (examples.has_unobserved()) checksum.add("unobserved").add(bytes_of(examples.unobserved().values()));
  if (!examples.weights().empty()) checksum.add("weights").add(bytes_of<double>(examples.weights()));
  return checksum.digest();
}

std::vector<double> Split::per_input_row(std::span<const double> values) const {
  if (values.size() != input_rows.size())
    throw Error("{} values for {} examples", values.size(), input_rows.size());
  std::vector<double> spread(input_row_count, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < values.size(); ++i) spread[input_rows[i]] = values[i];
  for (std::size_t row = 0; row < first_occurrences.size(); ++row)
    spread[row] = spread[first_occurrences[row]];
  return spread;
}

Dataset load_dataset(const DataRequest& request, Units units) {
  const Units family = family_of(units);
  Options options = resolved_options(request, treatment_of({family}));
  units = options.has("units") ? units_named(options.text("units")) : family;
  Remarks remarks;
  Source train = read_source(request.train, options, request.base, uses(units, "binarize"), remarks);
  if (request.weighs_alignment) weigh_alignment(train, options);
  if (request.chooses_units && !options.has("units")) units = choose_units(train, options, remarks);
  return Assembler(request, std::move(options), {.units = units}, std::move(remarks))
      .assemble(std::move(train));
}

Dataset readers::dataset_of(Source source, const DataRequest& request, Units units) {
  return Assembler(request, resolved_options(request), {.units = units}, {}).assemble(std::move(source));
}

Dataset make_dataset(Examples examples, const DataRequest& request) {
  const Units units = examples.units();
  const Options options = resolved_options(request);
  if (options.has("units") && options.text("units") != name_of(units))
    throw InputError("data.units is {}, and this synthetic data is {}; leave it out", options.text("units"),
                     name_of(units));
  Source train{"synthetic data", to_matrix(std::exchange(examples, {})), options};
  return Assembler(request, options, {.units = units}, {}).assemble(std::move(train));
}

Dataset load_for_model(const DataRequest& request, const Preprocessing& trained) {
  const Options options = resolved_options(request, treatment_of(trained));
  if (options.has("units") && options.text("units") != name_of(family_of(trained.units))) {
    throw InputError("data.units is {}, and the model's units are {}; leave it out", options.text("units"),
                     name_of(family_of(trained.units)));
  }
  Remarks remarks;
  Source source = read_like_training(request, trained, remarks);
  return Assembler(request, options, trained, std::move(remarks)).assemble(std::move(source));
}

Preprocessing describe_columns(const DataRequest& request, Preprocessing trained, Remarks& remarks) {
  std::vector<Source> no_rows(1);
  no_rows[0].matrix.shape = {0, trained.columns};
  align_columns(no_rows, {}, resolved_options(request), request.base, trained, remarks);
  return trained;
}

}  // namespace schatten
