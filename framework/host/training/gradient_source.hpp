#pragma once

#include <functional>
#include <memory>

#include <schatten/host/training.hpp>
#include <schatten/host/training/centring.hpp>
#include <schatten/host/training/example_stream.hpp>
#include <schatten/host/training/pieces.hpp>
#include <schatten/host/training/prior.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten::training {

/// The gradients that an optimizer pulls: sampled on the example stream, centred, with the prior's term, and
/// under momentum.
class GradientSource final : public Gradients {
 public:
  /// `centring` and `prior` may be null. Everything given outlives the source.
  GradientSource(const TrainingParts& parts, const Parameters& parameters, Centring* centring,
                 LearnedPrior* prior, double momentum, SavedState& state);

  /// Call it before each update.
  void begin_update(double fraction_done);
  const Parameters& next(std::size_t examples) override;
  const Parameters& raw() override;
  const States& states(Phase phase) override;
  /// Lets go of the parameters, so that they may be written. Returns whether this update's gradients were
  /// finite.
  bool finish_update();

  /// Takes column j of a piece's gradient, and returns whether all is well.
  using Use = std::function<bool(const Piece& piece, std::size_t j, std::span<const double> gradient)>;
  /// A whole update in place of next() and finish_update(): the gradient goes to `use`, which may write the
  /// parameters, and is not stored.
  bool stream_update(std::size_t examples, const Use& use);

  /// Of the last gradient.
  const States& posterior() const { return posterior_; }
  std::uint64_t examples_drawn() const { return position_; }

 private:
  GradientProducts draw(std::size_t examples);
  /// Without a `use` it stores the gradient.
  bool pass(const GradientProducts& products, const Use& use);
  void require_drawn() const;

  const TrainingParts& parts_;
  const Parameters& parameters_;
  /// Where gradients are taken: the parameters, with any noise.
  const Parameters* noisy_;
  Centring* centring_;
  LearnedPrior* prior_;
  ExampleStream stream_;
  double& position_;
  Momentum momentum_;
  std::vector<Piece> pieces_;
  /// Made by an update's first gradient.
  std::unique_ptr<BoundModel> bound_;
  Parameters gradient_;
  /// Only made if it is asked for.
  Parameters raw_;
  States posterior_;
  States free_;
  bool finite_ = true;
};

}  // namespace schatten::training
