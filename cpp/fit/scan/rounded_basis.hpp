// A copy of a basis with runs of four as int16, sorted by column within each tile. It has under a
// third of the bytes, its sums stay in registers, and one pass serves eight score vectors.
#pragma once

#include <vector>

#include "designs/basis.hpp"
#include "fit/scan/scanner.hpp"

namespace distboost {

class RoundedBasis final : public Scanner {
 public:
  // False if the basis has another shape, or too many columns for this to pay.
  static bool suits(const BasisDesign& basis, Index rows);

  // The gain is the squared length of `root` B'u.
  RoundedBasis(const BasisDesign& basis, const Weights& weights, ConstView root);

  void scan(const RoundedTile* const* tiles, int count, double* sums, Index stride) const override;
  bool scans_all_at_once() const override { return true; }
  double gain(const double* cross) const;

 private:
  static constexpr int kWidth = kCubicWidth, kRuns = 8;
  static constexpr Index kMostColumns = 1024;

  // Runs that start in the same column, in pairs. Spare places hold zeros.
  struct Bundle {
    std::int16_t values[kRuns / 2][kWidth][2];
    std::uint16_t places[kRuns];  // Of each run's row among a tile's interleaved scores.
    std::int32_t start;
  };

  void add_tile(const SparseRows& design, const Weights& weights, Index first,
                std::vector<double>& column_weights);
  void multiply(Index tile, const std::int16_t* scores, float* products) const;

  Index columns_;
  double unit_;
  std::vector<Bundle> bundles_;
  std::vector<Index> tile_bundles_;  // Where each tile's bundles begin; empty for a single tile.
  double root_unit_;
  std::vector<float> root_;
};

}  // namespace distboost
