// Replicated softmax (Salakhutdinov and Hinton 2009). For word counts v of length D:
//
//     -E = c.v + D b1.h1 + v' W1 h1,        and in a deep model + b2.h2 + h1' W2 h2 + ...
//
// Each length has a Z of its own. An undirected link over counts always multiplies b1 by D, which keeps the
// hidden units' thresholds in step with their input.
//
//     {"plugin": "rs_rbm", "hidden": 50}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack/pretraining.hpp>

namespace schatten {
namespace {

// A geometry is {norm, practical step, Lipschitz constant}.

/// A document's words all depend on the same hidden units, so the constants grow with the mean of D^2
/// (Carlson et al. 2016).
Stack words_and_topics(const DataSummary& data, std::size_t size) {
  const double topics = size;
  const double squared_length = data.mean_squared_length();
  const Geometry word_bias{Norm::linf, 1 / squared_length, squared_length};
  const Geometry spectral{Norm::spectral, 1 / topics, squared_length * topics};
  // The row sharp grows with the length, so with few hidden units 1 / J alone overshoots.
  const Geometry by_rows{Norm::row, std::min(1 / topics, 2 / data.mean_length()), squared_length};
  const Geometry topic_bias{Norm::l2, 1 / (squared_length * topics), squared_length * topics};

  // The curvature in a word's logit is about its mean count.
  Stack stack({Units::counts, data.columns, {word_bias}, data.means});
  // A topic's logit sums D weights, and has D times its bias. A hundred words move it as a picture does.
  const double length = data.mean_length();
  stack.add(
      {.kind = undirected(), .weights = {spectral, by_rows}, .gain = std::sqrt(std::max(1.0, length / 100))},
      {.units = Units::binary, .size = size, .bias = {topic_bias}, .gain = length});
  return stack;
}

/// Above the topics it is a Boltzmann machine.
StackLayer upper_layer(std::size_t size) {
  const double n = size;
  return {Units::binary, size, {{Norm::linf, 1 / n, n * n}, {Norm::l2, 1 / n, n}}};
}

Stack under(Stack stack, std::span<const std::size_t> upper_sizes) {
  for (const std::size_t size : upper_sizes) {
    const double entries = 1.0 * stack.top() * size;
    stack.add({undirected(), {{Norm::spectral, 1 / std::sqrt(entries), entries}}}, upper_layer(size));
  }
  return stack;
}

Stack machine(const DataSummary& data, std::span<const std::size_t> hidden) {
  return under(words_and_topics(data, hidden.front()), hidden.subspan(1));
}

class RsRbm final : public PretrainedStack {
 public:
  static Description describe() {
    return {"rs_rbm", "Replicated softmax RBM: an undirected topic model, of any depth",
            options_with_pretraining("Hidden units, or a list of layer sizes from the bottom up", 0.01),
            Units::counts};
  }

  RsRbm(const Options& options, const DataSummary& data)
      : PretrainedStack(machine(data, hidden_sizes(options)), options, data) {}

  ModelDefaults defaults() const override {
    ModelDefaults defaults = StackModel::defaults();
    defaults.posterior_sampler = {"mean_field"};
    defaults.schedule = "inverse_sqrt";
    return defaults;
  }

 private:
  Stack rbm_for(std::size_t link, const DataSummary& below) const override {
    const auto size = std::span(architecture().sizes).subspan(link, 1);
    return link == 1 ? machine(below, size) : under(Stack(upper_layer(below.columns)), size);
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::RsRbm)
