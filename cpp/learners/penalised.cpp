// A penalised learner on a basis whose rows are short runs of non-zeros, such as B-splines.
#include <algorithm>
#include <utility>

#include "learners/rounded_basis.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

using simd::Pack;

// `kWidth` is the length of a run if known at compile time, or else zero.
template <int kWidth>
class Penalised final : public Learner {
 public:
  Penalised(const PenalisedDesign& design, const Weights& weights)
      : Learner({design.columns, design.columns * (2 + kWidth), 0.15 * design.runs * design.width,
                 bool(design.constraint)}),
        design_(design),
        smoother_(gram(weights), design),
        rounded_(RoundedBasis::of(design, weights, smoother_)) {
    if (!rounded_) return;
    traits_.cost = 0.2 * design.runs;
    traits_.reads = ScoreForm::kInterleaved;
    traits_.error = rounded_->error();
  }

  // The sums are B'u, then room for its solution and for the buckets below.
  void accumulate(const ScoreTile& tile, double* cross) const override {
    const double* scores = tile.values;
    if constexpr (kWidth == 0) {
      for_each_run(tile.first, tile.rows, [=](Index i, Index start, const double* run) {
        for (Index c = 0; c < width(); ++c) cross[start + c] += run[c] * scores[i];
      });
    } else {
      // Runs are summed apart by their first column: overlapping vector stores would stall.
      double* const buckets = cross + 2 * design_.columns;
      for_each_run(tile.first, tile.rows, [=](Index i, Index start, const double* run) {
        for (Index c = 0; c < kWidth; c += simd::kLanes) {
          double* sum = buckets + start * kWidth + c;
          store(sum, fma(simd::load(run + c), scores[i], simd::load(sum)));
        }
      });
      for (Index start = 0; start + kWidth <= design_.columns; ++start) {
        for (Index c = 0; c < kWidth; ++c) {
          cross[start + c] += std::exchange(buckets[start * kWidth + c], 0);
        }
      }
    }
  }

  void scan(const ScoreTile* const* tiles, int count, double* sums) const override {
    if (!rounded_) return Learner::scan(tiles, count, sums);
    rounded_->accumulate(tiles, count, sums, traits_.sums);
  }

  double scanned_gain(double* sums) const override {
    return rounded_ ? rounded_->gain(sums) : fit(sums, nullptr);
  }

  double fit(double* sums, double* coefficients) const override {
    return smoother_.fit(sums, sums + design_.columns, coefficients);
  }

  void predict(const double* coefficients, Index first, Index rows, double* out) const override {
    std::fill_n(out, rows, 0.0);
    for_each_run(first, rows, [=](Index i, Index start, const double* run) {
      Pack total = 0.0;
      simd::for_each_pack(width(), [&](auto at) {
        total += at.valid(at.load(run) * at.load(coefficients + start));
      });
      out[i] += sum(total);
    });
  }

 private:
  Index width() const { return kWidth > 0 ? kWidth : design_.width; }

  template <class Visit>
  void for_each_run(Index first, Index rows, Visit visit) const {
    const Index runs = design_.runs, length = width();
    const std::int32_t* starts = design_.starts + first * runs;
    const double* values = design_.values + first * runs * length;
    if (runs == 1) {
      for (Index i = 0; i < rows; ++i) visit(i, starts[i], values + i * length);
      return;
    }
    for (Index i = 0; i < rows; ++i) {
      for (Index r = i * runs; r < (i + 1) * runs; ++r) visit(i, starts[r], values + r * length);
    }
  }

  Eigen::MatrixXd gram(const Weights& weights) const {
    Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(design_.columns, design_.columns);
    for_each_run(0, weights.rows, [&](Index i, Index start, const double* run) {
      if (weights.values[i] == 0) return;
      for_each_run(i, 1, [&](Index, Index other_start, const double* other) {
        for (Index a = 0; a < width(); ++a) {
          double* column = &gram(other_start, start + a);
          const double factor = weights.values[i] * run[a];
          for (Index b = 0; b < width(); ++b) column[b] += factor * other[b];
        }
      });
    });
    return gram;
  }

  PenalisedDesign design_;
  Smoother smoother_;
  std::optional<RoundedBasis> rounded_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(const PenalisedDesign& design, const Weights& weights) {
  if (design.width == 4) return std::make_unique<Penalised<4>>(design, weights);
  return std::make_unique<Penalised<0>>(design, weights);
}

}  // namespace distboost
