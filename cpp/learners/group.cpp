// A ridge on one coefficient per group. Its system is diagonal, less one rank if centred.
#include <algorithm>
#include <vector>

#include "learners/degrees_of_freedom.hpp"

namespace distboost {
namespace {

class Groups final : public Learner {
 public:
  Groups(const GroupDesign& design, const Weights& weights)
      : Learner({1 + design.groups, 1 + design.groups, 1}),
        design_(design),
        weight_(weights.total),
        squares_(design.groups),
        totals_(design.groups) {
    for (Index i = 0; i < weights.rows; ++i) {
      if (design.codes[i] < 0) continue;
      squares_[design.codes[i]] += weights.values[i] * value(i) * value(i);
      totals_[design.codes[i]] += weights.values[i] * value(i);
    }
    double occupied = 0, scale = 0;
    unexplained_ = weight_;
    for (Index g = 0; g < design.groups; ++g) {
      if (squares_[g] == 0) continue;
      ++occupied;
      scale += squares_[g];
      unexplained_ -= totals_[g] * totals_[g] / squares_[g];
    }
    if (unexplained_ < 1e-10 * weight_) unexplained_ = 0;
    const double rank = design.centred && unexplained_ == 0 ? occupied - 1 : occupied;
    lambda_ = choose_lambda(design.smoothness, rank, scale / occupied,
                            [&](double lambda) { return degrees_of_freedom(lambda); });
    pivot_ = pivot(lambda_);
  }

  // The sums are the scores' total, then their sum in each group.
  void accumulate(const ScoreTile& tile, double* sums) const override {
    const ScoreTile* const tiles[] = {&tile};
    scan(tiles, 1, sums);
  }

  void scan(const ScoreTile* const* tiles, int count, double* sums) const override {
    const Index first = tiles[0]->first, rows = tiles[0]->rows, stride = traits_.sums;
    in_groups(count, [&](int offset, auto width) {
      const double* scores[width];
      for (int k = 0; k < width; ++k) scores[k] = tiles[offset + k]->values;
      for (Index i = 0; i < rows; ++i) {
        const Index code = design_.codes[first + i];
        if (code < 0) continue;
        const double x = value(first + i);
        for (int k = 0; k < width; ++k) sums[(offset + k) * stride + 1 + code] += x * scores[k][i];
      }
    });
    for (int k = 0; k < count; ++k) sums[k * stride] += tiles[k]->total;
  }

  double fit(double* sums, double* coefficients) const override {
    // Centred columns fit what a free intercept beside them would, on centred scores.
    double* cross = sums + 1;
    double intercept = 0;
    if (design_.centred) {
      for (Index g = 0; g < design_.groups; ++g) {
        cross[g] -= totals_[g] * sums[0] / weight_;
        if (squares_[g] > 0) intercept -= totals_[g] * cross[g] / (squares_[g] + lambda_);
      }
      intercept = pivot_ > 0 ? intercept / pivot_ : 0;
    }
    double gain = 0;
    for (Index g = 0; g < design_.groups; ++g) {
      const double effect =
          squares_[g] > 0 ? (cross[g] - totals_[g] * intercept) / (squares_[g] + lambda_) : 0;
      gain += effect * (cross[g] + lambda_ * effect);
      if (coefficients) coefficients[1 + g] = effect;
    }
    if (coefficients) coefficients[0] = intercept;
    return gain;
  }

  void predict(const double* coefficients, Index first, Index rows, double* out) const override {
    for (Index i = 0; i < rows; ++i) {
      const Index code = design_.codes[first + i];
      out[i] = coefficients[0] + (code < 0 ? 0 : coefficients[1 + code] * value(first + i));
    }
  }

 private:
  double value(Index row) const { return design_.values ? design_.values[row] : 1; }

  // The intercept's weight once the groups are eliminated.
  double pivot(double lambda) const {
    double pivot = unexplained_;
    for (Index g = 0; g < design_.groups; ++g) {
      if (squares_[g] == 0) continue;
      pivot += totals_[g] * totals_[g] / squares_[g] * lambda / (squares_[g] + lambda);
    }
    return pivot;
  }

  // With the ridge smoother R and r = (I - R)1, a free intercept adds rr'/pivot to the smoother.
  double degrees_of_freedom(double lambda) const {
    double df = 0, length = unexplained_, bent = unexplained_;
    for (Index g = 0; g < design_.groups; ++g) {
      if (squares_[g] == 0) continue;
      const double left = lambda / (squares_[g] + lambda);
      const double share = totals_[g] * totals_[g] / squares_[g] * left * left;
      df += 1 - left * left;
      length += share;
      bent += share * left;
    }
    if (!design_.centred) return df;
    const double weight = pivot(lambda);
    return df + 2 * bent / weight - length * length / (weight * weight) - 1;
  }

  GroupDesign design_;
  double weight_;
  std::vector<double> squares_;
  std::vector<double> totals_;
  double unexplained_;  // The part of a constant that the unpenalised groups cannot fit.
  double lambda_;
  double pivot_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const GroupDesign& design, const Weights& weights) {
  return std::make_unique<Groups>(design, weights);
}

}  // namespace distboost
