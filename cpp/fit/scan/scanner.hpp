// A learner's sums from small whole numbers. They only bound its gain, but come several times
// faster.
#pragma once

#include <cstdint>

#include "base/view.hpp"

namespace distboost {

// Scores reach learners in tiles, which stay in the first-level cache while many learners read.
inline constexpr Index kTileRows = 2048;

// The largest rounded score. It leaves room in an int32 for sums of products.
inline constexpr int kRoundedLimit = 8191;

// Rounded scores are followed by zeros up to a multiple of this many rows.
inline constexpr Index kRoundedRows = 128;

// How many parameters' rounded scores lie side by side in a row.
inline constexpr int kInterleaved = 8;

inline Index padded_rows(Index rows) { return block_count(rows, kRoundedRows) * kRoundedRows; }

// One parameter's weighted scores on one tile of rows, as multiples of `unit`.
struct RoundedTile {
  Index first;
  Index rows;
  std::int16_t* values;
  std::int16_t* interleaved;  // Row i is at i * kInterleaved + lane. Null if no scanner reads it.
  int lane;
  double unit = 0;
  double total = 0;
};

class Scanner {
 public:
  virtual ~Scanner() = default;

  // As Learner::accumulate, with each score vector's sums `stride` after the last one's.
  virtual void scan(const RoundedTile* const* tiles, int count, double* sums,
                    Index stride) const = 0;

  // True if all score vectors cost no more than one, for which it reads them interleaved.
  virtual bool scans_all_at_once() const { return false; }

  // The most that its own rounding shifts the root of the gain, for scores of length one.
  double error() const { return error_; }

 protected:
  double error_ = 0;
};

}  // namespace distboost
