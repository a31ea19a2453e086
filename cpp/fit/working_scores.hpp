// The weighted scores that learners are fitted to, and how far they moved since the last update.
#pragma once

#include <vector>

#include "fit/learners/learner.hpp"
#include "fit/state.hpp"

namespace distboost {

class WorkingScores {
 public:
  // Weighted lengths, for one parameter.
  struct Lengths {
    double scores = 0;
    double drift = 0;     // Of the change since this parameter's last refresh.
    double rounding = 0;  // Of the rounded scores' error.
  };

  // It also keeps the scores in the rounded forms that these scanners read.
  WorkingScores(const FitState& state, bool centred, const std::vector<const Scanner*>& scanners);

  void refresh(const std::vector<int>& parameters);

  const ScoreTile& tile(int parameter, Index index) const {
    return tiles_[parameter * tile_count_ + index];
  }
  const RoundedTile& rounded_tile(int parameter, Index index) const {
    return rounded_tiles_[parameter * tile_count_ + index];
  }
  const double* values(int parameter) const { return values_.col(parameter); }
  const Lengths& lengths(int parameter) const { return lengths_[parameter]; }

 private:
  void refresh_tile(int parameter, Index index, double* part);
  double round_tile(const double* values, double largest, RoundedTile& tile);

  const FitState& state_;
  bool centred_;
  Reducer reducer_;
  Index tile_count_;
  Aligned<double> inverse_weights_;
  Table values_;
  Aligned<std::int16_t> rounded_, interleaved_;
  std::vector<ScoreTile> tiles_;
  std::vector<RoundedTile> rounded_tiles_;
  std::vector<Lengths> lengths_;
};

}  // namespace distboost
