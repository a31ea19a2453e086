#include "fit/joint/blend.hpp"

#include <cmath>

#include "fit/joint/row_information.hpp"

namespace distboost::joint {
namespace {

using simd::Pack;

// The observed information's share in a row's working one: the first that leaves it positive.
constexpr double kObservedShares[] = {0.5, 0.25, 0.1, 0};
// The least eigenvalue of the correlations between the predictors' scores.
constexpr double kNarrowRidge = 0.25;
// Its share in the diagonal of an averaged location.
constexpr double kAveragedShare = 0.95;

// For packed matrices, one in each lane. It overwrites them.
simd::Mask is_positive(Pack* a, int size) {
  simd::Mask positive = Pack(0.0) == 0.0;
  for (int j = 0; j < size; ++j) {
    const Pack pivot = a[packed(j, j)];
    positive = positive & (pivot > 0.0) & (pivot < 1e300);
    for (int i = size - 1; i > j; --i) {
      const Pack factor = a[packed(i, j)] / pivot;
      for (int l = j + 1; l <= i; ++l) a[packed(i, l)] -= factor * a[packed(l, j)];
    }
  }
  return positive;
}

}  // namespace

Blend::Blend(const FitState& state, std::vector<int> free, ParameterSet averaged)
    : state_(state),
      free_(std::move(free)),
      count_(free_.size()),
      entries_(packed_size(count_)),
      averaged_(averaged) {}

template <class At>
void Blend::load(At at, const RowRange& block, ConstView matrices, Pack* roots, Pack* observed,
                 Pack* products) const {
  for (int k = 0, entry = 0; k < count_; ++k) {
    roots[k] = sqrt(finite_or_zero(at.load(state_.curvature().col(free_[k]) + block.first)));
    for (int l = 0; l <= k; ++l, ++entry) {
      const double* column = matrices.col(packed(free_[k], free_[l]));
      observed[entry] = finite_or_zero(at.load(column));
      products[entry] = roots[k] * roots[l];
    }
  }
}

void Blend::add(const RowRange& block, ConstView observed, double* sums) const {
  const Index size = this->sums();
  Aligned<Pack> room(2 * size + count_, Pack(0.0));
  Pack *terms = room.data(), *partial = terms + size, *roots = partial + size;
  simd::for_each_pack(block.count, [&](auto at) {
    const Pack weight = at.valid(at.load(state_.weights().values + block.first));
    load(at, block, observed, roots, terms, terms + entries_);
    for (int k = 0; k < count_; ++k) terms[2 * entries_ + k] = max(terms[packed(k, k)], 0.0);
    for (int entry = 0; entry < size; ++entry) partial[entry] += weight * terms[entry];
  });
  for (int entry = 0; entry < size; ++entry) sums[entry] = sum(partial[entry]);
}

void Blend::estimate(const double* sums) {
  ratios_.resize(count_, count_);
  net_shares_.resize(count_);
  for (int k = 0; k < count_; ++k) {
    const double net = sums[packed(k, k)] / sums[2 * entries_ + k];
    net_shares_[k] = net > 0.25 ? net : 0.25;
    for (int l = 0; l < count_; ++l) {
      const double ratio = sums[packed(k, l)] / sums[entries_ + packed(k, l)];
      ratios_(k, l) = std::isfinite(ratio) ? std::clamp(ratio, k == l ? 0.25 : -4, 4.0) : k == l;
    }
  }
  const auto [values, vectors] = dense::spectrum(ratios_);
  dense::Vector sizes(count_);
  for (int k = 0; k < count_; ++k) sizes[k] = std::max(std::abs(values[k]), 1e-4);
  ratios_ = dense::outer_product(dense::col_scaled(vectors, sizes), vectors);

  // Along a narrow ridge, what is added to the diagonal alone would outweigh all the curvature.
  const dense::Vector scales = dense::inverse_sqrt(ratios_.diagonal());
  correlations_ = dense::col_scaled(dense::row_scaled(scales, ratios_), scales);
  is_narrow_ = count_ > 1 && dense::spectrum(correlations_).values[count_ - 1] < kNarrowRidge;
}

void Blend::mix(const RowRange& block, View matrices) const {
  Aligned<Pack> room(4 * entries_ + count_, Pack(0.0));
  Pack *observed = room.data(), *expected = observed + entries_, *mixed = expected + entries_;
  Pack *excess = mixed + entries_, *roots = excess + entries_;
  simd::for_each_pack(block.count, [&](auto at) {
    load(at, block, matrices, roots, observed, expected);
    for (int k = 0, entry = 0; k < count_; ++k) {
      for (int l = 0; l <= k; ++l) expected[entry++] *= ratios_(k, l);
    }
    // A squared score can be far too small, so the diagonal keeps what the observed one adds.
    for (int k = 0; k < count_; ++k) {
      excess[packed(k, k)] = max(observed[packed(k, k)] - expected[packed(k, k)], 0.0);
      for (int l = 0; l < k && is_narrow_; ++l) {
        const Pack both = excess[packed(k, k)] * excess[packed(l, l)];
        excess[packed(k, l)] = correlations_(k, l) * sqrt(both);
      }
    }
    const auto mixed_at = [&](int entry, Pack share) {
      return fma(share, observed[entry] - expected[entry], expected[entry]) +
             (kObservedShares[0] - share) * excess[entry];
    };
    Pack share = kObservedShares[0];
    for (const double* next = kObservedShares + 1; next != std::end(kObservedShares); ++next) {
      for (int entry = 0; entry < entries_; ++entry) mixed[entry] = mixed_at(entry, share);
      const simd::Mask positive = is_positive(mixed, count_);
      if (all(positive)) break;
      share = select(positive, share, *next);
    }
    // The variances that a location is averaged over must follow from its own curvature, or they
    // would push a scale. Rescaling its row and column keeps the matrix positive.
    for (int k = 0, entry = 0; k < count_; ++k) {
      roots[k] = 1.0;
      if (averaged_[free_[k]]) {
        const Pack own = net_shares_[k] * max(observed[packed(k, k)], 0.0);
        const Pack ratio = own / mixed_at(packed(k, k), share);
        roots[k] = sqrt(1 - kAveragedShare + kAveragedShare * finite_or_zero(ratio));
      }
      for (int l = 0; l <= k; ++l) {
        const Pack value = mixed_at(entry++, share) * (roots[k] * roots[l]);
        at.store(matrices.col(packed(free_[k], free_[l])), value);
      }
    }
  });
}

}  // namespace distboost::joint
