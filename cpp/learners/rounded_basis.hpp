// A copy of a basis with runs of four as int16, sorted by column within each tile. It has under a
// third of the bytes, its sums stay in registers, and one pass serves eight score vectors.
#pragma once

#include <optional>
#include <vector>

#include "learners/smoother.hpp"

namespace distboost {

class RoundedBasis {
 public:
  // Nothing if the basis has another shape, a constraint, or too many columns for this to pay.
  static std::optional<RoundedBasis> of(const PenalisedDesign& design, const Weights& weights,
                                        const Smoother& smoother);

  // The most that the root of `gain` is off, for scores of length one.
  double error() const { return error_; }

  // Adds B'u for each tile's rounded scores to sums that begin `stride` apart.
  void accumulate(const ScoreTile* const* tiles, int count, double* sums, Index stride) const;

  double gain(const double* cross) const;

 private:
  static constexpr int kWidth = 4, kRuns = 8;
  static constexpr Index kMostColumns = 1024;

  // Runs that start in the same column, in pairs. Spare places hold zeros.
  struct Bundle {
    std::int16_t values[kRuns / 2][kWidth][2];
    std::uint16_t places[kRuns];  // Of each run's row among a tile's interleaved scores.
    std::int32_t start;
  };

  RoundedBasis(const PenalisedDesign& design, const Weights& weights, const Eigen::MatrixXd& root);
  void add_tile(const PenalisedDesign& design, const Weights& weights, Index first,
                Eigen::VectorXd& column_weights);
  void multiply(Index tile, const std::int16_t* scores, float* products) const;

  Index columns_;
  double unit_;
  std::vector<Bundle> bundles_;
  std::vector<Index> tile_bundles_;  // Where each tile's bundles begin; empty for a single tile.
  double root_unit_;
  Eigen::MatrixXf root_;
  double error_;
};

}  // namespace distboost
