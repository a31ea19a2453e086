// Least squares on a constant, or on one column.
#include <cmath>

#include "base/reducer.hpp"
#include "fit/learners/specs.hpp"
#include "fit/scan/rounded_column.hpp"
#include "simd/sums.hpp"

namespace distboost {
namespace {

using simd::Pack;

// The weighted sums of x - centre and of its square.
std::pair<double, double> moments(const ColumnDesign& design, const Weights& weights,
                                  double centre) {
  double lanes[2 * simd::kLanes], buffer[kTileRows];
  double* const squares = lanes + simd::kLanes;
  Reducer::sum_serially(
      weights.rows, kTileRows, lanes, 2 * simd::kLanes, [&](Index start, Index rows) {
        const double *x = design.read(start, rows, buffer), *w = weights.values + start;
        Pack first = simd::load(lanes), second = simd::load(squares);
        simd::for_each_pack(rows, [&](auto at) {
          const Pack centred = at.load(x) - centre, product = at.valid(at.load(w)) * centred;
          first += product;
          second += product * centred;
        });
        store(lanes, first);
        store(squares, second);
      });
  return {sum(simd::load(lanes)), sum(simd::load(squares))};
}

class Intercept final : public Learner {
 public:
  Intercept(const Design& ones, double weight) : Learner(ones, {1, 1, 0}), weight_(weight) {}

  void accumulate(const ScoreTile* const* tiles, int count, double* sums) const override {
    for (int k = 0; k < count; ++k) sums[k] += tiles[k]->total;
  }

  double fit(double* sums, double* coefficients) const override {
    if (coefficients) coefficients[0] = sums[0] / weight_;
    return sums[0] * sums[0] / weight_;
  }

 private:
  double weight_;
};

// The sums of a line are the centred column times the scores, and the scores' total.
class Line final : public Learner {
 public:
  Line(const LineSpec& spec, const Weights& weights)
      : Learner(spec.design, {2, 2, 0.3}),
        column_(spec.design),
        form_(spec.form),
        weight_(weights.total) {
    const auto [first, second] = moments(column_, weights, 0);
    mean_ = first / weight_;
    squares_ = second - mean_ * first;
    if (!column_.integers()) {
      // Doubles may lie far from zero. The second pass also repairs the rounding of the first.
      const auto [rest, squares] = moments(column_, weights, mean_);
      mean_ += rest / weight_;
      squares_ = squares - rest * rest / weight_;
    }
    // A spread below this times the squared mean is rounding error in a constant column.
    const double resolution = column_.integers() ? 1e-11 : 1e-28;
    if (!(squares_ > resolution * weight_ * mean_ * mean_)) squares_ = 0;
    if (squares_ == 0 || !std::isfinite(squares_)) return;
    traits_.scanner = &rounded_.emplace(column_, weights, mean_, squares_);
    traits_.cost = rounded_->holds_calls() ? 0.01 : 0.03;
  }

  void accumulate(const ScoreTile* const* tiles, int count, double* sums) const override {
    double buffer[kTileRows];
    const double* x = column_.read(tiles[0]->first, tiles[0]->rows, buffer);
    for (int k = 0; k < count; ++k) {
      sums[2 * k] += dot(x, tiles[k]->values, tiles[k]->rows, mean_);
      sums[2 * k + 1] += tiles[k]->total;
    }
  }

  double fit(double* sums, double* coefficients) const override {
    const bool centred = form_ != LineForm::kOrigin;
    const double cross = centred ? sums[0] : sums[0] + mean_ * sums[1];
    const double squares = centred ? squares_ : squares_ + weight_ * mean_ * mean_;
    const double slope = squares > 0 ? cross / squares : 0;
    const double level = form_ == LineForm::kFree ? sums[1] / weight_ : 0;
    if (coefficients) {
      coefficients[0] = centred ? level - slope * mean_ : 0;
      coefficients[1] = slope;
    }
    return slope * cross + level * sums[1];
  }

 private:
  const ColumnDesign& column_;
  LineForm form_;
  double weight_, mean_, squares_;
  std::optional<RoundedColumn> rounded_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const InterceptSpec& spec, const Weights& weights) {
  return std::make_unique<Intercept>(spec.design, weights.total);
}

std::unique_ptr<Learner> make_learner(const LineSpec& spec, const Weights& weights) {
  return std::make_unique<Line>(spec, weights);
}

}  // namespace distboost
