#include <schatten/host/training/gradient_source.hpp>

#include <utility>

#include <schatten/host/training/blame.hpp>
#include <schatten/host/training/range.hpp>

namespace schatten::training {

GradientSource::GradientSource(const TrainingParts& parts, const Parameters& parameters, Centring* centring,
                               double momentum, SavedState& state)
    : parts_(parts),
      parameters_(parameters),
      centring_(centring),
      blocks_(parts.model.blocks()),
      layers_(parts.model.layers()),
      stream_(parts.data, parts.seed),
      position_(state.number("examples")),
      momentum_(state, blocks_, momentum),
      gradient_(zeros_like(blocks_)) {}

const Parameters& GradientSource::next(std::size_t examples) {
  if (examples == 0) throw Error("it asked for the gradient of no examples");
  const bool is_first = bound_ == nullptr;
  if (is_first) {
    blame("model", parts_.model_name, [&] {
      bound_ = parts_.model.bind(parameters_);
      if (bound_ == nullptr) throw Error("bind() returned null");
    });
  } else {
    check_and_clear();
  }
  const Batch batch = stream_.at(examples_drawn(), examples);
  position_ += examples;

  const States posterior = blame("sampler", parts_.posterior_sampler.name, [&] {
    States states = parts_.posterior_sampler.instance->sample_posterior(*bound_, batch);
    check_states(states);
    if (centring_ != nullptr) centring_->observe(states, examples);
    return states;
  });
  add_gradient(posterior, 1);
  if (!parts_.model.normalized()) {
    const States free = blame("sampler", parts_.model_sampler.name, [&] {
      States states = parts_.model_sampler.instance->sample_model(*bound_, batch, posterior);
      check_states(states);
      return states;
    });
    add_gradient(free, -1);
  }

  if (centring_ != nullptr) {
    if (is_first) centring_->fix_offsets();
    centring_->centre(gradient_);
  }
  return momentum_(gradient_);
}

bool GradientSource::finish_update() {
  if (bound_ != nullptr) check_and_clear();
  bound_.reset();
  return std::exchange(finite_, true);
}

void GradientSource::check_states(const States& states) const {
  if (states.layers.size() != layers_.size()) {
    throw Error("its states have {} layers; expected {}", states.layers.size(), layers_.size());
  }
  if (states.rows() == 0) throw Error("it returned no states");
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const LayerStates& layer = states[i];
    if (layer.rows() == states.rows() && (layer.is<Unset>() || layer.columns() == layers_[i].size)) continue;
    throw Error("layer {} of its states is {} x {}; expected {} x {}", i, layer.rows(), layer.columns(),
                states.rows(), layers_[i].size);
  }
  if (!states.weights.empty() && states.weights.size() != states.rows()) {
    throw Error("it gave {} weights for {} states", states.weights.size(), states.rows());
  }
}

void GradientSource::add_gradient(const States& states, double scale) {
  blame("model", parts_.model_name, [&] {
    bound_->add_energy_gradient(states, scale, gradient_);
    check_shapes("gradient", gradient_, blocks_);
  });
}

void GradientSource::check_and_clear() {
  for (arma::mat& block : gradient_) {
    finite_ &=
        all_in_range(block.n_elem, [g = block.memptr()](std::size_t i) { return std::exchange(g[i], 0.0); });
  }
}

}  // namespace schatten::training
