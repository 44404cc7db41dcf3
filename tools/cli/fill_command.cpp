#include <charconv>
#include <cmath>

#include <schatten/core/units.hpp>
#include <schatten/data/cells.hpp>
#include <schatten/data/readers/tokens.hpp>
#include <schatten/system/console.hpp>

#include "commands.hpp"
#include "model_use.hpp"

namespace schatten::cli {
namespace {

/// A number from 0, or from the end if it is negative.
std::optional<std::size_t> take_column(std::string_view& text, std::size_t columns) {
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto count = static_cast<std::int64_t>(columns);
  if (error != std::errc{} || number >= count || number < -count) return std::nullopt;
  text.remove_prefix(rest - text.data());
  return number < 0 ? count + number : number;
}

/// Names, numbers and ranges, between commas.
std::vector<bool> listed_columns(std::string_view list, const Preprocessing& record) {
  std::vector<bool> is_listed(record.columns);
  while (!list.empty()) {
    const std::string_view item = readers::trimmed(readers::take_until(list, ','));
    std::string_view rest = item;
    std::optional<std::size_t> first = take_column(rest, record.columns);
    std::optional<std::size_t> last = first;
    if (first && rest.starts_with('-')) last = take_column(rest = rest.substr(1), record.columns);
    if (!first || !last || !rest.empty()) {
      first = last = readers::find_name(record.vocabulary, item) - record.vocabulary.begin();
      if (*first == record.vocabulary.size()) last.reset();
    }
    if (!last || *last < *first) {
      throw InputError(
          "--columns has {}; expected a column's name, a number from 0 to {} (-1 is the last), or a range "
          "such as 0-9",
          shown(item), record.columns - 1);
    }
    if (!record.vocabulary.empty() && rest != item) {
      note(fmt::format("note: --columns {} is {}{}", printable(item), shown(record.vocabulary[*first]),
                       *last > *first ? " to " + shown(record.vocabulary[*last]) : ""));
    }
    std::fill(is_listed.begin() + *first, is_listed.begin() + *last + 1, true);
  }
  return is_listed;
}

Examples without_columns(const Examples& examples, const std::vector<bool>& is_listed) {
  const std::vector<std::size_t> starts = kind_of(examples.units()).column_starts(examples.columns());
  Bits marks(examples.rows(), examples.columns());
  for (std::size_t row = 0; row < marks.rows(); ++row) {
    for (std::size_t column = 0; column < is_listed.size(); ++column)
      std::fill(marks[row].begin() + starts[column], marks[row].begin() + starts[column + 1],
                is_listed[column]);
  }
  return hiding(examples, std::move(marks));
}

int run(const Arguments& arguments) {
  OptionValues keys = ModelUse::every_row();
  keys.emplace("missing", "unobserved");
  const ModelUse use(arguments, {".npy", ".csv", ".fasta", ".fa"}, keys);
  const Preprocessing& record = use.preprocessing;
  if (!use.stored.model->sums_out_unobserved())
    throw InputError("this model cannot sum out unobserved cells, so it cannot fill them in");
  const Examples examples = without_columns(use.examples("to fill in"),
                                            listed_columns(arguments.text("columns").value_or(""), record));
  if (!examples.has_unobserved())
    warn("no cell is unobserved, so nothing changes; name columns with --columns");
  FillRequest request{.draws = arguments.count("draws")};
  request.sweeps = arguments.count("sweeps", 2).value_or(request.sweeps);
  request.seed = arguments.count("seed", 0).value_or(request.seed);
  const auto [visible, exact] = use.host.fill(use.stored, examples, request);

  Rows<double> cells = cells_of(visible, record);
  const Rows<double> known = cells_of(examples, record);
  const std::size_t draws = request.draws.value_or(1);
  std::vector<std::string> names;
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    const std::size_t example = row / draws;
    const auto given = use.data->written ? (*use.data->written)[example] : known[example];
    for (std::size_t column = 0; column < cells.columns(); ++column) {
      if (!std::isnan(known[example][column])) cells[row][column] = given[column];
    }
    if (!use.data->names.empty()) names.push_back(use.data->names[example]);
  }
  write_cells(use.out, cells, record, names);
  note(fmt::format(
      "filled {} in {}{} ({})",
      counted(std::ranges::count_if(known.values(), [](double x) { return std::isnan(x); }), "cell"),
      counted(examples.rows(), "row"), use.out.empty() ? "" : ", in " + use.out.string(),
      exact ? "exact" : fmt::format("from {} Gibbs sweeps", request.sweeps)));
  return 0;
}

}  // namespace

Command fill_command() {
  return {
      .name = "fill",
      .usage = "MODEL.npz --data FILE",
      .summary = "Fill in missing cells, or predict whole columns",
      .details =
          "Cells that are empty, NaN, ? or NA, and every cell of the listed columns, become their mean given "
          "the\n"
          "rest of the row. A category becomes the likeliest one, so filling a label's column classifies.\n\n"
          "  schatten fill model.npz --data survey.csv --out complete.csv\n"
          "  schatten fill model.npz --data test.npy --columns -1 --out classified.npy\n"
          "  schatten fill model.npz --data digits.npy --columns 392-783 --draws 5 --out halves.npy",
      .fewest_operands = 1,
      .most_operands = 1,
      .flags = with_model_flags(
          {{"data", "FILE", "The rows to fill in"},
           {"columns", "LIST",
            "Also fill these: names, numbers from 0 (-1 is the last) or ranges, as in 0,5-9"},
           {"draws", "N", "Write N random completions of each row, in place of the means"},
           {"out", "FILE", "An .npy, .csv or .fasta file (default: standard output)"},
           {"sweeps", "N", fmt::format("The length of each chain (default: {})", FillRequest().sweeps)},
           {"seed", "N", "Of the chains (default: 1)"}}),
      .run = run};
}

}  // namespace schatten::cli
