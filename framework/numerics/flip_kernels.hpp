#pragma once

#include <cstddef>
#include <span>

/// The vector loops behind Flipper. Every pointer is a padded row of `size` floats.
/// `odds` holds exp(a) for the child layer's logits a, and `factor` holds exp(+-W) for one parent unit.
namespace schatten::flip_kernels {

/// Odds are kept within exp(+-kOddsRange). A unit whose weights stay within +-kWeightRange cannot bring a
/// clamped one back to where its true value would matter.
inline constexpr float kOddsRange = 60;
inline constexpr float kWeightRange = 20;

/// up = exp(w) and down = exp(-w). Returns whether every weight is within range.
bool exponentiate(const float* weights, std::size_t size, float* up, float* down);

/// uniforms become log(u / (1 - u)).
void logits_of(float* uniforms, std::size_t size);

struct Trial {
  const float* odds;
  const float* factor;
  /// Set if plain products of this row tend to overflow.
  bool careful;
  /// The answer: sum log(1 + odds * factor), or sum odds * factor for counts. Not finite on overflow.
  float total;
};
void try_binary(std::span<Trial> trials, std::size_t size);
/// Faster when neighbouring trials share their factor.
void try_counts(std::span<Trial> trials, std::size_t size);

/// odds *= factor. Returns whether they are still within range.
bool apply(float* odds, const float* factor, std::size_t size);
/// odds = exp(logits - shift), clamped. Returns whether none needed it.
bool odds_from(const float* logits, float shift, float* odds, std::size_t size);

/// sum softplus(a + sign * w), or log sum exp(a + sign * w): slower, and right at any magnitude.
double normalizer(const float* logits, const float* weights, float sign, std::size_t size, bool counts);

}  // namespace schatten::flip_kernels
