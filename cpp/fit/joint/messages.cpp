#include "fit/joint/messages.hpp"

namespace distboost::joint {

void write(Fields& fields, const Layout& layout, const Parts& parts) {
  fields(layout.slots.size(), layout.dense_slots);
  for (const Slot& slot : layout.slots) fields(slot.parameter, parts.index_of(*slot.design));
}

Layout read_layout(Fields& fields, const std::vector<const Design*>& designs, int parameters) {
  Layout layout;
  const Index count = fields.read<Index>();
  fields(layout.dense_slots);
  for (Index s = 0; s < count; ++s) {
    const int parameter = fields.read<int>();
    if (parameter < 0 || parameter >= parameters) throw std::invalid_argument("no such predictor");
    layout.add(parameter, *designs.at(fields.read<int>()));
    if (s < layout.dense_slots) layout.dense_columns = layout.columns;
  }
  return layout;
}

void write(Fields& fields, const RowCovariance& covariance) {
  Sums sparse;
  store_entries(covariance.sparse, sparse);
  fields(PerParameter(covariance.added), ParameterSet(covariance.wanted), sparse.places,
         sparse.entries, covariance.sparse.rows(), covariance.dense.rows(),
         covariance.dense.cols());
  fields.each(covariance.dense.data(), covariance.dense.size());
}

RowCovariance read_covariance(Fields& fields) {
  RowCovariance out;
  Sums sparse;
  Index size = 0, rows = 0, cols = 0;
  fields(out.added, out.wanted, sparse.places, sparse.entries, size, rows, cols);
  out.sparse = matrix_of(sparse, size);
  out.dense.resize(rows, cols);
  fields.each(out.dense.data(), out.dense.size());
  return out;
}

void store_entries(const SparseMatrix& matrix, Sums& sums) {
  sparse::for_each_entry(matrix, [&](Index i, Index j, double value) {
    sums.places.push_back(j * matrix.rows() + i);
    sums.entries.push_back(value);
  });
}

SparseMatrix matrix_of(const Sums& sums, Index size) {
  sparse::Entries entries;
  for (std::size_t e = 0; e < sums.places.size(); ++e) {
    const std::int64_t place = sums.places[e];
    if (place < 0 || place >= size * size) throw std::invalid_argument("no such entry");
    entries.emplace_back(place % size, place / size, sums.entries.at(e));
  }
  return sparse::from_entries(size, size, entries);
}

}  // namespace distboost::joint
