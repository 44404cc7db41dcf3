#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

/// The vector loops behind Flipper. Every pointer is a padded row of `size` floats.
/// `odds` holds exp(a) for the child layer's logits a, and `factor` holds exp(+-W) for one parent unit.
namespace schatten::flip_kernels {

/// Odds are kept within exp(+-kOddsRange). A unit whose weights stay within +-kWeightRange cannot bring a
/// clamped one back to where its true value would matter.
inline constexpr float kOddsRange = 60;
inline constexpr float kLargestOdds = 1.1e26F;  // exp(kOddsRange)
inline constexpr float kWeightRange = 20;

/// up = exp(w) and down = exp(-w). Returns whether every weight is within range.
bool exponentiate(const float* weights, std::size_t size, float* up, float* down);

/// uniforms become log(u / (1 - u)).
void logits_of(float* uniforms, std::size_t size);
/// uniforms become log(u).
void logs_of(float* uniforms, std::size_t size);

struct Trial {
  const float* odds;
  const float* factor;
  /// Set if plain products of this row tend to overflow.
  bool careful;
  /// The answer: sum log(1 + odds * factor), or sum odds * factor for counts. Not finite on overflow.
  float total;
};
void try_binary(std::span<Trial> trials, std::size_t size);
/// The same bits as two such calls. first[i] and second[i] differ only in their factor.
void try_binary_pairs(std::span<Trial> first, std::span<Trial> second, std::size_t size);
void try_counts(std::span<Trial> trials, std::size_t size);

/// Rows that try each unit together, and so share the cost of fetching its factors. Each has a bit in a mask.
inline constexpr std::size_t kLargestGroup = 32;

/// A row whose odds are passed over once for two parents: to take its last flips, and to try the next two.
struct JointTrial {
  float* odds;
  /// The factors of flips that were taken, and that the odds do not have yet.
  std::array<const float*, 2> owed;
  std::size_t owed_count;
  /// The answer: Trial::total with both flips.
  float total;
};
/// Pays what each row of a group owes, and then answers its three trials. It does not test the odds' range.
void try_counts_jointly(std::span<Trial> first, std::span<Trial> second, std::span<JointTrial> joint,
                        std::size_t size);

struct Group {
  /// Whether a total is exp(A), rather than A.
  bool is_exponential;
  /// For each row: its total as it is, and what multiplies a change of A in its log-odds.
  std::array<float, kLargestGroup> totals;
  std::array<float, kLargestGroup> scales;
};
struct Verdicts {
  std::uint32_t flipping;
  /// The rows whose change of A left the range of float. Their other bit means nothing.
  std::uint32_t unsure;
};
/// Draws one unit in every row from its trials. `margins` holds a random threshold less the unit's field,
/// and `on` has the rows in which it is on. Bits past the last trial mean nothing.
Verdicts judge(std::span<const Trial> trials, const Group& group, const float* margins, std::uint32_t on);

/// odds *= factor. Returns whether they are still within range.
bool apply(float* odds, const float* factor, std::size_t size);
/// The largest |log odds|.
float extent(const float* odds, std::size_t size);
/// odds = exp(logits - shift), clamped. Returns whether none needed it.
bool odds_from(const float* logits, float shift, float* odds, std::size_t size);

/// sum softplus(a + sign * w), or log sum exp(a + sign * w): slower, and right at any magnitude.
double normalizer(const float* logits, const float* weights, float sign, std::size_t size, bool counts);

}  // namespace schatten::flip_kernels
