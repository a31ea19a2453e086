// The second seam of the core: a term's matrix X, as algebra alone. A design only points to the
// caller's arrays and knows no weights, centring or penalty, so folds, fits and threads share it.
#pragma once

#include <cstdint>

#include "base/view.hpp"

namespace distboost {

// The width of a cubic B-spline, which has faster loops.
inline constexpr int kCubicWidth = 4;

// Rows as runs of `width` neighbouring columns. Run r of row i begins in column starts[i * runs +
// r] and its values at (i * runs + r) * width. Runs that overlap add up.
struct SparseRows {
  const std::int32_t* starts;
  const double* values;
  Index runs;
  Index width;

  // Calls `visit(i, start, values)` for each run of the first `rows` rows. `kWidth` is the width
  // if known at compile time, or else zero.
  template <int kWidth = 0, class Visit>
  void for_each_run(Index rows, Visit visit) const {
    const auto [start, value, count, length] =
        SparseRows{starts, values, runs, kWidth ? kWidth : width};
    if (count == 1) {
      for (Index i = 0; i < rows; ++i) visit(i, start[i], value + i * length);
      return;
    }
    for (Index i = 0; i < rows; ++i) {
      for (Index r = i * count; r < (i + 1) * count; ++r) visit(i, start[r], value + r * length);
    }
  }

  SparseRows from_row(Index i) const {
    return {starts + i * runs, values + i * runs * width, runs, width};
  }
};

// Room for the rows of a design that is stored in another form.
struct RowBuffer {
  std::int32_t starts[kBlockRows];
  double values[kBlockRows * kCubicWidth];
};

// Each call is about `rows` rows from `first`, and element 0 of `out` or `u` is row `first`.
class Design {
 public:
  explicit Design(Index columns) : columns_(columns) {}
  virtual ~Design() = default;

  Index columns() const { return columns_; }

  // Takes at most kBlockRows rows. The result may point into `buffer`. All else follows from it.
  virtual SparseRows sparse_rows(Index first, Index rows, RowBuffer& buffer) const = 0;

  // Adds X b to `out`.
  virtual void apply(const double* coefficients, Index first, Index rows, double* out) const;

  // Adds X'u to `sums`.
  virtual void cross(const double* u, Index first, Index rows, double* sums) const;

 private:
  Index columns_;
};

// Adds A'WB to `out`. w[0] is the weight of row `first`.
void gram(const Design& a, const Design& b, const double* w, Index first, Index rows, View out);

// Adds `times` * a'Vb to `out` for each row a of A and the same row b of B.
void add_row_forms(const Design& a, const Design& b, ConstView v, double times, Index first,
                   Index rows, double* out);

}  // namespace distboost
