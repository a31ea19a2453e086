// The second seam of the core: a base-learner turns a score vector into its best step.
#pragma once

#include <cstdint>
#include <type_traits>

#include "math/view.hpp"

namespace distboost {

// Scores reach learners in tiles, which stay in the first-level cache while many learners read.
inline constexpr Index kTileRows = 2048;

// The largest rounded score. A tile's products with int8 values then add up within an int32.
inline constexpr int kRoundedLimit = 8191;

// One parameter's scores on one tile of rows, each times its weight.
struct ScoreTile {
  Index first;
  Index rows;
  const double* values;
  double total;
  // The same as multiples of `unit`, for a scan that may be slightly off.
  const std::int16_t* rounded;
  double unit;
  double rounded_total;
};

enum class Precision { kExact, kRounded };

// A design bound to one weight vector. It changes nothing once made, so threads share it.
//
// Its gain is how much its fit lowers the weighted sum of squares of the scores. Unless it is
// constrained, the root of the gain is a seminorm of the scores and at most their weighted length.
// That is what lets the selector skip a learner without ever missing the best.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual Index coefficient_count() const = 0;
  // How many sums stand for one score vector.
  virtual Index sum_count() const = 0;
  // Roughly, the nanoseconds per row and score vector.
  virtual double cost() const = 0;
  virtual bool is_constrained() const { return false; }
  virtual bool reads_rounded() const { return false; }

  // Adds one tile of each of `count` score vectors to their sums, which lie one after another.
  virtual void accumulate(const ScoreTile* const* tiles, int count, Precision precision,
                          double* sums) const = 0;

  // Returns the gain, and writes the coefficients unless they are null. Overwrites `sums`.
  virtual double fit(double* sums, double* coefficients) const = 0;

  virtual void predict(const double* coefficients, Index first, Index rows, double* out) const = 0;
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
