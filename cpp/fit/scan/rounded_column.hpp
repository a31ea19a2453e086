// A copy of one column as small whole numbers. A scan of many columns waits for memory, and this
// has a quarter of the bytes: 16 bits a row for doubles, and two for genotype calls.
#pragma once

#include <vector>

#include "base/aligned.hpp"
#include "designs/column.hpp"
#include "fit/scan/scanner.hpp"

namespace distboost {

class RoundedColumn final : public Scanner {
 public:
  // `squares` is the weighted sum of squares about the `mean`.
  RoundedColumn(const ColumnDesign& column, const Weights& weights, double mean, double squares);

  bool holds_calls() const { return holds_calls_; }

  // The sums are the centred column times the scores, and the scores' total.
  void scan(const RoundedTile* const* tiles, int count, double* sums, Index stride) const override;

 private:
  bool pack_calls(const ColumnDesign& column, Index rows);
  double round_values(const ColumnDesign& column, const Weights& weights);

  template <int kRowsPerWord, int kWidth>
  void multiply(const RoundedTile* const* tiles, double* sums, Index stride) const;

  Aligned<std::int16_t> words_;
  std::vector<std::int32_t> missing_;  // The rows of missing calls.
  double mean_, fill_, unit_ = 1;
  bool holds_calls_;
};

}  // namespace distboost
