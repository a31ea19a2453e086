#include "learners/rounded_basis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/integers.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

constexpr int kLargestValue = INT16_MAX;
static_assert(kInterleaved == simd::kInts && kTileRows * kInterleaved <= UINT16_MAX);

}  // namespace

std::optional<RoundedBasis> RoundedBasis::of(const PenalisedDesign& design,
                                             const Weights& weights) {
  const Index tile_runs = std::min(weights.rows, kTileRows) * design.runs;
  if (design.width != kWidth || design.columns > std::min(kMostColumns, tile_runs / 4)) return {};
  const Index row_length = design.runs * kWidth;
  double largest = 1e-300;
  for (Index i = 0; i < weights.rows; ++i) {
    if (weights.values[i] == 0) continue;
    const double* row = design.values + i * row_length;
    for (Index c = 0; c < row_length; ++c) largest = std::max(largest, std::abs(row[c]));
  }
  return RoundedBasis(design, weights, largest);
}

RoundedBasis::RoundedBasis(const PenalisedDesign& design, const Weights& weights, double largest)
    : columns_(design.columns), unit_(largest / kLargestValue), squared_errors_(design.columns) {
  static_assert(1LL * kLargestValue * kRoundedLimit * kRuns <= INT32_MAX);
  for (Index first = 0; first < weights.rows; first += kTileRows) add_tile(design, weights, first);
  bundles_.shrink_to_fit();

  // A value is off by its own rounding, and by that of the floats in which its column is summed.
  const double additions = kTileRows * design.runs / kRuns + kWidth + 1;
  const double slip = unit_ / 2 + largest * additions * std::numeric_limits<float>::epsilon() / 2;
  // So far each column holds the weight of its rows. Cauchy and Schwarz separate a row's columns.
  for (double& error : squared_errors_) error *= slip * slip * design.runs * kWidth;
}

// A counting sort, with each column's runs filled up to whole bundles.
void RoundedBasis::add_tile(const PenalisedDesign& design, const Weights& weights, Index first) {
  const auto for_each_run = [&](auto visit) {
    for (Index i = first; i < std::min(first + kTileRows, weights.rows); ++i) {
      if (weights.values[i] == 0) continue;
      for (Index run = i * design.runs; run < (i + 1) * design.runs; ++run) visit(i, run);
    }
  };
  std::vector<Index> next(columns_);
  for_each_run([&](Index, Index run) { ++next[design.starts[run]]; });
  for (Index start = 0; start < columns_; ++start) {
    const Index bundles = (next[start] + kRuns - 1) / kRuns;
    next[start] = bundles_.size() * kRuns;
    bundles_.insert(bundles_.end(), bundles, {{}, {}, static_cast<std::int32_t>(start)});
  }
  tile_bundles_.push_back(bundles_.size());
  const double per_unit = 1 / unit_;
  for_each_run([&](Index i, Index run) {
    const Index start = design.starts[run], slot = next[start]++, place = slot % kRuns;
    Bundle& bundle = bundles_[slot / kRuns];
    bundle.places[place] = static_cast<std::uint16_t>((i - first) * kInterleaved);
    for (int c = 0; c < kWidth; ++c) {
      const double whole = simd::nearest_whole(design.values[run * kWidth + c] * per_unit);
      bundle.values[place / 2][c][place % 2] = static_cast<std::int16_t>(whole);
      squared_errors_[start + c] += weights.values[i];
    }
  });
}

void RoundedBasis::accumulate(const ScoreTile* const* tiles, int count, double* sums,
                              Index stride) const {
  alignas(32) float products[kMostColumns * kInterleaved];
  for (int k = 0; k < count; ++k, sums += stride) {
    const ScoreTile& tile = *tiles[k];
    if (k == 0 || tile.interleaved != tiles[k - 1]->interleaved) {
      multiply(tile.first / kTileRows, tile.interleaved, products);
    }
    const double unit = unit_ * tile.unit;
    for (Index c = 0; c < columns_; ++c) sums[c] += unit * products[c * kInterleaved + tile.lane];
  }
}

void RoundedBasis::multiply(Index tile, const std::int16_t* scores, float* products) const {
  constexpr int kAhead = 12;
  std::fill_n(products, columns_ * kInterleaved, 0.0f);
  const Bundle* const end = bundles_.data() + tile_bundles_[tile + 1];
  for (const Bundle* bundle = bundles_.data() + tile_bundles_[tile]; bundle < end; ++bundle) {
    if (end - bundle > kAhead) simd::prefetch(bundle + kAhead, sizeof(Bundle));
    simd::Ints totals[kWidth];
    for (int pair = 0; pair < kRuns / 2; ++pair) {
      const simd::Shorts both = simd::interleave(scores + bundle->places[2 * pair],
                                                 scores + bundle->places[2 * pair + 1]);
      for (int c = 0; c < kWidth; ++c) {
        add_products(totals[c], both, simd::repeat_pair(bundle->values[pair][c]));
      }
    }
    float* const run = products + bundle->start * kInterleaved;
    for (int c = 0; c < kWidth; ++c) add_to(run + c * kInterleaved, totals[c]);
  }
}

}  // namespace distboost
