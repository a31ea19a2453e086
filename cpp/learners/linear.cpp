// Least squares on a constant, or on one column of doubles or small integers.
#include <algorithm>
#include <vector>

#include "learners/rounded_column.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

using simd::Pack;

double product(const double* x, double centre, const ScoreTile& tile) {
  // Two sums, as one would wait on its own additions.
  const Index half = tile.rows / (2 * simd::kLanes) * simd::kLanes;
  Pack low = 0.0, high = 0.0;
  simd::for_each_pack(tile.rows - half, [&](auto at) {
    if (at.first < half) low = fma(at.load(x) - centre, at.load(tile.values), low);
    high = fma(at.valid(at.load(x + half) - centre), at.load(tile.values + half), high);
  });
  return sum(low + high);
}

class Intercept final : public Learner {
 public:
  explicit Intercept(double weight) : Learner({1, 1, 0}), weight_(weight) {}

  void accumulate(const ScoreTile& tile, double* sums) const override { sums[0] += tile.total; }

  double fit(double* sums, double* coefficients) const override {
    if (coefficients) coefficients[0] = sums[0] / weight_;
    return sums[0] * sums[0] / weight_;
  }

  void predict(const double* coefficients, Index, Index rows, double* out) const override {
    std::fill_n(out, rows, coefficients[0]);
  }

 private:
  double weight_;
};

// The sums of a line are the centred column times the scores, and the scores' total.
class Line : public Learner {
 public:
  Line(LineForm form, double weight) : Learner({2, 2, 0.3}), form_(form), weight_(weight) {}

  void accumulate(const ScoreTile& tile, double* sums) const final {
    sums[0] += centred_product(tile);
    sums[1] += tile.total;
  }

  void scan(const ScoreTile* const* tiles, int count, double* sums) const override {
    if (!rounded_) return Learner::scan(tiles, count, sums);
    rounded_->accumulate(tiles, count, sums, 2);
    for (int k = 0; k < count; ++k) sums[2 * k + 1] += tiles[k]->rounded_total;
  }

  double fit(double* sums, double* coefficients) const final {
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

 protected:
  // A spread below `resolution` times the squared mean is rounding error in a constant column.
  void set_moments(double mean, double squares, double resolution) {
    mean_ = mean;
    squares_ = squares > resolution * weight_ * mean * mean ? squares : 0;
  }

  // Scans will read this copy. Without one given, it is of the centred column.
  void keep_rounded(std::optional<RoundedColumn> copy, const Weights& weights) {
    if (squares_ == 0 || !std::isfinite(squares_)) return;
    traits_.cost = copy ? 0.01 : 0.03;
    if (!copy) {
      std::vector<double> centred(weights.rows);
      const double centring[] = {-mean_, 1};
      predict(centring, 0, weights.rows, centred.data());
      copy.emplace(centred, weights);
    }
    rounded_ = std::move(copy);
    traits_.reads = ScoreForm::kRounded;
    traits_.error = rounded_->error() / std::sqrt(squares_);
  }

  virtual double centred_product(const ScoreTile& tile) const = 0;

  double mean_ = 0;

 private:
  LineForm form_;
  double weight_;
  double squares_ = 0;
  std::optional<RoundedColumn> rounded_;
};

class DoubleLine final : public Line {
 public:
  DoubleLine(const LinearDesign& design, const Weights& weights)
      : Line(design.form, weights.total), x_(design.values) {
    // The second pass also repairs the rounding of the first.
    double mean = 0, squares = 0;
    for (int pass = 0; pass < 2; ++pass) {
      Pack first = 0.0, second = 0.0;
      simd::for_each_pack(weights.rows, [&](auto at) {
        const Pack centred = at.load(x_) - mean;
        const Pack product = at.valid(at.load(weights.values)) * centred;
        first += product;
        second += product * centred;
      });
      mean += sum(first) / weights.total;
      squares = sum(second) - sum(first) * sum(first) / weights.total;
    }
    set_moments(mean, squares, 1e-28);
    keep_rounded({}, weights);
  }

