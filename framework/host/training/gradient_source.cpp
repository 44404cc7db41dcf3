#include <schatten/host/training/gradient_source.hpp>

#include <utility>

#include <schatten/host/training/range.hpp>

namespace schatten::training {

GradientSource::GradientSource(const TrainingParts& parts, const Parameters& parameters, Centring* centring,
                               double momentum, SavedState& state)
    : parts_(parts),
      parameters_(parameters),
      centring_(centring),
      stream_(parts.data, parts.seed),
      position_(state.number("examples")),
      momentum_(state, parts.model.blocks(), momentum),
      gradient_(zeros_like(parts.model.blocks())) {}

const Parameters& GradientSource::next(std::size_t examples) {
  if (examples == 0) throw Error("it asked for the gradient of no examples");
  const bool is_first = bound_ == nullptr;
  if (is_first) {
    bound_ = parts_.model.bind(parameters_);
  } else {
    check_and_clear();
  }
  const Batch batch = stream_.at(examples_drawn(), examples);
  position_ += examples;

  const States& posterior = posterior_ = parts_.posterior_sampler.instance->sample_posterior(*bound_, batch);
  if (parts_.model.normalized()) {
    bound_->add_energy_gradient(posterior, 1, gradient_);
  } else {
    free_ = parts_.model_sampler.instance->sample_model(*bound_, batch, posterior);
    bound_->add_contrast(posterior, free_, gradient_);
  }

  if (centring_ != nullptr) {
    centring_->observe(posterior, examples);
    if (is_first) centring_->fix_offsets();
    centring_->centre(gradient_);
  }
  return momentum_(gradient_);
}

void GradientSource::require_drawn() const {
  if (bound_ == nullptr) throw Error("it asked about a gradient before it drew one; call next() first");
}

const Parameters& GradientSource::raw() {
  require_drawn();
  if (centring_ == nullptr) return gradient_;
  uncentred_ = gradient_;
  centring_->centre(uncentred_, -1);
  return uncentred_;
}

const States& GradientSource::states(Phase phase) {
  require_drawn();
  return phase == Phase::posterior ? posterior_ : free_;
}

bool GradientSource::finish_update() {
  if (bound_ != nullptr) check_and_clear();
  bound_.reset();
  return std::exchange(finite_, true);
}

void GradientSource::check_and_clear() {
  for (arma::mat& block : gradient_) {
    finite_ &=
        all_in_range(block.n_elem, [g = block.memptr()](std::size_t i) { return std::exchange(g[i], 0.0); });
  }
}

}  // namespace schatten::training
