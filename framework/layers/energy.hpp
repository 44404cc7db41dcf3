#pragma once

// Another name for this header, with what plugins of interface 1 expect of it.
#include <schatten/layers/network.hpp>
#include <schatten/toolkit/stack/energy.hpp>

namespace schatten::layers {

/// UnitKind::normalizers() and UnitKind::means(), of counts or of binary units.
arma::rowvec normalizers(const arma::mat& logits, bool counts);
arma::mat conditional_means(arma::mat logits, bool counts, const arma::rowvec& lengths);

}  // namespace schatten::layers
