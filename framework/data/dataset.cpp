#include <schatten/data/dataset.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <schatten/core/units.hpp>
#include <schatten/data/conversion.hpp>
#include <schatten/data/files.hpp>
#include <schatten/data/readers/sparse_builder.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/numerics/random.hpp>

namespace schatten {
namespace {

using namespace readers;
using RowList = std::vector<std::size_t>;

/// What new data always inherits, and how the training file was laid out, which new files may share.
constexpr std::array kTreatment{"binarize", "maximum", "seed", "damping"};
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
  return checksum.digest();
}

bool uses(Units units, std::string_view key) { return conversion_for(units).key == key; }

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
    if (record.columns == 0) remember(train);
    sources_.push_back(std::move(train));
    divide();
    align_columns(sources_, parts_.back().rows, options_, request_.base, record, dataset_.remarks);
    std::vector<std::unique_ptr<Conversion>> conversions;
    conversions.reserve(sources_.size());
    for (Source& source : sources_)
      conversions.push_back(
          conversion_for(record.units).make(source, record.units, options_, dataset_.remarks));
    for (Part& part : parts_) {
      Split& split = *part.split = {.origin = part.origin,
                                    .input_row_count = sources_[part.source].matrix.rows(),
                                    .input_rows = std::move(part.rows)};
      const bool is_train = &split == &dataset_.train;
      Examples examples = conversions[part.source]->examples(split, is_train || part.source > 0);
      split.checksum = checksum_of_examples(examples);
      const auto fixed = std::make_shared<const FixedExamples>(std::move(examples));
      split.examples = {fixed, &fixed->examples()};
      if (is_train) dataset_.source = conversions[0]->redrawn(split);
      if (is_train && !dataset_.source) dataset_.source = fixed;
    }
    return std::move(dataset_);
  }

 private:
  void remember(const Source& train) {
    Preprocessing& record = dataset_.preprocessing;
    record.spins = train.matrix.spins;
    record.options = pick(options_.values(), kTreatment);
    record.options.merge(pick(train.options.values(), kLayout));
    const std::string& format = train.matrix.format;
    if (format == "documents" || format == "svmlight" || format == "ldac") record.options["format"] = format;
    for (const char* key : {"binarize", "damping"}) {
      if (!options_.has(key) || options_.values().at(key) == OptionValue("none") || uses(record.units, key))
        continue;
      dataset_.remarks.note("data.{} has no effect on a model whose units are {}", key,
                            name_of(record.units));
    }
  }

  /// Leaves the training part last, so that it may use up the source that fractions share with it. The test
  /// rows are drawn first: they stay the same whatever the validation fraction.
  void divide() {
    const std::string name = sources_[0].name;
    const std::size_t total = sources_[0].matrix.rows();
    RowList shuffled;
    std::size_t taken = 0;
    const auto sorted = [&](std::size_t begin, std::size_t end) {
      RowList rows(shuffled.begin() + begin, shuffled.begin() + end);
      std::ranges::sort(rows);
      return rows;
    };
    for (const auto& [wanted, split] :
         {std::pair{&request_.test, &dataset_.test}, {&request_.validation, &dataset_.validation}}) {
      if (const auto* file = std::get_if<SplitRequest>(wanted)) {
        const Source& source = sources_.emplace_back(
            read_source(*file, options_, request_.base, uses(dataset_.preprocessing.units, "binarize"),
                        dataset_.remarks, sources_[0].matrix.format));
        parts_.push_back(
            {sources_.size() - 1, all_rows(source.matrix.rows()), source.name, &split->emplace()});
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
    parts_.push_back({0, taken == 0 ? all_rows(total) : sorted(taken, total), name, &dataset_.train});
  }

  const DataRequest& request_;
  Options options_;
  Dataset dataset_;
  std::vector<Source> sources_;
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
    inherited.merge(pick(trained.options, kTreatment));
    return read_source(request.train, resolved_options(request, inherited), request.base,
                       uses(trained.units, "binarize"), own, format);
  };
  const auto attempt = [&](const OptionValues& inherited) -> std::optional<Source> {
    // A pipe can be read only once.
    const auto* file = std::get_if<std::string>(&request.train.options.at("file"));
    if (inherited.empty() || file == nullptr || !is_regular_file(find_data(*file, request.base)))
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

std::vector<double> Split::per_input_row(std::span<const double> values) const {
  if (values.size() != input_rows.size())
    throw Error("{} values for {} examples", values.size(), input_rows.size());
  std::vector<double> spread(input_row_count, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < values.size(); ++i) spread[input_rows[i]] = values[i];
  return spread;
}

Dataset load_dataset(const DataRequest& request, Units units) {
  Options options = resolved_options(request);
  Remarks remarks;
  Source train = read_source(request.train, options, request.base, uses(units, "binarize"), remarks);
  return Assembler(request, std::move(options), {.units = units}, std::move(remarks))
      .assemble(std::move(train));
}

Dataset make_dataset(Examples examples, const DataRequest& request) {
  const Units units = examples.units();
  const Options options = resolved_options(request);
  Source train{"synthetic data", to_matrix(std::exchange(examples, {})), options};
  return Assembler(request, options, {.units = units}, {}).assemble(std::move(train));
}

Dataset load_for_model(const DataRequest& request, const Preprocessing& trained) {
  Remarks remarks;
  Source source = read_like_training(request, trained, remarks);
  return Assembler(request, resolved_options(request, pick(trained.options, kTreatment)), trained,
                   std::move(remarks))
      .assemble(std::move(source));
}

Preprocessing describe_columns(const DataRequest& request, Preprocessing trained, Remarks& remarks) {
  std::vector<Source> no_rows(1);
  no_rows[0].matrix.shape = {0, trained.columns};
  align_columns(no_rows, {}, resolved_options(request), request.base, trained, remarks);
  return trained;
}

}  // namespace schatten
