// Models that give only a log joint and their layers' logits. CONDITIONAL_UNITS chooses the visible layer.

#include <cstdlib>

#include <schatten/core/plugin.hpp>

#include "support/trinomial.hpp"

using namespace schatten;

namespace {

Units visible_units() {
  const char* name = std::getenv("CONDITIONAL_UNITS");
  return name != nullptr && name == std::string("trinomial") ? units_of<testing::Trinomial>() : Units::binary;
}

/// -E = log m(v) + c.v + b.h + v'W h - crowding (sum of h)^2
class BoundCrowded final : public BoundModel {
 public:
  BoundCrowded(const Model& model, const Parameters& parameters, double crowding, std::string fault)
      : BoundModel(model), parameters_(parameters), crowding_(crowding), fault_(std::move(fault)) {}

  arma::vec log_joint(const States& states) const override {
    const arma::mat h = to_columns(states[1]);
    arma::vec logs = (arma::sum(to_columns(states[0]) % logits(0, states)) + parameters_[2].t() * h -
                      crowding_ * arma::square(arma::sum(h)))
                         .t();
    const UnitKind& kind = kind_of(states[0].units());
    for (std::size_t row = 0; row < logs.n_elem; ++row) logs[row] += kind.log_measure(states[0], row);
    return logs;
  }

  void add_energy_gradient(const States& states, double scale, Parameters& gradient) const override {
    const arma::mat v = to_columns(states[0]);
    const arma::mat h = to_columns(states[1]);
    const arma::vec weights = scale * weights_of(states);
    gradient[0] -= v * weights;
    gradient[1] -= v * arma::diagmat(weights) * h.t();
    gradient[2] -= h * weights;
  }

  std::unique_ptr<Capability> offer(std::string_view name) const override {
    if (name == GibbsChains::kName && fault_ == "path refers to its capability")
      return std::make_unique<ClingingChains>(*this);
    return name == Conditionals::kName ? std::make_unique<Logits>(*this) : nullptr;
  }

 private:
  class Logits final : public Conditionals {
   public:
    explicit Logits(const BoundCrowded& bound) : bound_(bound) {}

    bool factorizes(std::size_t layer) const override {
      return layer == 0 || bound_.crowding_ == 0 || bound_.fault_ == "crowding ignored";
    }
    arma::mat logits(std::size_t layer, const States& states) const override {
      return bound_.logits(layer, states);
    }

   private:
    const BoundCrowded& bound_;
  };

  /// Its paths are right for as long as it lives.
  class ClingingChains final : public GibbsChains {
   public:
    explicit ClingingChains(const BoundModel& bound) : bound_(&bound) {}

    std::unique_ptr<Path> clamped() const override {
      return std::make_unique<Clinging>(*this, Phase::posterior);
    }
    std::unique_ptr<Path> free(const DataSummary& /*data*/) const override {
      return std::make_unique<Clinging>(*this, Phase::model);
    }

   private:
    class Clinging final : public Path {
     public:
      Clinging(const ClingingChains& owner, Phase phase) : owner_(owner), phase_(phase) {}

      std::unique_ptr<Chains> chains(States start, std::vector<Stream> streams) const override {
        kept_.push_back(generic());
        return kept_.back()->chains(std::move(start), std::move(streams));
      }
      double log_base(const Examples& examples, std::size_t row) const override {
        return generic()->log_base(examples, row);
      }

     private:
      std::unique_ptr<Path> generic() const {
        const auto capability = generic_capability(*owner_.bound_, GibbsChains::kName);
        const auto& gibbs = static_cast<const GibbsChains&>(*capability);
        return phase_ == Phase::posterior ? gibbs.clamped() : gibbs.free({});
      }

      const ClingingChains& owner_;
      Phase phase_;
      mutable std::vector<std::unique_ptr<Path>> kept_;
    };

    const BoundModel* bound_;
  };

  arma::mat logits(std::size_t layer, const States& states) const {
    const arma::mat& weights = parameters_[1];
    arma::mat input =
        layer == 0 ? arma::mat(weights * to_columns(states[1])) : weights.t() * to_columns(states[0]);
    input.each_col() += parameters_[2 * layer];
    return input;
  }

  const Parameters& parameters_;
  double crowding_;
  std::string fault_;
};

class Crowded final : public Model {
 public:
  static Description describe() {
    return {"crowded",
            "An rbm whose hidden units inhibit each other",
            {Option::real("crowding", "How much").by_default(0.3),
             Option::text("fault", "A mistake to make").by_default("")},
            visible_units()};
  }

  Crowded(const Options& options, const DataSummary& data)
      : visible_{data.units, data.columns}, options_(options) {}

  std::vector<Layer> layers() const override { return {visible_, {Units::binary, kHidden}}; }
  std::vector<Block> blocks() const override {
    return {Block::bias("c", visible_.size), Block::weights("W1", visible_.size, kHidden, false),
            Block::bias("b1", kHidden)};
  }
  bool normalized() const override { return false; }
  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const override {
    return std::make_unique<BoundCrowded>(*this, parameters, options_.real("crowding"),
                                          options_.text("fault"));
  }

 private:
  static constexpr std::size_t kHidden = 3;

  Layer visible_;
  Options options_;
};

}  // namespace

SCHATTEN_PLUGIN(Crowded)
