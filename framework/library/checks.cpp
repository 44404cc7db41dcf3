#include <schatten/library/checks.hpp>

#include <schatten/core/units.hpp>

namespace schatten {

void check_examples(const Examples& examples, Units units, std::optional<std::size_t> columns) {
  if (examples.rows() == 0) throw InputError("there are no examples");
  if (columns && examples.columns() != *columns) {
    throw InputError("the examples have {} columns, and the model has {} visible units", examples.columns(),
                     *columns);
  }
  kind_of(units).check(examples);
}

void check_examples(const Examples& examples, const StoredModel& model) {
  check_examples(examples, model.record.preprocessing.units, model.record.preprocessing.columns);
}

}  // namespace schatten
