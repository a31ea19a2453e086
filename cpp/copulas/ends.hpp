// Moves arrays of rows between tables and the types that the formulas take.
#pragma once

#include "copulas/copula.hpp"

namespace distboost::copulas {

// Up to an array of rows: those listed, or else neighbours. Spare lanes repeat the last.
struct ArrayRows {
  const int* listed;
  Index first;
  Index count;

  Index operator[](Index lane) const { return listed ? listed[lane] : first + lane; }
  void load(const double* column, PackArray& x) const;
  void store(double* column, const PackArray& x) const;

  PackArray load(const double* column) const {
    PackArray x;
    load(column, x);
    return x;
  }
  void load(ConstView table, Columns<kMaxColumns>& columns) const {
    for (Index j = 0; j < table.cols; ++j) load(table.col(j), columns[j]);
  }
};

}  // namespace distboost::copulas
