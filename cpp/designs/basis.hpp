// A basis whose rows are short runs of non-zeros, such as B-splines.
#pragma once

#include "designs/design.hpp"

namespace distboost {

class BasisDesign final : public Design {
 public:
  BasisDesign(const SparseRows& rows, Index columns) : Design(columns), rows_(rows) {}

  const SparseRows& all_rows() const { return rows_; }

  SparseRows sparse_rows(Index first, Index, RowBuffer&) const override {
    return rows_.from_row(first);
  }

 private:
  SparseRows rows_;
};

}  // namespace distboost
