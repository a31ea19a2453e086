#include "fit/scan/rounded_column.hpp"

#include <algorithm>
#include <cmath>

#include "simd/integers.hpp"
#include "simd/pack.hpp"

namespace distboost {
namespace {

using simd::kShorts;

constexpr int kCallsPerWord = 8;
static_assert(kRoundedRows == kCallsPerWord * kShorts);

// A tile's products then add up within an int32 in each lane.
constexpr int kLargestRounded = 1023;
static_assert(1LL * kLargestRounded * kRoundedLimit * (kTileRows / simd::kInts) <= INT32_MAX);

}  // namespace

RoundedColumn::RoundedColumn(const ColumnDesign& column, const Weights& weights, double mean,
                             double squares)
    : mean_(mean), fill_(column.fill().value_or(0)) {
  holds_calls_ = column.integers() && pack_calls(column, weights.rows);
  if (!holds_calls_) error_ = round_values(column, weights) / std::sqrt(squares);
}

// Exact, with a missing call as zero. False unless all other values are 0, 1, 2 or 3.
// Word i of a group holds rows i, i + 16, ..., so each shift of 16 words gives 16 rows in order.
bool RoundedColumn::pack_calls(const ColumnDesign& column, Index rows) {
  words_.resize(padded_rows(rows) / kCallsPerWord);
  const std::int8_t* values = column.integers();
  const std::int8_t absent = column.fill() ? kMissingCall : 0;
  for (Index first = 0; first < rows; first += kRoundedRows) {
    std::uint8_t calls[kRoundedRows] = {}, seen = 0;
    std::copy_n(values + first, std::min(kRoundedRows, rows - first), calls);
    for (std::uint8_t& call : calls) {
      call = call == static_cast<std::uint8_t>(absent) ? 0 : call;
      seen |= call;
    }
    if (seen > 3) return false;
    std::uint16_t words[kShorts] = {};
    for (int plane = 0; plane < kCallsPerWord; ++plane) {
      for (int i = 0; i < kShorts; ++i) words[i] |= calls[plane * kShorts + i] << 2 * plane;
    }
    std::copy_n(words, kShorts, words_.data() + first / kCallsPerWord);
  }
  for (Index i = 0; absent && i < rows; ++i) {
    if (values[i] == kMissingCall) missing_.push_back(static_cast<std::int32_t>(i));
  }
  return true;
}

// Rounds the centred column, with rows of weight zero as zero. Returns the error's weighted length.
double RoundedColumn::round_values(const ColumnDesign& column, const Weights& weights) {
  words_.resize(padded_rows(weights.rows));
  std::vector<double> values(weights.rows, -mean_);
  const double slope = 1;
  column.apply(&slope, 0, weights.rows, values.data());
  const auto counted = [&](Index i) { return weights.values[i] > 0 ? values[i] : 0; };
  double largest = 1e-300, squares = 0;
  for (Index i = 0; i < weights.rows; ++i) largest = std::max(largest, std::abs(counted(i)));
  unit_ = largest / kLargestRounded;
  for (Index i = 0; i < weights.rows; ++i) {
    const double whole = simd::nearest_whole(counted(i) / unit_),
                 error = whole * unit_ - counted(i);
    words_[i] = static_cast<std::int16_t>(whole);
    squares += weights.values[i] * error * error;
  }
  return std::sqrt(squares);
}

void RoundedColumn::scan(const RoundedTile* const* tiles, int count, double* sums,
                         Index stride) const {
  in_groups(count, [&](int offset, auto width) {
    if (holds_calls_) {
      multiply<kCallsPerWord, width>(tiles + offset, sums + offset * stride, stride);
    } else {
      multiply<1, width>(tiles + offset, sums + offset * stride, stride);
    }
  });
  for (int k = 0; k < count; ++k) sums[k * stride + 1] += tiles[k]->total;
  if (!holds_calls_) return;
  // The copy of calls is neither filled nor centred.
  const Index first = tiles[0]->first;
  const auto begin = std::lower_bound(missing_.begin(), missing_.end(), first);
  for (int k = 0; k < count; ++k) {
    const RoundedTile& tile = *tiles[k];
    std::int32_t at_missing = 0;
    for (auto row = begin; row != missing_.end() && *row < first + tile.rows; ++row) {
      at_missing += tile.values[*row - first];
    }
    sums[k * stride] += fill_ * at_missing * tile.unit - mean_ * tile.total;
  }
}

template <int kRowsPerWord, int kWidth>
void RoundedColumn::multiply(const RoundedTile* const* tiles, double* sums, Index stride) const {
  const Index first = tiles[0]->first, rows = padded_rows(tiles[0]->rows);
  const std::int16_t* words = words_.data() + first / kRowsPerWord;
  // Other columns come before this one's next tile, which is too short for the processor to
  // foresee.
  if (kRowsPerWord > 1 && (first + 2 * kTileRows) / kRowsPerWord <= Index(words_.size())) {
    simd::prefetch(words + kTileRows / kRowsPerWord, sizeof *words * kTileRows / kRowsPerWord);
  }
  const std::int16_t* scores[kWidth];
  simd::Ints totals[kWidth];
  for (int k = 0; k < kWidth; ++k) scores[k] = tiles[k]->values;
  for (Index row = 0; row < rows; row += kRowsPerWord * kShorts, words += kShorts) {
    const simd::Shorts packed = simd::load(words);
    for (int plane = 0; plane < kRowsPerWord; ++plane) {
      const simd::Shorts x = kRowsPerWord == 1 ? packed : two_bits(packed, 2 * plane);
      for (int k = 0; k < kWidth; ++k) {
        add_products(totals[k], x, simd::load(scores[k] + row + plane * kShorts));
      }
    }
  }
  for (int k = 0; k < kWidth; ++k) sums[k * stride] += sum(totals[k]) * unit_ * tiles[k]->unit;
}

}  // namespace distboost
