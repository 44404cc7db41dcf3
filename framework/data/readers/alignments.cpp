// Aligned sequences: FASTA, A2M, A3M and Stockholm.

#include <array>
#include <cctype>
#include <cmath>
#include <map>

#include <schatten/data/readers/formats.hpp>
#include <schatten/data/readers/limits.hpp>
#include <schatten/data/readers/tokens.hpp>

namespace schatten::readers {
namespace {

struct Sequence {
  std::string name;
  std::size_t line;
  std::string letters;
};
using Sequences = std::vector<Sequence>;

bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }

void extend(Sequence& sequence, std::string_view line, const Input& input) {
  for (const char letter : line) {
    if (is_blank(letter)) continue;
    if (std::isgraph(static_cast<unsigned char>(letter)) == 0)
      input.fail("the sequence {} has a character that is no letter, in {}", shown(sequence.name),
                 shown(line));
    sequence.letters += letter;
  }
}

/// Which characters are inserts, and so belong to no site.
struct Convention {
  bool lower_case;
  bool dots;

  bool drops(char letter) const { return letter == '.' ? dots : lower_case && is_lower(letter); }
  std::size_t length(const Sequence& sequence) const {
    return std::ranges::count_if(sequence.letters, [&](char letter) { return !drops(letter); });
  }
};

/// The first convention under which the lengths agree. Lower case only marks inserts beside upper case.
Convention convention_of(const Sequences& sequences) {
  const auto has = [&](bool (*test)(char)) {
    return std::ranges::any_of(sequences,
                               [&](const Sequence& one) { return std::ranges::any_of(one.letters, test); });
  };
  const std::vector<Convention> conventions =
      has(is_lower) && has(is_upper) ? std::vector<Convention>{{true, true}, {true, false}, {false, false}}
                                     : std::vector<Convention>{{false, false}};
  Convention nearest = conventions[0];
  std::pair<std::size_t, std::size_t> usual{0, 0};
  for (const Convention convention : conventions) {
    std::map<std::size_t, std::size_t> votes;
    for (const Sequence& sequence : sequences) {
      const std::size_t length = convention.length(sequence);
      if (++votes[length] > usual.second)
        std::tie(nearest, usual) = std::pair(convention, std::pair(length, votes[length]));
    }
    if (votes.size() == 1) return convention;
  }
  const Sequence& odd = *std::ranges::find_if(
      sequences, [&](const Sequence& one) { return nearest.length(one) != usual.first; });
  throw InputError(
      "line {}: the sequence {} has the length {} and the others have {}; align them, or see whether the "
      "file is truncated",
      odd.line, shown(odd.name), nearest.length(odd), usual.first);
}

Matrix matrix_of(Sequences sequences, const char* format, Remarks& remarks) {
  if (sequences.empty()) throw InputError("it has no sequences");
  const Convention convention = convention_of(sequences);
  Matrix matrix{.shape = {sequences.size(), convention.length(sequences[0])}, .format = format};
  std::vector<std::string> letters;
  std::array<std::size_t, 128> numbers{};
  std::size_t inserts = 0;
  std::vector<double> row;
  for (Sequence& sequence : sequences) {
    row.clear();
    for (const char written : sequence.letters) {
      inserts += convention.lower_case && is_lower(written) ? 1 : 0;
      if (convention.drops(written)) continue;
      const auto letter =
          static_cast<unsigned char>(written == '.' || written == '~' ? '-' : std::toupper(written));
      if (letter != '?' && numbers.at(letter) == 0) {
        letters.emplace_back(1, letter);
        numbers.at(letter) = letters.size();
      }
      row.push_back(letter == '?' ? NAN : numbers.at(letter) - 1.0);
    }
    std::get<Values>(matrix.content).append(row);
    matrix.lines.push_back(sequence.line);
    matrix.row_names.push_back(std::move(sequence.name));
  }
  require_memory(1.0 * matrix.columns() * letters.size() * sizeof(std::string));
  matrix.words.assign(matrix.columns(), letters);
  if (inserts > 0) remarks.note("left out {} as inserts", counted(inserts, "lower-case letter"));
  return matrix;
}

}  // namespace

bool is_fasta(std::string_view sample) {
  Input input = Input::of(sample);
  std::string_view line;
  while (next_content_line(input, line) && line.starts_with(';')) continue;
  // A quoted letter has blanks between its words, where a sequence has none.
  return line.starts_with('>') && next_content_line(input, line) &&
         std::ranges::count(line, ' ') <= std::ssize(line) / 10;
}

Matrix read_fasta(Input& input, Reading& reading) {
  Sequences sequences;
  for (std::string_view line; next_content_line(input, line);) {
    if (line.starts_with(';')) continue;
    if (line.starts_with('>')) {
      sequences.push_back({std::string(trimmed(line.substr(1))), input.line()});
      require_size(sequences.size(), 0);
    } else if (sequences.empty()) {
      input.fail("found {}; expected a sequence's name after >", shown(line));
    } else {
      // A star at the end is the stop codon.
      extend(sequences.back(), line.substr(0, line.size() - (line.ends_with('*') ? 1 : 0)), input);
    }
  }
  return matrix_of(std::move(sequences), "fasta", reading.remarks);
}

bool is_stockholm(std::string_view sample) {
  return trimmed(sample.substr(0, 64)).starts_with("# STOCKHOLM") || sample.starts_with("\n# STOCKHOLM");
}

Matrix read_stockholm(Input& input, Reading& reading) {
  Sequences sequences;
  std::map<std::string, std::size_t> places;
  bool has_ended = false;
  for (std::string_view line; input.next_line(line);) {
    line = trimmed(line);
    if (line.empty()) continue;
    if (has_ended) input.fail("a second alignment begins here; save each in a file of its own");
    has_ended = line == "//";
    if (has_ended || line.starts_with('#')) continue;
    // A long alignment comes in blocks, each of which names every sequence again.
    const auto [place, is_new] = places.try_emplace(std::string(take_token(line)), sequences.size());
    if (is_new) sequences.push_back({place->first, input.line()});
    extend(sequences[place->second], line, input);
  }
  if (!has_ended) input.fail("the alignment does not end with //; the file is truncated");
  return matrix_of(std::move(sequences), "stockholm", reading.remarks);
}

}  // namespace schatten::readers
