// The standardised inputs of adaptive trees in single precision, and sums of products of columns.
#pragma once

#include <vector>

#include "base/aligned.hpp"
#include "simd/floats.hpp"

namespace distboost::adaptive {

// A value for each row, then zeros up to a whole block.
using Column = Aligned<float>;
// Where each of some columns has the rows of one block.
using Columns = std::vector<const float*>;

inline Column zero_column(Index rows) { return Column(block_count(rows) * kBlockRows); }

// The rows of the block at `first`, out of `rows`, rounded up to whole vectors.
inline Index padded_count(Index first, Index rows) {
  return block_count(std::min(kBlockRows, rows - first), simd::kFloatRun) * simd::kFloatRun;
}

// Input 0 is all ones. The rows are shuffled, so the first of them are a random sample.
class Inputs {
 public:
  // Takes the rows of `values` that `order` lists.
  Inputs(MatrixView<const float> values, const std::vector<Index>& order);

  Index rows() const { return rows_; }
  const float* at(Index first, Index input) const { return &columns_[input][first]; }
  double mean(Index input) const { return means_[input]; }
  double spread(Index input) const { return spreads_[input]; }

 private:
  Index rows_;
  std::vector<Column> columns_;
  std::vector<double> means_, spreads_;
};

// Adds A'B to `out`, which has a row for each column of A and no gaps.
void add_products(const Columns& a, const Columns& b, Index rows, double* out);
// Adds A'A, but only its upper triangle is whole.
void add_squares(const Columns& a, Index rows, double* out);

}  // namespace distboost::adaptive
