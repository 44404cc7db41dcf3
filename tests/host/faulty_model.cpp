// Independent visible units beside one idle hidden unit. It returns the wrong shape where its options say.

#include <schatten/core/plugin.hpp>

namespace schatten {
namespace {

class Bound final : public BoundModel {
 public:
  Bound(const Model& model, const arma::mat& bias, std::string fault)
      : BoundModel(model), bias_(bias), fault_(std::move(fault)) {}

  arma::vec log_joint(const States& states) const override {
    if (fault_ == "log_joint") return {};
    return to_columns(states[0]).t() * bias_;
  }

  void add_energy_gradient(const States& states, double scale, Parameters& gradient) const override {
    gradient[0] -= scale * (to_columns(states[0]) * weights_of(states));
    if (fault_ == "gradient") gradient.clear();
  }

 private:
  const arma::mat& bias_;
  std::string fault_;
};

class FaultyModel final : public Model {
 public:
  static Description describe() {
    return {"faulty_model",
            "Fails on purpose",
            {Option::word("fault", "What is wrong", {"none", "gradient", "log_joint"}).required()}};
  }

  FaultyModel(const Options& options, const DataSummary& data)
      : fault_(options.text("fault")), size_(data.columns) {}

  std::vector<Layer> layers() const override { return {{Units::binary, size_}, {Units::binary, 1}}; }
  std::vector<Block> blocks() const override { return {Block::bias("c", size_)}; }
  bool normalized() const override { return false; }
  std::unique_ptr<BoundModel> bind(const Parameters& parameters) const override {
    return std::make_unique<Bound>(*this, parameters[0], fault_);
  }

 private:
  std::string fault_;
  std::size_t size_;
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::FaultyModel)
