// The second seam of the core: a base-learner turns a score vector into its best step.
#pragma once

#include <cstdint>
#include <type_traits>

#include "math/view.hpp"

namespace distboost {

// Scores reach learners in tiles, which stay in the first-level cache while many learners read.
inline constexpr Index kTileRows = 2048;

// The largest rounded score. It leaves room in an int32 for sums of products.
inline constexpr int kRoundedLimit = 8191;

// Rounded scores are followed by zeros up to a multiple of this many rows.
inline constexpr Index kRoundedRows = 128;

// How many parameters' rounded scores lie side by side in a row.
inline constexpr int kInterleaved = 8;

inline Index padded_rows(Index rows) {
  return (rows + kRoundedRows - 1) / kRoundedRows * kRoundedRows;
}

// One parameter's scores on one tile of rows, each times its weight.
struct ScoreTile {
  Index first;
  Index rows;
  const double* values;
  double total = 0;
  // The same as multiples of `unit`, for a scan that may be slightly off.
  double unit = 0;
  double rounded_total = 0;
  std::int16_t* rounded = nullptr;
  std::int16_t* interleaved = nullptr;  // Row i is at i * kInterleaved + lane.
  int lane = 0;
};

// Which form of the scores a learner scans.
enum class ScoreForm { kExact, kRounded, kInterleaved };

struct LearnerTraits {
  Index coefficients;
  Index sums;   // How many stand for one score vector.
  double cost;  // Roughly, the nanoseconds to scan one row of one score vector.
  bool constrained = false;
  ScoreForm reads = ScoreForm::kExact;
  // The most that its own rounding shifts the root of the gain, for scores of length one.
  double error = 0;
};

// A design bound to one weight vector. It changes nothing once made, so threads share it.
//
// Its gain is how much its fit lowers the weighted sum of squares of the scores. Unless it is
// constrained, the root of the gain is a seminorm of the scores and at most their weighted length.
// That is what lets the selector skip a learner without ever missing the best.
class Learner {
 public:
  explicit Learner(const LearnerTraits& traits) : traits_(traits) {}
  virtual ~Learner() = default;

  const LearnerTraits& traits() const { return traits_; }

  // Adds one tile of scores to their sums.
  virtual void accumulate(const ScoreTile& tile, double* sums) const = 0;

  // Returns the gain, and writes the coefficients unless they are null. Overwrites `sums`.
  virtual double fit(double* sums, double* coefficients) const = 0;

  virtual void predict(const double* coefficients, Index first, Index rows, double* out) const = 0;

  // The same for a scan, which wants only gains and may be as far off as the traits say. It takes
  // one tile of each of `count` score vectors, whose sums lie one after another.
  virtual void scan(const ScoreTile* const* tiles, int count, double* sums) const {
    for (int k = 0; k < count; ++k) accumulate(*tiles[k], sums + k * traits_.sums);
  }
  virtual double scanned_gain(double* sums) const { return fit(sums, nullptr); }

 protected:
  LearnerTraits traits_;
};

// Calls `kernel(offset, width)` on groups of score vectors, with the width as a compile-time
// constant, so that one pass over a design serves as many vectors as the registers hold.
template <int kWidth = 5, class Kernel>
void in_groups(int count, const Kernel& kernel, int offset = 0) {
  for (; offset + kWidth <= count; offset += kWidth) {
    kernel(offset, std::integral_constant<int, kWidth>{});
  }
  if constexpr (kWidth > 1) in_groups<kWidth - 1>(count, kernel, offset);
}

}  // namespace distboost
