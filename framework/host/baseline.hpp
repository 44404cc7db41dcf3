#pragma once

#include <optional>
#include <string>

#include <schatten/core/examples.hpp>

namespace schatten {

/// The log-likelihood of independent units, or for documents of the unigram model: what a model has to beat.
struct Baseline {
  double value;
  /// "training data", or "scored data" for a model that does not record its training data.
  std::string fitted_to;
  std::optional<double> perplexity_per_word;
  std::optional<double> perplexity_per_document;
};

/// Of `examples`, fitted with half a count added. Without `training` it is fitted to the examples.
Baseline baseline_of(const Examples& examples, const DataSummary* training);

}  // namespace schatten
