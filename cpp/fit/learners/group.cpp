// A ridge on one coefficient per group. Its system is diagonal, less one rank if centred.
#include <vector>

#include "base/reducer.hpp"
#include "fit/learners/degrees_of_freedom.hpp"

namespace distboost {
namespace {

class Groups final : public Learner {
 public:
  Groups(const GroupSpec& spec, const Weights& weights)
      : Learner(spec.design, {1 + spec.design.columns(), 1 + spec.design.columns(), 1}),
        spec_(spec),
        groups_(spec.design.columns()),
        weight_(weights.total),
        moments_(2 * groups_),
        squares_(moments_.data()),
        totals_(squares_ + groups_) {
    Reducer::sum_serially(
        weights.rows, kTileRows, squares_, 2 * groups_, [&](Index first, Index rows) {
          spec.design.for_each_entry(first, rows, [&](Index i, Index code, double x) {
            squares_[code] += weights.values[first + i] * x * x;
            totals_[code] += weights.values[first + i] * x;
          });
        });
    double occupied = 0, scale = 0;
    unexplained_ = weight_;
    for (Index g = 0; g < groups_; ++g) {
      if (squares_[g] == 0) continue;
      ++occupied;
      scale += squares_[g];
      unexplained_ -= totals_[g] * totals_[g] / squares_[g];
    }
    if (unexplained_ < 1e-10 * weight_) unexplained_ = 0;
    const double rank = spec.centred && unexplained_ == 0 ? occupied - 1 : occupied;
    lambda_ = choose_lambda(spec.smoothness, rank, scale / occupied,
                            [&](double lambda) { return degrees_of_freedom(lambda); });
    pivot_ = pivot(lambda_);
  }

  // The sums are the scores' total, then their sum in each group.
  void accumulate(const ScoreTile* const* tiles, int count, double* sums) const override {
    const Index first = tiles[0]->first, rows = tiles[0]->rows, stride = traits_.sums;
    in_groups(count, [&](int offset, auto width) {
      const double* scores[width];
      for (int k = 0; k < width; ++k) scores[k] = tiles[offset + k]->values;
      spec_.design.for_each_entry(first, rows, [&](Index i, Index code, double x) {
        for (int k = 0; k < width; ++k) sums[(offset + k) * stride + 1 + code] += x * scores[k][i];
      });
    });
    for (int k = 0; k < count; ++k) sums[k * stride] += tiles[k]->total;
  }

  double fit(double* sums, double* coefficients) const override {
    // Centred columns fit what a free intercept beside them would, on centred scores.
    double* cross = sums + 1;
    double intercept = 0;
    if (spec_.centred) {
      for (Index g = 0; g < groups_; ++g) {
        cross[g] -= totals_[g] * sums[0] / weight_;
        if (squares_[g] > 0) intercept -= totals_[g] * cross[g] / (squares_[g] + lambda_);
      }
      intercept = pivot_ > 0 ? intercept / pivot_ : 0;
    }
    double gain = 0;
    for (Index g = 0; g < groups_; ++g) {
      const double effect =
          squares_[g] > 0 ? (cross[g] - totals_[g] * intercept) / (squares_[g] + lambda_) : 0;
      gain += effect * (cross[g] + lambda_ * effect);
      if (coefficients) coefficients[1 + g] = effect;
    }
    if (coefficients) coefficients[0] = intercept;
    return gain;
  }

 private:
  // The intercept's weight once the groups are eliminated.
  double pivot(double lambda) const {
    double pivot = unexplained_;
    for (Index g = 0; g < groups_; ++g) {
      if (squares_[g] == 0) continue;
      pivot += totals_[g] * totals_[g] / squares_[g] * lambda / (squares_[g] + lambda);
    }
    return pivot;
  }

  // With the ridge smoother R and r = (I - R)1, a free intercept adds rr'/pivot to the smoother.
  double degrees_of_freedom(double lambda) const {
    double df = 0, length = unexplained_, cubic = unexplained_;
    for (Index g = 0; g < groups_; ++g) {
      if (squares_[g] == 0) continue;
      const double left = lambda / (squares_[g] + lambda);
      const double share = totals_[g] * totals_[g] / squares_[g] * left * left;
      df += 1 - left * left;
      length += share;
      cubic += share * left;
    }
    if (!spec_.centred) return df;
    const double weight = pivot(lambda);
    return df + 2 * cubic / weight - length * length / (weight * weight) - 1;
  }

  const GroupSpec& spec_;
  Index groups_;
  double weight_;
  std::vector<double> moments_;
  double *squares_, *totals_;  // Its two halves.
  double unexplained_;         // The part of a constant that the unpenalised groups cannot fit.
  double lambda_;
  double pivot_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const GroupSpec& spec, const Weights& weights) {
  return std::make_unique<Groups>(spec, weights);
}

}  // namespace distboost
