// The ways in which `Products` goes through the slots of a layout: in panels, in pairs, or by row.
#pragma once

#include <map>

#include "fit/joint/products.hpp"

namespace distboost::joint::slots {

using dense::Matrix, dense::Vector;
using Column = Eigen::Map<const Vector>;

// So many rows of a few designs stay in the second-level cache.
inline constexpr Index kChunkRows = 4096;
inline constexpr Index kPanelRows = 512;
inline constexpr Index kPanelColumns = 48;

// Single columns are multiplied with each other as dense panels, and all else pair by pair.
inline bool is_single(const Layout& layout, Index s) {
  return s < layout.dense_slots && layout.slots[s].design->columns() == 1;
}

// Single columns of one predictor, or of any, by their places in the layout.
struct Panel {
  int parameter;
  bool is_new;
  std::vector<const Slot*> slots;
  std::vector<Index> columns;

  void read(Index first, Index rows, Matrix& out, int copies = 1) const {
    const double one = 1;
    out.resize(copies * rows, slots.size());
    out.topRows(rows).setZero();
    for (Index j = 0; j < out.cols(); ++j) slots[j]->design->apply(&one, first, rows, &out(0, j));
  }

  // The rows once for each factor of the information, and times it.
  void read_factors(const RowInformation& information, Index first, Index rows, Matrix& out) const {
    const int factors = information.form()->factors();
    read(first, rows, out, factors);
    for (Index j = 0; j < out.cols(); ++j) {
      for (int r = factors - 1; r >= 0; --r) {
        const Column factor(information.factor(r, slots[j]->parameter) + first, rows);
        out.col(j).segment(r * rows, rows) = out.col(j).head(rows).cwiseProduct(factor);
      }
    }
  }
};

inline std::vector<Panel> panels_of(const Layout& layout, const std::vector<bool>& is_new,
                                    bool mixes = false) {
  std::vector<Panel> panels;
  std::map<std::pair<int, bool>, Index> open;
  for (Index s = 0; s < layout.dense_slots; ++s) {
    if (!is_single(layout, s)) continue;
    const Slot& slot = layout.slots[s];
    const auto [place, is_first] = open.try_emplace({mixes ? 0 : slot.parameter, is_new[s]}, 0);
    if (is_first || static_cast<Index>(panels[place->second].columns.size()) == kPanelColumns) {
      place->second = panels.size();
      panels.push_back({slot.parameter, is_new[s], {}, {}});
    }
    panels[place->second].slots.push_back(&slot);
    panels[place->second].columns.push_back(slot.first);
  }
  return panels;
}

// Calls `visit(a, b)` for the pairs a >= b that have a dense block and are in no panel.
template <class Visit>
void for_each_pair(const Layout& layout, const Visit& visit) {
  for (Index a = 0; a < static_cast<Index>(layout.slots.size()); ++a) {
    for (Index b = 0; b <= a && b < layout.dense_slots; ++b) {
      if (!is_single(layout, a) || !is_single(layout, b)) visit(a, b);
    }
  }
}

template <class Whole>
auto block_of(Whole& matrix, const Slot& a, const Slot& b) {
  return matrix.block(a.first, b.first, a.design->columns(), b.design->columns());
}

// Calls `visit(row, column, value)` for the entries of some rows of a sparse slot.
template <class Visit>
void for_each_entry(const Slot& slot, Index first, Index rows, const Visit& visit) {
  RowBuffer buffer;
  for_each_range(rows, kBlockRows, [&](Index done, Index count) {
    const SparseRows x = slot.design->sparse_rows(first + done, count, buffer);
    x.for_each_run(count, [&](Index i, Index start, const double* run) {
      for (Index c = 0; c < x.width; ++c) {
        if (run[c] != 0) visit(done + i, slot.first + start + c, run[c]);
      }
    });
  });
}

// Some rows of one predictor's sparse slots, each row as a column.
inline SparseMatrix sparse_rows(const Layout& layout, int parameter, Index first, Index rows) {
  sparse::Entries entries;
  for (std::size_t s = layout.dense_slots; s < layout.slots.size(); ++s) {
    if (layout.slots[s].parameter != parameter) continue;
    for_each_entry(layout.slots[s], first, rows, [&](Index i, Index column, double value) {
      entries.emplace_back(column - layout.dense_columns, i, value);
    });
  }
  return sparse::from_entries(layout.sparse_columns(), rows, entries);
}

// Calls `visit(k, l, rows of k, rows of l)` for each pair k >= l of predictors with sparse slots.
template <class Visit>
void for_each_sparse_pair(const Layout& layout, Index first, Index rows, const Visit& visit) {
  std::map<int, SparseMatrix> designs;
  for (std::size_t s = layout.dense_slots; s < layout.slots.size(); ++s) {
    const int k = layout.slots[s].parameter;
    if (!designs.count(k)) designs[k] = sparse_rows(layout, k, first, rows);
  }
  for (const auto& [k, left] : designs) {
    for (const auto& [l, right] : designs) {
      if (l <= k) visit(k, l, left, right);
    }
  }
}

}  // namespace distboost::joint::slots
