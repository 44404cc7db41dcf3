#include <schatten/library/checks.hpp>

namespace schatten {
namespace {

void check_bits(const Bits& bits) {
  const auto bad = std::ranges::find_if(bits.values(), [](std::uint8_t value) { return value > 1; });
  if (bad == bits.values().end()) return;
  const std::size_t index = bad - bits.values().begin();
  throw InputError("example {} has the value {} in column {}; expected 0 or 1", index / bits.columns(), *bad,
                   index % bits.columns());
}

void check_documents(const Counts& documents) {
  for (std::size_t row = 0; row < documents.rows(); ++row) {
    if (documents[row].empty()) throw InputError("document {} is empty; leave it out", row);
    std::size_t next = 0;
    for (const auto [word, count] : documents[row]) {
      if (word < next || word >= documents.columns() || count == 0) {
        throw InputError(
            "document {} has word {} with the count {}; expected ascending words below {}, with positive "
            "counts",
            row, word, count, documents.columns());
      }
      next = word + 1;
    }
  }
}

}  // namespace

void check_examples(const Examples& examples, Units units, std::optional<std::size_t> columns) {
  if (examples.rows() == 0) throw InputError("there are no examples");
  const bool documents = units == Units::counts;
  if (documents ? !examples.is<Counts>() : !examples.is<Bits>()) {
    throw InputError("the model takes its examples as {}", documents ? "Counts" : "Bits");
  }
  if (columns && examples.columns() != *columns) {
    throw InputError("the examples have {} columns, and the model has {} visible units", examples.columns(),
                     *columns);
  }
  documents ? check_documents(examples.as<Counts>()) : check_bits(examples.as<Bits>());
}

void check_examples(const Examples& examples, const StoredModel& model) {
  check_examples(examples, model.record.preprocessing.units, model.record.preprocessing.columns);
}

}  // namespace schatten
