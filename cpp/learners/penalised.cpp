// A penalised learner on a basis whose rows are short runs of non-zeros, such as B-splines.
#include <algorithm>

#include "learners/smoother.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

using simd::Pack;

// `kWidth` is the length of a run if known at compile time, or else zero.
template <int kWidth>
class Penalised final : public Learner {
 public:
  Penalised(const PenalisedDesign& design, const Weights& weights)
      : design_(design), smoother_(gram(weights), design) {}

  Index coefficient_count() const override { return design_.columns; }
  // Runs are summed apart by their first column: overlapping vector stores would stall.
  // Room for the cross products and their solution follows.
  Index sum_count() const override { return design_.columns * (width() + 2); }
  double cost() const override { return 0.15 * design_.runs * width(); }
  bool is_constrained() const override { return bool(design_.constraint); }

  void accumulate(const ScoreTile* const* tiles, int count, Precision,
                  double* sums) const override {
    const Index stride = sum_count();
    in_groups(count, [&](int offset, auto vectors) {
      const double* scores[vectors];
      for (int k = 0; k < vectors; ++k) scores[k] = tiles[offset + k]->values;
      double* const group = sums + offset * stride;
      for_each_run(tiles[0]->first, tiles[0]->rows, [=](Index i, Index start, const double* run) {
        double* bucket = group + start * width();
        if constexpr (kWidth > 0) {
          for (Index c = 0; c < kWidth; c += simd::kLanes) {
            const Pack values = simd::load(run + c);
            for (int k = 0; k < vectors; ++k) {
              double* sum = bucket + k * stride + c;
              store(sum, fma(values, scores[k][i], simd::load(sum)));
            }
          }
        } else {
          for (int k = 0; k < vectors; ++k) {
            for (Index c = 0; c < width(); ++c) bucket[k * stride + c] += run[c] * scores[k][i];
          }
        }
      });
    });
  }

  double fit(double* sums, double* coefficients) const override {
    double* cross = sums + design_.columns * width();
    for (Index c = 0; c < width(); ++c) {
      for (Index start = 0; start + width() <= design_.columns; ++start) {
        cross[start + c] += sums[start * width() + c];
      }
    }
    return smoother_.fit(cross, cross + design_.columns, coefficients);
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
};

}  // namespace

std::unique_ptr<Learner> make_learner(const PenalisedDesign& design, const Weights& weights) {
  if (design.width == 4) return std::make_unique<Penalised<4>>(design, weights);
  return std::make_unique<Penalised<0>>(design, weights);
}

}  // namespace distboost
