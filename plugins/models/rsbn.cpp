// Replicated softmax belief net (Carlson et al. 2016). A document of D words is D draws from one softmax,
// under a sigmoid belief net:
//
//     log p(v | h) = v.a - D log sum exp(a),        a = c + W1 h1
//
// So Z = 1, for every length.
//
//     {"plugin": "rsbn", "hidden": 50}

#include <schatten/core/plugin.hpp>
#include <schatten/toolkit/stack.hpp>

namespace schatten {
namespace {

/// Each word of a document adds its curvature, so the constants of c and W1 grow with the mean length D.
Stack topic_net(const DataSummary& data, const std::vector<std::size_t>& hidden) {
  const double length = data.mean_length();
  const double topics = hidden.front();
  const Geometry word_bias{.norm = Norm::linf, .step = 1 / length, .lipschitz = length};
  const Geometry spectral{.norm = Norm::spectral, .step = 1 / topics, .lipschitz = length * topics};
  const Geometry by_rows{.norm = Norm::row, .step = 1 / length, .lipschitz = length};
  // Above the words it is an sbn.
  const Geometry bias{.norm = Norm::l2, .step = 4, .lipschitz = 0.25};

  // The curvature in a word's logit is about its mean count.
  Stack stack({Units::counts, data.columns, {word_bias}, data.means});
  stack.add({directed(), {spectral, by_rows}}, {Units::binary, hidden.front(), {bias}});
  for (const std::size_t size : std::span(hidden).subspan(1)) {
    stack.add({directed(), {{Norm::spectral, 8.0 / size, size / 4.0}}}, {Units::binary, size, {bias}});
  }
  return stack;
}

class Rsbn final : public StackModel {
 public:
  static Description describe() {
    return {"rsbn", "Replicated softmax belief net: a directed topic model, of any depth",
            options("Hidden units, or a list of layer sizes from the bottom up", 0.1), Units::counts};
  }

  Rsbn(const Options& options, const DataSummary& data)
      : StackModel(topic_net(data, hidden_sizes(options)), options, data) {}

  ModelDefaults defaults() const override {
    ModelDefaults defaults = StackModel::defaults();
    // A long document's posterior is sharp, so a new chain is annealed to it, and is then kept.
    defaults.posterior_sampler = {"gibbs", {{"anneal", true}, {"persistent", true}}};
    defaults.schedule = "inverse_sqrt";
    return defaults;
  }
};

}  // namespace
}  // namespace schatten

SCHATTEN_PLUGIN(schatten::Rsbn)
