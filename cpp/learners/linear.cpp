// Least squares on a constant, or on one column of doubles or small integers.
#include <algorithm>
#include <vector>

#include "learners/designs.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

using simd::Pack;

class Intercept final : public Learner {
 public:
  explicit Intercept(double weight) : weight_(weight) {}

  Index coefficient_count() const override { return 1; }
  Index sum_count() const override { return 1; }
  double cost() const override { return 0; }

  void accumulate(const ScoreTile* const* tiles, int count, Precision,
                  double* sums) const override {
    for (int k = 0; k < count; ++k) sums[k] += tiles[k]->total;
  }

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
  Line(LineForm form, double weight) : form_(form), weight_(weight) {}

  Index coefficient_count() const final { return 2; }
  Index sum_count() const final { return 2; }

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

  double mean_ = 0;

 private:
  LineForm form_;
  double weight_;
  double squares_ = 0;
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
  }

  double cost() const override { return 0.3; }

  void accumulate(const ScoreTile* const* tiles, int count, Precision,
                  double* sums) const override {
    in_groups(count, [&](int offset, auto width) {
      const double* x = x_ + tiles[0]->first;
      const Pack mean = mean_;
      const double* scores[width];
      Pack cross[width];
      for (int k = 0; k < width; ++k) scores[k] = tiles[offset + k]->values, cross[k] = 0.0;
      simd::for_each_pack(tiles[0]->rows, [&](auto at) {
        const Pack centred = at.valid(at.load(x) - mean);
        for (int k = 0; k < width; ++k) cross[k] = fma(centred, at.load(scores[k]), cross[k]);
      });
      for (int k = 0; k < width; ++k) {
        sums[2 * (offset + k)] += sum(cross[k]);
        sums[2 * (offset + k) + 1] += tiles[offset + k]->total;
      }
    });
  }

  void predict(const double* coefficients, Index first, Index rows, double* out) const override {
    const double intercept = coefficients[0], slope = coefficients[1];
    for (Index i = 0; i < rows; ++i) out[i] = intercept + slope * x_[first + i];
  }

 private:
  const double* x_;
};

// Compilers turn this into multiply-adds of 16 rows at a time.
template <int kWidth, bool kHasMissing>
void rounded_products(const std::int8_t* x, const ScoreTile* const* tiles, double* products) {
  const std::int16_t* scores[kWidth];
  std::int32_t totals[kWidth] = {};
  for (int k = 0; k < kWidth; ++k) scores[k] = tiles[k]->rounded;
  const Index rows = tiles[0]->rows;
  for (Index i = 0; i < rows; ++i) {
    const std::int16_t value = kHasMissing && x[i] == kMissingCall ? 0 : x[i];
    for (int k = 0; k < kWidth; ++k) totals[k] += value * scores[k][i];
  }
  for (int k = 0; k < kWidth; ++k) products[k] = totals[k];
}

// Genotypes stay int8, so that thousands of columns fit the cache.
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
  }

  double cost() const override { return 0.02; }
  bool reads_rounded() const override { return true; }

  void accumulate(const ScoreTile* const* tiles, int count, Precision precision,
                  double* sums) const override {
    if (precision == Precision::kRounded) return accumulate_rounded(tiles, count, sums);
    double centred[kTileRows];
    widen(-mean_, 1, tiles[0]->first, tiles[0]->rows, centred);
    for (int k = 0; k < count; ++k) {
      Pack cross = 0.0;
      simd::for_each_pack(tiles[k]->rows, [&](auto at) {
        cross += at.valid(at.load(centred)) * at.load(tiles[k]->values);
      });
      sums[2 * k] += sum(cross);
      sums[2 * k + 1] += tiles[k]->total;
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

  void accumulate_rounded(const ScoreTile* const* tiles, int count, double* sums) const {
    const Index first = tiles[0]->first;
    in_groups(count, [&](int offset, auto width) {
      const ScoreTile* const* group = tiles + offset;
      double products[width];
      std::int32_t at_missing[width] = {};
      if (missing_.empty()) {
        rounded_products<width, false>(x_ + first, group, products);
      } else {
        rounded_products<width, true>(x_ + first, group, products);
        for_each_missing(first, group[0]->rows, [&](Index i) {
          for (int k = 0; k < width; ++k) at_missing[k] += group[k]->rounded[i];
        });
      }
      for (int k = 0; k < width; ++k) {
        const double cross = (products[k] + fill_ * at_missing[k]) * group[k]->unit;
        sums[2 * (offset + k)] += cross - mean_ * group[k]->rounded_total;
        sums[2 * (offset + k) + 1] += group[k]->rounded_total;
      }
    });
  }

  const std::int8_t* x_;
  double fill_;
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
