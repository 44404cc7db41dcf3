// Weka's ARFF: attributes that are numbers or have declared categories, then dense or sparse rows.

#include <cmath>

#include <schatten/data/readers/formats.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

struct Attribute {
  std::string name;
  /// None for a number.
  std::vector<std::string> categories;
  /// A string or a date.
  bool is_free_text = false;
};

/// Removes and returns a word, which may be quoted, and then any comma.
std::string take_value(std::string_view& text, const Input& input, std::string_view ends = ",") {
  text = trimmed(text);
  std::string value;
  if (text.starts_with('\'') || text.starts_with('"')) {
    std::size_t at = 1;
    for (; at < text.size() && text[at] != text[0]; ++at) {
      const bool is_escape = text[at] == '\\' && at + 1 < text.size();
      const char letter = text[is_escape ? ++at : at];
      const std::size_t control = is_escape ? std::string_view("nrt").find(letter) : std::string_view::npos;
      value += control == std::string_view::npos ? letter : "\n\r\t"[control];
    }
    if (at == text.size()) input.fail("a quote is opened and never closed");
    text.remove_prefix(at + 1);
  } else {
    const std::size_t length = std::min(text.find_first_of(ends), text.size());
    value = trimmed(text.substr(0, length));
    text.remove_prefix(length);
  }
  text = trimmed(text);
  if (text.starts_with(',')) text.remove_prefix(1);
  return value;
}

std::string_view between_braces(std::string_view text, const Input& input) {
  if (!text.ends_with('}')) input.fail("a brace is opened and never closed");
  return text.substr(1, text.size() - 2);
}

Attribute read_attribute(std::string_view rest, const Input& input) {
  Attribute attribute{take_value(rest, input, " \t{")};
  if (rest.starts_with('{')) {
    for (rest = between_braces(rest, input); !trimmed(rest).empty();) {
      attribute.categories.push_back(take_value(rest, input));
      if (attribute.categories.size() > kMostCategories)
        input.fail("it has more than the limit of {} categories", kMostCategories);
    }
    return attribute;
  }
  const std::string type = ascii_lower(take_token(rest));
  attribute.is_free_text = type == "string" || type == "date";
  if (!attribute.is_free_text && type != "numeric" && type != "real" && type != "integer")
    input.fail("the attribute {} has the type {}; expected numeric, or categories in braces",
               shown(attribute.name), shown(type));
  return attribute;
}

std::vector<Attribute> read_header(Input& input) {
  std::vector<Attribute> attributes;
  for (std::string_view line; next_content_line(input, line);) {
    const std::string keyword = ascii_lower(take_token(line));
    if (keyword == "@data") return attributes;
    if (keyword == "@attribute") {
      attributes.push_back(read_attribute(trimmed(line), input));
    } else if (keyword != "@relation") {
      input.fail("found {}; expected @attribute or @data", shown(keyword));
    }
  }
  throw InputError("it has no line @data; the file is truncated");
}

struct Entry {
  std::string text;
  bool is_quoted = false;
};

Entry take_entry(std::string_view& line, const Input& input) {
  const bool is_quoted = trimmed(line).find_first_of("'\"") == 0;
  return {take_value(line, input), is_quoted};
}

/// A sparse row leaves out zeros, and each attribute's first category.
std::vector<Entry> read_cells(std::string_view line, const std::vector<Attribute>& attributes,
                              const Input& input) {
  std::vector<Entry> cells;
  if (!line.starts_with('{')) {
    while (!line.empty() && !trimmed(line).starts_with('%')) cells.push_back(take_entry(line, input));
    if (cells.size() != attributes.size())
      input.fail("the row has {} for {}; complete or remove it", counted(cells.size(), "value"),
                 counted(attributes.size(), "attribute"));
    return cells;
  }
  for (const Attribute& attribute : attributes)
    cells.push_back({attribute.categories.empty() ? "0" : attribute.categories[0], true});
  for (line = between_braces(line, input); !trimmed(line).empty();) {
    const std::string_view place = take_token(line);
    const auto index = parse_index(place);
    if (!index || *index >= cells.size())
      input.fail("{} is not the number of an attribute, from 0", shown(place));
    cells[*index] = take_entry(line, input);
  }
  return cells;
}

}  // namespace

bool is_arff(std::string_view sample) {
  Input input = Input::of(sample);
  std::string_view line;
  return next_content_line(input, line) && ascii_lower(take_token(line)) == "@relation";
}

Matrix read_arff(Input& input, Reading& reading) {
  const std::vector<Attribute> attributes = read_header(input);
  std::vector<std::string> names(attributes.size());
  std::ranges::transform(attributes, names.begin(), &Attribute::name);
  const std::vector<bool> is_label = label_columns(reading, names.size(), names);
  Matrix matrix{.format = "arff", .declares_words = true};
  for (std::size_t column = 0; column < attributes.size(); ++column) {
    if (is_label[column]) continue;
    const Attribute& attribute = attributes[column];
    if (attribute.is_free_text)
      throw InputError("the attribute {} is free text; leave it out with data.label_column={}",
                       shown(attribute.name), column);
    matrix.file_columns.push_back(column);
    matrix.names.push_back(attribute.name);
    // Categories such as {0, 1} are numbers to any other kind of unit.
    const bool are_numbers =
        !reading.wants_words && std::ranges::all_of(attribute.categories, [](const auto& word) {
          return parse_number(word).has_value();
        });
    matrix.words.push_back(are_numbers ? std::vector<std::string>() : attribute.categories);
  }
  std::vector<double> row(matrix.names.size());
  for (std::string_view line; next_content_line(input, line);) {
    const std::vector<Entry> cells = read_cells(line, attributes, input);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string& cell = cells[matrix.file_columns[i]].text;
      const std::vector<std::string>& declared = attributes[matrix.file_columns[i]].categories;
      const auto category = std::ranges::find(declared, cell);
      const auto value =
          matrix.has_words(i) ? std::optional<double>(category - declared.begin()) : parse_number(cell);
      // In quotes, a question mark can be one of the categories.
      const bool is_missing =
          cell == "?" && !(cells[matrix.file_columns[i]].is_quoted && category != declared.end());
      if (!is_missing && (!value || (!declared.empty() && category == declared.end())))
        input.fail("{} is not {} {}", shown(cell), declared.empty() ? "a number, in" : "a category of",
                   shown(matrix.names[i]));
      row[i] = is_missing ? NAN : *value;
    }
    std::get<Values>(matrix.content).append(row);
    matrix.lines.push_back(input.line());
    require_size(matrix.lines.size(), 0);
  }
  if (std::ranges::all_of(matrix.words, &std::vector<std::string>::empty)) matrix.words.clear();
  if (std::ranges::all_of(matrix.names, &std::string::empty)) matrix.names.clear();
  matrix.shape = {matrix.lines.size(), row.size()};
  return matrix;
}

}  // namespace schatten::readers
