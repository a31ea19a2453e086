#include "learners/rounded_column.hpp"

#include <algorithm>
#include <cmath>

#include "math/integers.hpp"
#include "math/simd.hpp"

namespace distboost {
namespace {

using simd::kShorts;

constexpr int kCallsPerWord = 8;
static_assert(kRoundedRows == kCallsPerWord * kShorts);

// A tile's products then add up within an int32 in each lane.
constexpr int kLargestValue = 1023;
static_assert(1LL * kLargestValue * kRoundedLimit * (kTileRows / simd::kInts) <= INT32_MAX);

}  // namespace

RoundedColumn::RoundedColumn(Index rows, int rows_per_word)
    : rows_per_word_(rows_per_word), words_(padded_rows(rows) / rows_per_word) {}

// Word i of a group holds rows i, i + 16, ..., so each shift of 16 words gives 16 rows in order.
std::optional<RoundedColumn> RoundedColumn::of_calls(const SmallIntegerDesign& design, Index rows) {
  RoundedColumn column(rows, kCallsPerWord);
  const std::int8_t absent = design.fill ? kMissingCall : 0;
  for (Index first = 0; first < rows; first += kRoundedRows) {
    std::uint8_t calls[kRoundedRows] = {}, seen = 0;
    std::copy_n(design.values + first, std::min(kRoundedRows, rows - first), calls);
    for (std::uint8_t& call : calls) {
      call = call == static_cast<std::uint8_t>(absent) ? 0 : call;
      seen |= call;
    }
    if (seen > 3) return std::nullopt;
    std::uint16_t words[kShorts] = {};
    for (int plane = 0; plane < kCallsPerWord; ++plane) {
      for (int i = 0; i < kShorts; ++i) words[i] |= calls[plane * kShorts + i] << 2 * plane;
    }
    std::copy_n(words, kShorts, column.words_.data() + first / kCallsPerWord);
  }
  return column;
}

RoundedColumn::RoundedColumn(const std::vector<double>& values, const Weights& weights)
    : RoundedColumn(weights.rows, 1) {
  const auto counted = [&](Index i) { return weights.values[i] > 0 ? values[i] : 0; };
  double largest = 1e-300, squares = 0;
  for (Index i = 0; i < weights.rows; ++i) largest = std::max(largest, std::abs(counted(i)));
  unit_ = largest / kLargestValue;
  for (Index i = 0; i < weights.rows; ++i) {
    const double whole = simd::nearest_whole(counted(i) / unit_), slip = whole * unit_ - counted(i);
    words_[i] = static_cast<std::int16_t>(whole);
    squares += weights.values[i] * slip * slip;
  }
  error_ = std::sqrt(squares);
}

void RoundedColumn::accumulate(const ScoreTile* const* tiles, int count, double* sums,
                               Index stride) const {
  in_groups(count, [&](int offset, auto width) {
    if (rows_per_word_ == 1) {
      multiply<1, width>(tiles + offset, sums + offset * stride, stride);
    } else {
      multiply<kCallsPerWord, width>(tiles + offset, sums + offset * stride, stride);
    }
  });
}

template <int kRowsPerWord, int kWidth>
void RoundedColumn::multiply(const ScoreTile* const* tiles, double* sums, Index stride) const {
  const Index first = tiles[0]->first, rows = padded_rows(tiles[0]->rows);
  const std::int16_t* words = words_.data() + first / kRowsPerWord;
  // Other columns come before this one's next tile, which is too short for the processor to
  // foresee.
  if (kRowsPerWord > 1 && (first + 2 * kTileRows) / kRowsPerWord <= Index(words_.size())) {
    simd::prefetch(words + kTileRows / kRowsPerWord, sizeof *words * kTileRows / kRowsPerWord);
  }
  const std::int16_t* scores[kWidth];
  simd::Ints totals[kWidth];
  for (int k = 0; k < kWidth; ++k) scores[k] = tiles[k]->rounded;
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
