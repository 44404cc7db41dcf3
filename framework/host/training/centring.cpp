#include <schatten/host/training/centring.hpp>

#include <algorithm>
#include <numeric>

namespace schatten::training {
namespace {

/// The running means reach back over about this many examples.
constexpr double kWindow = 2000;

void check_term(const Offset& term, const std::vector<Block>& blocks, const std::vector<Layer>& layers) {
  if (term.weights >= blocks.size() || term.bias >= blocks.size() || term.layer >= layers.size()) {
    throw Error("one of the model's offsets names a block or a layer that it does not have");
  }
  const Block& weights = blocks[term.weights];
  const Block& bias = blocks[term.bias];
  const std::size_t along = term.layer_indexes_rows ? weights.rows : weights.columns;
  const std::size_t across = term.layer_indexes_rows ? weights.columns : weights.rows;
  if (layers[term.layer].size != along || bias.rows != across || bias.columns != 1) {
    throw Error("the model's offset of layer {} does not fit the blocks \"{}\" and \"{}\"", term.layer,
                weights.name, bias.name);
  }
}

/// matrix -= sign left right'
void subtract_outer(const double* left, const double* right, double sign, arma::mat& matrix) {
  const auto columns = [&](std::size_t begin, std::size_t end) {
    for (std::size_t j = begin; j < end; ++j) {
      double* column = matrix.colptr(j);
      const double factor = sign * right[j];
      for (std::size_t i = 0; i < matrix.n_rows; ++i) column[i] -= factor * left[i];
    }
  };
  parallel_for(matrix.n_cols, entrywise::kPiece / matrix.n_rows, std::ref(columns));
}

}  // namespace

Centring::Centring(const Model& model, const DataSummary& data, SavedState& state)
    : terms_(model.offsets()), examples_seen_(state.number("centring.examples")) {
  const std::vector<Block> blocks = model.blocks();
  const std::vector<Layer> layers = model.layers();
  for (const Offset& term : terms_) {
    check_term(term, blocks, layers);
    if (means_.contains(term.layer)) continue;
    const Layer& layer = layers[term.layer];
    Mean& mean = means_[term.layer] = {layer.units, nullptr, arma::vec(layer.size, arma::fill::zeros)};
    if (term.layer == 0) {
      mean.offset = arma::vec(data.means) / data.mean_length();
    } else {
      mean.running = &state.matrix(fmt::format("centring.layer{}", term.layer), layer.size, 1);
    }
  }
}

void Centring::observe(const States& posterior, std::size_t examples) {
  examples_seen_ += examples;
  const double share = std::min(1.0, examples / std::min(examples_seen_, kWindow));
  for (auto& [layer, mean] : means_) {
    if (mean.running == nullptr) continue;
    if (posterior[layer].is<Unset>()) {
      throw Error(
          "the posterior sampler leaves layer {} without values, which centring needs; set \"center\": false",
          layer);
    }
    batch_mean_.assign(mean.offset.n_elem, 0);
    for (std::size_t row = 0; row < posterior.rows(); ++row) {
      posterior[layer].add_row_to(row, posterior.weight(row), batch_mean_);
    }
    const double tokens =
        mean.units == Units::counts ? std::accumulate(batch_mean_.begin(), batch_mean_.end(), 0.0) : 1;
    arma::mat& running = *mean.running;
    for (std::size_t i = 0; i < running.n_elem; ++i) {
      running[i] = blend(running[i], batch_mean_[i] / tokens, 1 - share);
    }
  }
}

void Centring::fix_offsets() {
  for (auto& [layer, mean] : means_) {
    if (mean.running != nullptr) mean.offset = *mean.running;
  }
}

void Centring::centre(Parameters& gradient, double sign) const {
  for (const Offset& term : terms_) {
    const double* offset = means_.at(term.layer).offset.memptr();
    const double* bias = gradient[term.bias].memptr();
    subtract_outer(term.layer_indexes_rows ? offset : bias, term.layer_indexes_rows ? bias : offset, sign,
                   gradient[term.weights]);
  }
}

void Centring::compensate(const Parameters& moves, Parameters& parameters) {
  for (const Offset& term : terms_) {
    const arma::vec& offset = means_.at(term.layer).offset;
    if (term.layer_indexes_rows) {
      parameters[term.bias] -= moves[term.weights].t() * offset;
    } else {
      parameters[term.bias] -= moves[term.weights] * offset;
    }
  }
}

}  // namespace schatten::training
