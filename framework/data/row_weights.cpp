#include <schatten/data/row_weights.hpp>

#include <atomic>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include <schatten/core/units.hpp>
#include <schatten/data/files.hpp>
#include <schatten/data/readers/input.hpp>
#include <schatten/numerics/entrywise.hpp>
#include <schatten/system/listener.hpp>
#include <schatten/system/text.hpp>

namespace schatten::readers {
namespace {

using Code = std::uint16_t;

/// Rows are compared a tile at a time, which stays in the cache.
constexpr std::size_t kTile = 512;

/// Tile by tile and then column by column: each row's category, or 0 where it is unobserved.
std::vector<Code> tiled_codes(const Examples& examples, const std::vector<std::size_t>& starts) {
  const std::size_t columns = starts.size() - 1;
  std::vector<Code> codes((examples.rows() + kTile - 1) / kTile * kTile * columns);
  for (std::size_t row = 0; row < examples.rows(); ++row) {
    const auto bits = examples.as<Bits>()[row];
    for (std::size_t column = 0; column < columns; ++column) {
      if (examples.has_unobserved() && examples.unobserved()[row][starts[column]] != 0) continue;
      const auto site = bits.subspan(starts[column], starts[column + 1] - starts[column]);
      codes[(row / kTile * columns + column) * kTile + row % kTile] =
          1 + (std::ranges::find(site, 1) - site.begin());
    }
  }
  return codes;
}

/// How many of the first `rows` of a tile agree with one row of another in at least `needed` columns.
std::size_t neighbours_in(const Code* tile, std::size_t rows, const Code* own, std::size_t columns,
                          Code needed) {
  return entrywise::vectorised([&] {
    std::array<Code, kTile> agreements{};
    for (std::size_t column = 0; column < columns; ++column) {
      const Code code = own[column * kTile];
      const Code* others = tile + column * kTile;
      for (std::size_t i = 0; i < kTile; ++i) agreements[i] += others[i] == code ? 1 : 0;
    }
    return std::count_if(agreements.begin(), agreements.begin() + rows,
                         [=](Code count) { return count >= needed; });
  });
}

Source read_weights(const std::string& file, const DataRequest& request, Remarks& remarks) {
  const Options options(data_options(), {{"units", "real"}, {"missing", "unobserved"}, {"transpose", false}});
  SplitRequest split = SplitRequest::of(file);
  Remarks own;
  const auto read = [&] {
    own = {};
    return read_source(split, options, request.base, false, own);
  };
  Source source = read();
  // Here 1010 is a number.
  if (source.matrix.format == "bits") {
    split.options.emplace("format", "text");
    source = read();
  }
  remarks.add(own);
  if (const auto cell = source.matrix.find([](const Cell& one) { return std::isnan(one.value); })) {
    throw InputError("{}: {}: the weight is missing; expected one number on each line, without an index",
                     source.name, source.matrix.place(*cell));
  }
  return source;
}

std::vector<double> weights_in_file(const Split& split, const Source& source, const DataRequest& request,
                                    Remarks& remarks) {
  const Source file = read_weights(source.options.text("weights"), request, remarks);
  const Matrix& matrix = file.matrix;
  const std::size_t count = matrix.rows() * matrix.columns();
  if ((matrix.rows() > 1 && matrix.columns() > 1) || count != split.input_row_count) {
    throw InputError(
        "{}: it has {} x {} weights, and {} has {}; expected one weight for each row, without a header or an "
        "index",
        file.name, matrix.rows(), matrix.columns(), source.name, counted(split.input_row_count, "row"));
  }
  if (const auto cell = matrix.find([](const Cell& one) { return one.value < 0; }))
    throw InputError("{}: {}: the weight {} is negative", file.name, matrix.place(*cell), cell->value);
  std::vector<double> all(count);
  for (std::size_t row = 0; row < matrix.rows(); ++row)
    matrix.copy_row(row, std::span(all).subspan(row * matrix.columns(), matrix.columns()));
  std::vector<double> weights;
  for (const std::size_t row : split.input_rows) weights.push_back(all[row]);
  if (std::ranges::max(weights) == 0)
    throw InputError("{}: every weight of {} is zero", file.name, split.origin);
  return weights;
}

std::vector<double> length_weights(const Examples& examples, const Source& source) {
  if (!kind_of(examples.units()).has_lengths()) {
    throw InputError(R"({}: data.weights is "{}", which is for word counts; give a file of weights)",
                     source.name, kByLength);
  }
  std::vector<double> weights(examples.rows());
  for (std::size_t row = 0; row < weights.size(); ++row)
    weights[row] = 1 / std::sqrt(std::max(1.0, examples.total(row)));
  return weights;
}

}  // namespace

std::vector<std::size_t> first_occurrences(const Matrix& matrix) {
  std::unordered_map<std::string, std::size_t> seen;
  std::vector<std::size_t> firsts(matrix.rows());
  std::vector<double> values(matrix.columns());
  for (std::size_t row = 0; row < firsts.size(); ++row) {
    matrix.copy_row(row, values);
    for (double& value : values) value = std::isnan(value) ? NAN : value + 0.0;
    firsts[row] = seen.try_emplace(checksum_of(bytes_of<double>(values)), row).first->second;
  }
  return firsts;
}

std::vector<double> identity_weights(const Examples& examples, double share, Listener* listener) {
  const std::vector<std::size_t> starts = kind_of(examples.units()).column_starts(examples.columns());
  const std::size_t columns = starts.size() - 1;
  if (!examples.is<Bits>() || columns > std::numeric_limits<Code>::max()) {
    throw InputError(
        "data.weights by identity compares bits or categories, in at most {} columns; give a file of weights",
        std::numeric_limits<Code>::max());
  }
  const auto needed = static_cast<Code>(std::ceil(share * columns - 1e-9));
  const std::vector<Code> codes = tiled_codes(examples, starts);
  const std::size_t rows = examples.rows();
  std::vector<double> weights(rows);
  std::atomic<std::size_t> done = 0;
  parallel_for(rows, kTile, [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = 0; first < rows; first += kTile) {
      for (std::size_t row = begin; row < end; ++row) {
        weights[row] += neighbours_in(&codes[first * columns], std::min(kTile, rows - first),
                                      &codes[begin * columns + row - begin], columns, needed);
      }
    }
    if (listener != nullptr)
      listener->progress("weighting by identity", 1.0 * (done += end - begin) / rows, 0);
  });
  if (listener != nullptr) listener->idle();
  for (double& weight : weights) weight = 1 / weight;
  return weights;
}

std::vector<double> weights_for(const Examples& examples, const Split& split, bool is_train,
                                const Source& source, const DataRequest& request, Remarks& remarks) {
  const Options& options = source.options;
  if (!options.has("weights") || options.values().at("weights") == OptionValue("none")) return {};
  // Held-out documents stay unweighted, so that their perplexities mean what they always do.
  if (options.values().at("weights") == OptionValue(kByLength))
    return is_train ? length_weights(examples, source) : std::vector<double>();
  const std::vector<double> weights =
      options.is_word("weights") ? weights_in_file(split, source, request, remarks)
                                 : identity_weights(examples, options.real("weights"), request.listener);
  remarks.note("{}: the weights of its {} sum to {:.1f}", split.origin, counted(weights.size(), "row"),
               std::accumulate(weights.begin(), weights.end(), 0.0));
  return weights;
}

}  // namespace schatten::readers
