// The part of `Products` that takes the coefficients' covariance back to the rows.
#include <algorithm>
#include <tuple>

#include "designs/cubic.hpp"
#include "fit/joint/messages.hpp"
#include "fit/joint/slots.hpp"

namespace distboost::joint {

using namespace slots;

Fields Products::variances_message(const RowCovariance& covariance, bool leaves_out) const {
  Fields fields = message(layout_);
  write(fields, covariance);
  fields(leaves_out);
  return fields;
}

void Products::set_variances(const RowCovariance& covariance) {
  if (Parts* parts = rows_.state().parts()) {
    return parts->tell(Pass::kVariances, variances_message(covariance, false));
  }
  row_variances(covariance, 0, rows_.variances());
}

void Products::row_variances(const RowCovariance& covariance, Index start, View out) const {
  const Matrix& dense = covariance.dense;
  const SparseMatrix& sparse = covariance.sparse;
  const PerParameter& added = covariance.added;
  const ParameterSet wanted = covariance.wanted;
  const bool crossed = out.cols > added.size();
  const auto column_of = [&](int k, int l) { return out.col(crossed ? packed(k, l) : k); };
  const auto is_wanted = [&](int k, int l) {
    return wanted[k] && wanted[l] && (crossed || k == l);
  };
  // Each pair is visited once, and stands twice in a variance.
  std::vector<std::tuple<Slot, Slot, double>> pairs;
  for_each_pair(layout_, [&](Index a, Index b) {
    const Slot &left = layout_.slots[a], &right = layout_.slots[b];
    if (!is_wanted(left.parameter, right.parameter) || block_of(dense, left, right).isZero(0))
      return;
    pairs.emplace_back(left, right, a != b && left.parameter == right.parameter ? 2 : 1);
  });
  std::vector<bool> is_used;
  for (Index s = 0; s < layout_.dense_slots; ++s) {
    const Slot& slot = layout_.slots[s];
    is_used.push_back(wanted[slot.parameter] && dense(slot.first, slot.first) != 0);
  }
  const std::vector<Panel> panels = panels_of(layout_, is_used);
  std::vector<std::tuple<Index, Index, Matrix>> panel_pairs;
  double work = pairs.size();
  for (std::size_t a = 0; a < panels.size(); ++a) {
    for (std::size_t b = 0; b <= a && panels[a].is_new; ++b) {
      if (!panels[b].is_new || !is_wanted(panels[a].parameter, panels[b].parameter)) continue;
      const double times = a != b && panels[a].parameter == panels[b].parameter ? 2 : 1;
      panel_pairs.emplace_back(a, b, times * dense(panels[a].columns, panels[b].columns));
      work += 0.1 * std::get<2>(panel_pairs.back()).size();
    }
  }
  const Index chunks = block_count(out.rows, kPanelRows);
  std::vector<std::vector<Matrix>> scratch(pool_.size(), std::vector<Matrix>(panels.size()));
  std::vector<DesignChunks> designs(pool_.size());
  for (DesignChunks& own : designs) {
    for (const auto& [a, b, times] : pairs) own.add(a.design), own.add(b.design);
  }
  pool_.for_each(chunks, kPanelRows * work, [&](Index chunk, int thread) {
    const Index done = chunk * kPanelRows, rows = std::min(kPanelRows, out.rows - done);
    const Index first = start + done;
    const auto column = [&](int k, int l) { return column_of(k, l) + done; };
    for (Index j = 0; j < out.cols; ++j) std::fill_n(out.col(j) + done, rows, 0.0);
    for (int k = 0; k < rows_.state().parameters(); ++k) std::fill_n(column(k, k), rows, added[k]);
    DesignChunks& own = designs[thread];
    own.read(first, rows);
    for (const auto& [a, b, times] : pairs) {
      const ConstView block{&dense(a.first, b.first), a.design->columns(), b.design->columns(),
                            dense.rows()};
      add_row_forms(*own.add(a.design), *own.add(b.design), block, times, first, rows,
                    column(a.parameter, b.parameter));
    }
    std::vector<Matrix>& values = scratch[thread];
    for (std::size_t a = 0; a < panels.size(); ++a) {
      if (panels[a].is_new) panels[a].read(first, rows, values[a]);
    }
    for (const auto& [a, b, block] : panel_pairs) {
      Eigen::Map<Vector> total(column(panels[a].parameter, panels[b].parameter), rows);
      if (block.size() == 1) {
        total += block(0, 0) * values[a].col(0).cwiseProduct(values[b].col(0));
        continue;
      }
      const Matrix left = dense::product(values[a], block);
      for (Index j = 0; j < left.cols(); ++j) total += left.col(j).cwiseProduct(values[b].col(j));
    }
  });
  const Index with_sparse = sparse.rows() == 0 ? 0 : out.rows;
  for_each_range(with_sparse, std::max(kChunkRows, sparse.rows()), [&](Index done, Index rows) {
    const auto add = [&](int k, int l, const SparseMatrix& left, const SparseMatrix& right) {
      for (Index i = 0; i < rows && is_wanted(k, l); ++i) {
        for (SparseMatrix::InnerIterator a(left, i); a; ++a) {
          for (SparseMatrix::InnerIterator b(right, i); b; ++b) {
            column_of(k, l)[done + i] += a.value() * b.value() * sparse.coeff(a.row(), b.row());
          }
        }
      }
    };
    for_each_sparse_pair(layout_, start + done, rows, add);
  });
  if (complete_variances) complete_variances(start, out);
}

}  // namespace distboost::joint
