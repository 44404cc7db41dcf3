#pragma once

#include <map>
#include <vector>

#include <schatten/core/model.hpp>
#include <schatten/host/training/pieces.hpp>
#include <schatten/toolkit/optimizer_parts.hpp>

namespace schatten::training {

/// Takes steps as if each layer had its mean subtracted (Montavon and Mueller 2012), while the stored
/// parameters stay those of the plain model. See Offset for the equations.
class Centring {
 public:
  Centring(const Model& model, const DataSummary& data, SavedState& state);

  /// Adds a batch's posterior states to the hidden layers' running means.
  void observe(const States& posterior, std::size_t examples);
  /// Fixes the offsets at the running means, since all of one update must use the same ones.
  void fix_offsets();
  /// Centres column j of a piece's gradient, by the biases' in `gradient`. A sign of -1 undoes it.
  void centre(const Piece& piece, std::size_t j, const Parameters& gradient, double* column,
              double sign = 1) const;
  /// Takes note of how column j of a piece has moved. Columns come in order, and pieces from any thread.
  void note_moves(const Piece& piece, std::size_t j, const double* moves);
  /// Moves the biases so that the offsets cancel in those moves.
  void compensate(Parameters& parameters);

 private:
  struct Mean {  // NOLINT(bugprone-exception-escape): Armadillo's moves may allocate
    Units units;
    /// Null for the visible layer, whose mean is known.
    arma::mat* running;
    arma::vec offset;
  };

  std::vector<Offset> terms_;
  std::map<std::size_t, Mean> means_;
  double& examples_seen_;
  std::vector<double> batch_mean_;
  /// What one piece's moves ask of one term's bias, from its entry `first` on.
  struct Shift {
    Offset term;
    std::size_t first;
    std::vector<double> values;
  };
  /// For each piece.
  std::vector<std::vector<Shift>> shifts_;
};

}  // namespace schatten::training
