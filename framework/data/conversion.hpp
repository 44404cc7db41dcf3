#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <schatten/core/examples.hpp>
#include <schatten/data/sources.hpp>

// From a file's values to a model's units.
namespace schatten::readers {

/// One file's way to 0/1.
class Binarizer {
 public:
  /// Throws InputError if the values are not binary and the options do not make them so.
  Binarizer(const Source& source, const Options& options, Remarks& remarks);

  /// A row's draw depends only on the seed, its values and its place in the file.
  Bits bits(const Matrix& matrix, const std::vector<std::size_t>& rows) const;

  bool is_dynamic() const { return is_dynamic_; }
  /// These rows, drawn afresh each time. `checksum` is set to that of their probabilities.
  std::shared_ptr<const ExampleSource> dynamic_source(Matrix matrix, std::vector<std::size_t> rows,
                                                      std::string& checksum) const;

 private:
  /// Unset for random draws, with probability value / maximum.
  std::optional<double> threshold_;
  double maximum_ = 1;
  bool is_dynamic_ = false;
  std::uint64_t seed_;
};

/// Throws InputError, with the place, for a negative or fractional value.
void require_counts(const Source& source);

/// These rows (ascending) as documents. Empty ones are left out, and removed from `rows`.
/// With `is_last_use`, a sparse source gives up its memory to the result.
Counts to_counts(Source& source, std::vector<std::size_t>& rows, bool damps, bool is_last_use);

/// log(1 + n), rounded: Salakhutdinov and Hinton's damping for replicated softmax models.
double damped(double count);

}  // namespace schatten::readers
