// One column per group, with each row's value in the column of its code. Code -1 is a row of zeros.
#pragma once

#include "designs/design.hpp"

namespace distboost {

class GroupDesign final : public Design {
 public:
  // `values` is null for ones.
  GroupDesign(const std::int32_t* codes, const double* values, Index groups)
      : Design(groups), codes_(codes), values_(values) {}

  // Calls `visit(i, code, value)` for each row that has a group.
  template <class Visit>
  void for_each_entry(Index first, Index rows, Visit visit) const {
    for (Index i = 0; i < rows; ++i) {
      const Index code = codes_[first + i];
      if (code >= 0) visit(i, code, values_ ? values_[first + i] : 1);
    }
  }

  SparseRows sparse_rows(Index first, Index rows, RowBuffer& buffer) const override;

 private:
  const std::int32_t* codes_;
  const double* values_;
};

}  // namespace distboost