  void predict(const double* coefficients, Index first, Index rows, double* out) const override {
    const double intercept = coefficients[0], slope = coefficients[1];
    for (Index i = 0; i < rows; ++i) out[i] = intercept + slope * x_[first + i];
  }

 private:
  double centred_product(const ScoreTile& tile) const override {
    return product(x_ + tile.first, mean_, tile);
  }

  const double* x_;
};

// Genotypes are never widened beyond one tile.
class SmallIntegerLine final : public Line {
 public:
  SmallIntegerLine(const SmallIntegerDesign& design, const Weights& weights)
      : Line(design.form, weights.total), x_(design.values), fill_(design.fill.value_or(0)) {
    if (design.fill) {
      for (Index i = 0; i < weights.rows; ++i) {
        if (x_[i] == kMissingCall) missing_.push_back(static_cast<std::int32_t>(i));
      }
    }
    Pack first = 0.0, second = 0.0;
    double x[kTileRows];
    for (Index start = 0; start < weights.rows; start += kTileRows) {
      const Index rows = std::min(kTileRows, weights.rows - start);
      widen(0, 1, start, rows, x);
      simd::for_each_pack(rows, [&](auto at) {
        const Pack product = at.valid(at.load(weights.values + start)) * at.load(x);
        first += product;
        second += product * at.load(x);
      });
    }
    const double mean = sum(first) / weights.total;
    set_moments(mean, sum(second) - mean * sum(first), 1e-11);
    std::optional<RoundedColumn> calls = RoundedColumn::of_calls(design, weights.rows);
    const bool are_calls = calls.has_value();
    keep_rounded(std::move(calls), weights);
    scans_calls_ = are_calls && traits_.reads == ScoreForm::kRounded;
  }

  void scan(const ScoreTile* const* tiles, int count, double* sums) const override {
    Line::scan(tiles, count, sums);
    // The copy of calls is neither filled nor centred.
    for (int k = 0; scans_calls_ && k < count; ++k) {
      const ScoreTile& tile = *tiles[k];
      std::int32_t at_missing = 0;
      for_each_missing(tile.first, tile.rows, [&](Index i) { at_missing += tile.rounded[i]; });
      sums[2 * k] += fill_ * at_missing * tile.unit - mean_ * tile.rounded_total;
    }
  }

  void predict(const double* coefficients, Index first, Index rows, double* out) const override {
    widen(coefficients[0], coefficients[1], first, rows, out);
  }

 private:
  template <class Visit>
  void for_each_missing(Index first, Index rows, const Visit& visit) const {
    auto row = std::lower_bound(missing_.begin(), missing_.end(), first);
    for (; row != missing_.end() && *row < first + rows; ++row) visit(*row - first);
  }

  void widen(double intercept, double slope, Index first, Index rows,
             double* __restrict out) const {
    const std::int8_t* x = x_ + first;
    for (Index i = 0; i < rows; ++i) out[i] = intercept + slope * x[i];
    for_each_missing(first, rows, [&](Index i) { out[i] = intercept + slope * fill_; });
  }

  double centred_product(const ScoreTile& tile) const override {
    double x[kTileRows];
    widen(0, 1, tile.first, tile.rows, x);
    return product(x, mean_, tile);
  }

  const std::int8_t* x_;
  double fill_;
  bool scans_calls_;
  std::vector<std::int32_t> missing_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const InterceptDesign&, const Weights& weights) {
  return std::make_unique<Intercept>(weights.total);
}

std::unique_ptr<Learner> make_learner(const LinearDesign& design, const Weights& weights) {
  return std::make_unique<DoubleLine>(design, weights);
}

std::unique_ptr<Learner> make_learner(const SmallIntegerDesign& design, const Weights& weights) {
  return std::make_unique<SmallIntegerLine>(design, weights);
}

}  // namespace distboost
