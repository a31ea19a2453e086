// A copy of one column as small whole numbers. A scan of many columns waits for memory, and this
// has a quarter of the bytes: 16 bits a row for doubles, and two for genotype calls.
#pragma once

#include <optional>
#include <vector>

#include "learners/designs.hpp"
#include "math/aligned.hpp"

namespace distboost {

class RoundedColumn {
 public:
  // Exact, with a missing call as zero. Nothing unless all other values are 0, 1, 2 or 3.
  static std::optional<RoundedColumn> of_calls(const SmallIntegerDesign& design, Index rows);

  // Rows of weight zero become zero.
  RoundedColumn(const std::vector<double>& values, const Weights& weights);

  // The weighted length of the difference from the real column.
  double error() const { return error_; }

  // Adds the product with each tile's rounded scores to every `stride`-th sum.
  void accumulate(const ScoreTile* const* tiles, int count, double* sums, Index stride) const;

 private:
  RoundedColumn(Index rows, int rows_per_word);

  template <int kRowsPerWord, int kWidth>
  void multiply(const ScoreTile* const* tiles, double* sums, Index stride) const;

  int rows_per_word_;
  Aligned<std::int16_t> words_;
  double unit_ = 1;
  double error_ = 0;
};

}  // namespace distboost
