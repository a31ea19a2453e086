// The joint fit's layouts and matrices as fields of a message to its parts.
#pragma once

#include "fit/joint/products.hpp"
#include "fit/parts.hpp"

namespace distboost::joint {

void write(Fields& fields, const Layout& layout, const Parts& parts);
Layout read_layout(Fields& fields, const std::vector<const Design*>& designs, int parameters);

void write(Fields& fields, const RowCovariance& covariance);
RowCovariance read_covariance(Fields& fields);

// Entries that are zero stay, as the covariance has a value wherever the information has an entry.
void store_entries(const SparseMatrix& matrix, Sums& sums);
SparseMatrix matrix_of(const Sums& sums, Index size);

template <class Dense>
Sums sums_of(const Dense& values) {
  return {{values.data(), values.data() + values.size()}};
}

template <class Dense>
void take_totals(const Sums& sums, Dense& values) {
  if (sums.totals.size() != static_cast<std::size_t>(values.size())) {
    throw std::invalid_argument("the parts gave a wrong number of sums");
  }
  std::copy(sums.totals.begin(), sums.totals.end(), values.data());
}

}  // namespace distboost::joint
