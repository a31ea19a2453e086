// Cubic B-splines of one number, worked out whenever they are read. On many rows that is faster
// than reading their values from memory, and takes a third of the room.
#pragma once

#include <map>
#include <vector>

#include "base/aligned.hpp"
#include "designs/design.hpp"

namespace distboost {

class CubicDesign final : public Design {
 public:
  // `starts` and the `count` knots are as in `evaluate_splines`.
  CubicDesign(const double* x, const std::int32_t* starts, const double* knots, Index count);

  SparseRows sparse_rows(Index first, Index rows, RowBuffer& buffer) const override {
    return evaluate(first, rows, buffer.values);
  }
  void apply(const double* coefficients, Index first, Index rows, double* out) const override;
  void cross(const double* u, Index first, Index rows, double* sums) const override;

  // Of any number of rows.
  SparseRows evaluate(Index first, Index rows, double* values) const;

 private:
  Index spans() const { return static_cast<Index>(origins_.size()); }

  const double* x_;
  const std::int32_t* starts_;
  std::vector<double> origins_;  // The left knot of each span.
  Aligned<double> polynomials_;  // By span, by power of the distance from that knot, and by spline.
};

// Some rows of several designs, for products in which each is read many times.
class DesignChunks {
 public:
  // What stands for the design in the rows that were last `read`.
  const Design* add(const Design* design);
  void read(Index first, Index rows);

 private:
  struct Chunk final : Design {
    using Design::Design;
    SparseRows sparse_rows(Index row, Index rows, RowBuffer&) const override {
      return rows == 0 ? all : all.from_row(row - first);
    }
    Aligned<double> values;
    SparseRows all{nullptr, nullptr, 1, kCubicWidth};
    Index first = 0;
  };

  std::map<const CubicDesign*, Chunk> chunks_;
};

}  // namespace distboost
