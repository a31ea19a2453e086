// The weighted scores that learners are fitted to, and how far they moved since the last update.
#pragma once

#include <vector>

#include "boosting/fit_state.hpp"
#include "learners/learner.hpp"

namespace distboost {

class WorkingScores {
 public:
  // Weighted lengths, for one parameter.
  struct Lengths {
    double scores = 0;
    double drift = 0;     // Of the change since this parameter's last refresh.
    double rounding = 0;  // Of the rounded scores' error.
  };

  // It keeps `form` and those before it.
  WorkingScores(const FitState& state, bool centred, ScoreForm form, ThreadPool& pool);

  void refresh(const std::vector<int>& parameters);

  Index tile_count() const { return tile_count_; }
  const ScoreTile& tile(int parameter, Index index) const {
    return tiles_[parameter * tile_count_ + index];
  }
  const double* values(int parameter) const { return values_.col(parameter); }
  const Lengths& lengths(int parameter) const { return lengths_[parameter]; }

 private:
  Lengths refresh_tile(int parameter, Index index);
  double round_tile(ScoreTile& tile, double largest);

  const FitState& state_;
  bool centred_;
  ThreadPool& pool_;
  Index tile_count_;
  Aligned<double> inverse_weights_;
  Table values_;
  Aligned<std::int16_t> rounded_, interleaved_;
  std::vector<ScoreTile> tiles_;
  std::vector<Lengths> squares_by_tile_;
  std::vector<Lengths> lengths_;
};

}  // namespace distboost
