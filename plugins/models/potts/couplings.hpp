#pragma once

// The kernels of the pairwise model, in float.

#include <functional>

#include <schatten/core/capabilities.hpp>
#include <schatten/toolkit/sites/sites.hpp>

namespace schatten::potts {

/// J, cut into panels of a few sites. A panel's fields are one sparse product, and while its sites are
/// visited only those fields need to follow their changes.
class Couplings {
 public:
  /// `upper` is J above its diagonal.
  Couplings(const arma::mat& bias, const arma::mat& upper, const UnitKind& kind);

  /// One site, in all the rows that visit it.
  struct Visit {
    std::size_t site = 0;
    std::size_t first_unit = 0;
    std::size_t units = 0;
    std::vector<std::size_t> rows;
    /// Those of one row after another's. They hold c + J v, and become the site's new values.
    std::vector<float> values;

    std::span<float> of(std::size_t i) { return std::span(values).subspan(i * units, units); }
  };
  using Update = std::function<void(Visit&)>;
  /// Visits the sites that `marks` has, or all if it is empty. Adds each row's change of log f to `changes`.
  void sweep(Means& v, const Bits& marks, Order order, const Update& update, std::span<double> changes) const;
  std::size_t sites() const { return panels_.back().first_site + panels_.back().starts.size() - 1; }
  /// c + J v
  Table logits(const Means& v) const;
  /// c.v + v'Jv / 2
  std::vector<double> log_f(const Means& v) const;

 private:
  struct Panel {
    std::size_t first_site;
    /// Where its sites begin, and last where it ends.
    std::vector<std::size_t> starts;
    /// A row for each unit of the whole layer.
    Table weights;
  };

  Table logits_of(const Panel& panel, const SparseRows& sparse) const;
  /// Puts the visit's values in v, and adds their changes to the logits of the panel's sites that are to
  /// come.
  static void take(const Panel& panel, Visit& visit, Order order, Means& v, Table& logits,
                   std::span<double> changes);

  std::vector<float> bias_;
  std::vector<Panel> panels_;
};

}  // namespace schatten::potts
