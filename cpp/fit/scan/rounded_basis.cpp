#include "fit/scan/rounded_basis.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "math/floats.hpp"
#include "simd/integers.hpp"
#include "simd/sums.hpp"

namespace distboost {
namespace {

constexpr int kLargestValue = INT16_MAX;
static_assert(kInterleaved == simd::kInts && kTileRows * kInterleaved <= UINT16_MAX);

double largest_size(const double* values, Index count) {
  simd::Pack largest = 1e-300;
  simd::for_each_pack(count, [&](auto at) { largest = max(largest, abs(at.load(values))); });
  return largest_lane(largest);
}

double largest_value(const SparseRows& design, const Weights& weights) {
  const ConstView rows{design.values, design.runs * design.width, weights.rows,
                       design.runs * design.width};
  double largest = 1e-300;
  for (Index i = 0; i < weights.rows; ++i) {
    if (weights.values[i] > 0) largest = std::max(largest, largest_size(rows.col(i), rows.rows));
  }
  return largest;
}

}  // namespace

bool RoundedBasis::suits(const BasisDesign& basis, Index rows) {
  const Index tile_runs = std::min(rows, kTileRows) * basis.all_rows().runs;
  return basis.all_rows().width == kWidth &&
         basis.columns() <= std::min(kMostColumns, tile_runs / 4);
}

RoundedBasis::RoundedBasis(const BasisDesign& basis, const Weights& weights, ConstView root)
    : columns_(basis.columns()),
      unit_(largest_value(basis.all_rows(), weights) / kLargestValue),
      root_unit_(largest_size(root.data, root.rows * root.cols)),
      root_(root.rows * root.cols) {
  for (std::size_t i = 0; i < root_.size(); ++i) root_[i] = root.data[i] / root_unit_;
  static_assert(1LL * kLargestValue * kRoundedLimit * kRuns <= INT32_MAX);
  const SparseRows& design = basis.all_rows();
  std::vector<double> column_weights(columns_);
  for (Index first = 0; first < weights.rows; first += kTileRows) {
    if (weights.rows > kTileRows) tile_bundles_.push_back(bundles_.size());
    add_tile(design, weights, first, column_weights);
  }
  if (weights.rows > kTileRows) tile_bundles_.push_back(bundles_.size());
  bundles_.shrink_to_fit();

  // A value is off by its own rounding, and by that of each float operation that it goes through.
  const double operations = kTileRows * design.runs / kRuns + 2 * columns_ + 16;
  const double value_error = unit_ / 2 * (1 + kLargestValue * operations * FLT_EPSILON);
  // The Frobenius norm of the errors' effect, by Cauchy and Schwarz over the values of a row.
  double squares = 0;
  for (Index c = 0; c < columns_; ++c)
    squares += column_weights[c] * dot(root.col(c), root.col(c), root.rows);
  error_ = value_error * std::sqrt(design.runs * kWidth * squares);
}

// A counting sort, with each column's runs filled up to whole bundles.
void RoundedBasis::add_tile(const SparseRows& design, const Weights& weights, Index first,
                            std::vector<double>& column_weights) {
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
  const double per_unit = 1 / unit_;
  for_each_run([&](Index i, Index run) {
    const Index start = design.starts[run], slot = next[start]++, place = slot % kRuns;
    Bundle& bundle = bundles_[slot / kRuns];
    bundle.places[place] = static_cast<std::uint16_t>((i - first) * kInterleaved);
    for (int c = 0; c < kWidth; ++c) {
      const double whole = simd::nearest_whole(design.values[run * kWidth + c] * per_unit);
      bundle.values[place / 2][c][place % 2] = static_cast<std::int16_t>(whole);
      column_weights[start + c] += weights.values[i];
    }
  });
}

void RoundedBasis::scan(const RoundedTile* const* tiles, int count, double* sums,
                        Index stride) const {
  alignas(32) float products[kMostColumns * kInterleaved];
  for (int k = 0; k < count; ++k, sums += stride) {
    const RoundedTile& tile = *tiles[k];
    if (k == 0 || tile.interleaved != tiles[k - 1]->interleaved) {
      multiply(tile.first / kTileRows, tile.interleaved, products);
    }
    const double unit = unit_ * tile.unit;
    for (Index c = 0; c < columns_; ++c) sums[c] += unit * products[c * kInterleaved + tile.lane];
  }
}

double RoundedBasis::gain(const double* cross) const {
  const double unit = largest_size(cross, columns_), per_unit = 1 / unit;
  const Index rows = root_.size() / columns_;
  float scaled[kMostColumns], step[kMostColumns];
  for (Index c = 0; c < columns_; ++c) scaled[c] = cross[c] * per_unit;
  floats::combine({root_.data(), rows, columns_, rows}, scaled, step);
  const double root = std::sqrt(floats::dot(step, step, rows)) * (unit * root_unit_);
  return root * root;
}

void RoundedBasis::multiply(Index tile, const std::int16_t* scores, float* products) const {
  constexpr Index kAhead = 16;
  const Index first = tile_bundles_.empty() ? 0 : tile_bundles_[tile];
  const Index last = tile_bundles_.empty() ? bundles_.size() : tile_bundles_[tile + 1];
  simd::prefetch(bundles_.data() + first, std::min(kAhead, last - first) * sizeof(Bundle));
  std::fill_n(products, columns_ * kInterleaved, 0.0f);
  const Bundle* const end = bundles_.data() + last;
  const float* root = root_.data();
  const float* const root_end =
      root + (end == bundles_.data() + bundles_.size() ? root_.size() : 0);
  for (const Bundle* bundle = bundles_.data() + first; bundle < end; ++bundle) {
    // After the last tile comes the root.
    if (end - bundle > kAhead) {
      simd::prefetch(bundle + kAhead, sizeof(Bundle));
    } else if (root_end - root >= 3 * 16) {
      simd::prefetch(root, 3 * 64);
      root += 3 * 16;
    }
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
