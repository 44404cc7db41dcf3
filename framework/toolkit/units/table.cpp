// Which kind each value of Units stands for.

#include <array>
#include <cmath>
#include <mutex>

#include <schatten/toolkit/units/built_in.hpp>

namespace schatten {
namespace {

/// In the order of the enumerators.
constexpr std::array kBuiltIn{binary_kind, counts_kind, real_kind};

struct Entry {
  std::string name;
  /// Null for a family, and while only a file has named it.
  const UnitKind* kind;
  std::shared_ptr<const UnitKind> owned{};
};

std::mutex table_mutex;

std::vector<Entry>& table() {
  static std::vector<Entry> entries = [] {
    std::vector<Entry> built_in;
    built_in.reserve(kBuiltIn.size());
    for (const auto kind : kBuiltIn) built_in.push_back({kind().name(), &kind()});
    built_in.push_back({"categorical", nullptr});
    return built_in;
  }();
  return entries;
}

Entry entry_of(Units units) {
  const std::scoped_lock lock(table_mutex);
  return table().at(static_cast<std::size_t>(units));
}

/// The normaliser determines the distribution.
bool agree(const UnitKind& one, const UnitKind& other) {
  constexpr std::array kProbe{-1.3, 0.4, 2.1};
  return std::abs(one.normalizer(kProbe) - other.normalizer(kProbe)) < 1e-9;
}

}  // namespace

const UnitKind& kind_of(Units units) {
  if (const auto index = static_cast<std::size_t>(units); index < kBuiltIn.size()) return kBuiltIn[index]();
  // Kernels ask often, and a kind never leaves the table.
  thread_local std::pair<Units, const UnitKind*> last{};
  if (last.first == units) return *last.second;
  if (units == Units::categorical)
    throw InputError("categorical units need their categories: see categorical_units()");
  const Entry entry = entry_of(units);
  if (entry.kind == nullptr) {
    throw InputError("no plugin defines the units \"{}\"; give its folder with --plugin-path", entry.name);
  }
  last = {units, entry.kind};
  return *entry.kind;
}

std::string name_of(Units units) { return entry_of(units).name; }

Units units_named(const std::string& name) {
  const std::scoped_lock lock(table_mutex);
  const std::size_t index = std::ranges::find(table(), name, &Entry::name) - table().begin();
  const auto units = static_cast<Units>(index);
  if (index < table().size()) return units;
  const std::shared_ptr<const UnitKind> kind = categorical_kind(name, units);
  table().push_back({name, kind.get(), kind});
  return units;
}

Units categorical_units(std::span<const std::size_t> categories) {
  return units_named(categorical_name(categories));
}

Units family_of(Units units) {
  const UnitKind* kind = entry_of(units).kind;
  return kind == nullptr ? units : kind->family();
}

Units register_units(const UnitKind& kind) {
  const Units units = units_named(kind.name());
  const std::scoped_lock lock(table_mutex);
  const UnitKind*& known = table()[static_cast<std::size_t>(units)].kind;
  if (known == nullptr && units != Units::categorical) known = &kind;
  if (units == Units::categorical || (known != &kind && !agree(*known, kind))) {
    throw InputError("another kind of unit is already called \"{}\"; rename one of them", kind.name());
  }
  return units;
}

}  // namespace schatten
