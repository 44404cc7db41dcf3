#include <schatten/data/categories.hpp>

#include <numeric>
#include <set>

#include <schatten/core/units.hpp>
#include <schatten/data/sources.hpp>
#include <schatten/system/text.hpp>

namespace schatten {
namespace {

constexpr std::string_view kProtein = "-ACDEFGHIKLMNPQRSTVWY";
constexpr std::string_view kRna = "-ACGU";
constexpr std::string_view kDna = "-ACGT";
/// IUPAC's codes for a letter that is not known, and the two rare amino acids.
constexpr std::string_view kUnknownResidues = "XBZJUO";
constexpr std::string_view kUnknownBases = "NXRYKMSWBDHV";

Words letters_of(std::string_view text) {
  Words letters;
  for (const char32_t code : code_points(text)) letters.push_back(to_utf8({&code, 1}));
  return letters;
}

/// With or without the gap, in any order.
bool is_alphabet(const Words& letters, std::string_view alphabet) {
  std::set<std::string> own(letters.begin(), letters.end());
  own.insert(kGap);
  return std::ranges::equal(own, letters_of(alphabet));
}

Words codes_below(std::int64_t count) {
  Words codes;
  for (std::int64_t code = 0; code < count; ++code) codes.push_back(std::to_string(code));
  return codes;
}

}  // namespace

std::vector<Words> stated_categories(const Options& options, std::size_t columns) {
  if (options.is_word("categories")) {
    const std::string& text = options.text("categories");
    const std::string name = lower_case(text);
    const Words letters = letters_of(name == "protein" ? kProtein
                                     : name == "rna"   ? kRna
                                     : name == "dna"   ? kDna
                                                       : text);
    if (letters.empty() || std::set(letters.begin(), letters.end()).size() < letters.size()) {
      throw InputError("data.categories is {}; expected protein, rna, dna, or letters that all differ",
                       shown(text));
    }
    return {columns, letters};
  }
  const std::vector<std::int64_t>& counts = options.integers("categories");
  if (counts.size() == 1) return {columns, codes_below(counts[0])};
  if (counts.size() != columns) {
    throw InputError("data.categories lists {} numbers for {}; give one, or one for each", counts.size(),
                     counted(columns, "column"));
  }
  std::vector<Words> categories(columns);
  std::ranges::transform(counts, categories.begin(), codes_below);
  return categories;
}

Words likeliest_alphabet(const std::map<std::string, std::size_t>& counts, bool unknowns_are_gaps) {
  const auto count = [&](std::string_view letters) {
    double sum = 0;
    for (const std::string& letter : letters_of(letters))
      sum += counts.contains(letter) ? counts.at(letter) : 0;
    return sum;
  };
  const bool is_nucleic = count("ACGTUNX") >= 0.9 * count("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  const std::string_view alphabet = !is_nucleic ? kProtein : count("U") > count("T") ? kRna : kDna;
  const bool has_gaps =
      count(kGap) > 0 || (unknowns_are_gaps && count(is_nucleic ? kUnknownBases : kUnknownResidues) > 0);
  return letters_of(alphabet.substr(has_gaps ? 0 : 1));
}

std::optional<std::string> stand_in(const std::string& letter, const Words& alphabet) {
  const bool is_nucleic = is_alphabet(alphabet, kRna) || is_alphabet(alphabet, kDna);
  if (letter.size() != 1 || !(is_nucleic || is_alphabet(alphabet, kProtein))) return std::nullopt;
  if (is_nucleic && (letter == "T" || letter == "U")) return letter == "T" ? "U" : "T";
  if ((is_nucleic ? kUnknownBases : kUnknownResidues).find(letter) == std::string_view::npos)
    return std::nullopt;
  return "";
}

Units units_of_categories(const std::vector<Words>& categories) {
  std::vector<std::size_t> sizes(categories.size());
  std::ranges::transform(categories, sizes.begin(), &Words::size);
  return categorical_units(sizes);
}

Preprocessing preprocessing_for_weights(Units units, std::size_t visible_units, const OptionValues& keys) {
  const Options options = readers::resolved_options({.options = keys});
  Preprocessing record{options.has("units") ? units_named(options.text("units")) : units, visible_units};
  if (record.units != Units::categorical) return record;
  if (!options.has("categories"))
    throw InputError("the arrays do not say which units share a column; give data.categories");
  const bool is_listed = !options.is_word("categories") && options.integers("categories").size() > 1;
  record.columns = is_listed
                       ? options.integers("categories").size()
                       : std::max<std::size_t>(1, visible_units / stated_categories(options, 1)[0].size());
  record.categories = stated_categories(options, record.columns);
  if (record.visible_units() != visible_units) {
    throw InputError("it has {} visible units, which data.categories={} does not give", visible_units,
                     to_text(options.values().at("categories")));
  }
  record.units = units_of_categories(record.categories);
  record.is_alignment = options.is_word("categories");
  return record;
}

}  // namespace schatten
