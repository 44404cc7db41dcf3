// An autoregressive sigmoid belief net (Gregor et al. 2014; Gan et al. 2015). Each visible unit depends on
// the hidden units and on the visible units before it, and Z = 1:
//
//     log p(v, h) = b.h - sum softplus(b) + a.v - sum softplus(a),      a = c + W h + lower(A) v
//
// It gives only its layers, log joint and gradient. Gibbs chains, enumeration, mean field and annealing
// follow from those, at one log joint for each unit of a sweep; BoundModel::offer() can replace them.

#include <schatten/core/plugin.hpp>
#include <schatten/numerics/logs.hpp>

using namespace schatten;

namespace {

// The places of the blocks in Parameters.
enum { kC, kW, kB, kA };

arma::mat softplus_of(arma::mat logits) { return logits.transform(softplus); }
arma::mat sigmoid_of(arma::mat logits) { return logits.transform(sigmoid); }

/// The entries below the diagonal, so that unit m sees only the units before it.
arma::mat lower(const arma::mat& square) { return square - arma::trimatu(square); }

/// The model at fixed parameters. It is called from several threads at once, so it changes nothing.
class BoundNet final : public BoundModel {
 public:
  BoundNet(const Model& model, const Parameters& parameters)
      : BoundModel(model),
        c_(parameters[kC]),
        w_(parameters[kW]),
        b_(parameters[kB]),
        a_(lower(parameters[kA])) {}

  arma::vec log_joint(const States& states) const override {
    const arma::mat v = to_columns(states[0]);  // units x states
    const arma::mat h = to_columns(states[1]);
    const arma::mat logits = visible_logits(v, h);
    return (b_.t() * h - arma::accu(softplus_of(b_)) + arma::sum(v % logits - softplus_of(logits))).t();
  }

  // The energy is minus the log joint. Each state counts with its weight, times `scale`.
  void add_energy_gradient(const States& states, double scale, Parameters& gradient) const override {
    const arma::mat v = to_columns(states[0]);
    const arma::mat h = to_columns(states[1]);
    const arma::vec weights = scale * weights_of(states);
    const arma::mat errors = (sigmoid_of(visible_logits(v, h)) - v) * arma::diagmat(weights);
    gradient[kC] += arma::sum(errors, 1);
    gradient[kW] += errors * h.t();
    gradient[kB] += sigmoid_of(b_) * arma::accu(weights) - h * weights;
    gradient[kA] += lower(errors * v.t());
  }

 private:
  arma::mat visible_logits(const arma::mat& v, const arma::mat& h) const {
    arma::mat logits = w_ * h + a_ * v;
    logits.each_col() += c_;
    return logits;
  }

  arma::vec c_;
  arma::mat w_;
  arma::vec b_;
  arma::mat a_;
};

class AutoregressiveNet final : public Model {
 public:
  static Description describe() {
    return {"my_model",
            "Autoregressive sigmoid belief net",
            {Option::integer("hidden", "Hidden units").at_least(1).at_most(1e6).by_default(10)}};
  }

  AutoregressiveNet(const Options& options, const DataSummary& data)
      : visible_(data.columns), hidden_(options.integer("hidden")) {}

  std::vector<Layer> layers() const override { return {{Units::binary, visible_}, {Units::binary, hidden_}}; }
  bool normalized() const override { return true; }

  // A geometry is a norm, the step that ssd takes in it, and a Lipschitz constant for safe steps. Until you
  // know yours, use Block::weights(name, rows, columns) and Block::bias(name, rows).
  std::vector<Block> blocks() const override {
    using enum Block::Role;
    std::vector<Block> blocks{
        {"c", bias, visible_, 1, {{Norm::l2, 1, 0.25}}},
        {"W1", weights, visible_, hidden_, {{Norm::spectral, 4.0 / hidden_, hidden_ / 4.0}}},
        {"b1", bias, hidden_, 1, {{Norm::l2, 1, 0.25}}},
        {"A", weights, visible_, visible_, {{Norm::l2, 8.0 / visible_, visible_ / 4.0}}}};
    // Three blocks add to the same logits.
    for (const int block : {kC, kW, kA}) blocks[block].joint_factor = 3;
    return blocks;
  }

  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const override {
    return std::make_unique<BoundNet>(*this, parameters);
  }

 private:
  std::size_t visible_;
  std::size_t hidden_;
};

}  // namespace

SCHATTEN_PLUGIN(AutoregressiveNet)
