// The part of `Products` that takes the coefficients' covariance back to the rows.
#include <algorithm>
#include <tuple>

#include "designs/cubic.hpp"
#include "fit/joint/messages.hpp"
#include "fit/joint/slots.hpp"
#include "simd/pack.hpp"

namespace distboost::joint {

using namespace slots;

namespace {

// The covariances of about this many entries are held at a time.
constexpr Index kWaveValues = 1 << 21;

// The pairs of cubic splines that share their first one and their predictors. A row's products with
// that one are added before its lanes are, which is most of the cost of a single pair.
struct CubicForms {
  static constexpr std::size_t kMost = 4;

  Slot left;
  int other_parameter;
  std::vector<const Design*> rights = {};
  std::vector<Matrix> blocks = {};

  template <int kCount>
  void add(DesignChunks& designs, Index first, Index rows, double* __restrict out) const {
    RowBuffer unused;
    const auto rows_of = [&](const Design* own) {
      return designs.add(own)->sparse_rows(first, rows, unused);
    };
    const SparseRows x = rows_of(left.design);
    const Index stride = left.design->columns();
    SparseRows z[kCount];
    const double* v[kCount];
    for (int b = 0; b < kCount; ++b) z[b] = rows_of(rights[b]), v[b] = blocks[b].data();
    for (Index i = 0; i < rows; ++i) {
      simd::Pack total = 0.0;
      for (Index c = 0; c < kCubicWidth; c += simd::kLanes) {
        simd::Pack part = 0.0;
#pragma GCC unroll 4
        for (int b = 0; b < kCount; ++b) {
          const double* block = v[b] + z[b].starts[i] * stride + x.starts[i] + c;
          const double* right = z[b].values + i * kCubicWidth;
          simd::Pack own = simd::load(block) * right[0];
          own = fma(simd::load(block + stride), right[1], own);
          own = fma(simd::load(block + 2 * stride), right[2], own);
          part += fma(simd::load(block + 3 * stride), right[3], own);
        }
        total = fma(part, simd::load(x.values + i * kCubicWidth + c), total);
      }
      out[i] += sum(total);
    }
  }

  void add(DesignChunks& designs, Index first, Index rows, double* out) const {
    if (rights.size() == 4) return add<4>(designs, first, rows, out);
    if (rights.size() == 3) return add<3>(designs, first, rows, out);
    if (rights.size() == 2) return add<2>(designs, first, rows, out);
    add<1>(designs, first, rows, out);
  }
};

// Says whether the pair is such a one.
bool add_cubic_pair(const Slot& left, const Slot& right, const Matrix& block,
                    std::vector<CubicForms>& forms) {
  const auto is_cubic = [](const Slot& own) {
    return dynamic_cast<const CubicDesign*>(own.design);
  };
  if (!is_cubic(left) || !is_cubic(right)) return false;
  const auto has_room = [&](const CubicForms& own) {
    return own.left.first == left.first && own.other_parameter == right.parameter &&
           own.rights.size() < CubicForms::kMost;
  };
  auto own = std::find_if(forms.begin(), forms.end(), has_room);
  if (own == forms.end()) own = forms.insert(own, {left, right.parameter});
  own->rights.push_back(right.design);
  own->blocks.push_back(block);
  return true;
}

}  // namespace

Fields Products::variances_message(const RowCovariance& covariance, bool leaves_out) const {
  Fields fields = message(layout_);
  write(fields, covariance);
  fields(leaves_out);
  return fields;
}

void Products::set_variances(const RowCovariance& covariance) {
  if (Parts* parts = rows_.state().parts()) {
    return parts->tell_variances(variances_message(covariance, false), rows_.needs_covariances());
  }
  if (!rows_.needs_covariances()) return row_variances(covariance, 0, rows_.variances());
  for_each_wave(covariance, rows_.state().likelihood().block_rows(rows_.size()),
                [&](Index first, ConstView all) { rows_.set_covariances(first, all); });
}

void Products::for_each_wave(const RowCovariance& covariance, Index unit,
                             FunctionRef<void(Index, ConstView)> task) const {
  const int entries = packed_size(rows_.state().parameters());
  const Index wave = (kWaveValues / entries / unit + 1) * unit;
  Table room(std::min(wave, rows_.size()), entries);
  for_each_range(rows_.size(), wave, [&](Index first, Index size) {
    const View all = room.view().middle_rows(0, size);
    row_variances(covariance, first, all);
    task(first, all);
    pool_.progress().poll();
  });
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
  std::vector<CubicForms> cubic;
  for_each_pair(layout_, [&](Index a, Index b) {
    const Slot &left = layout_.slots[a], &right = layout_.slots[b];
    if (!is_wanted(left.parameter, right.parameter) || block_of(dense, left, right).isZero(0))
      return;
    const double times = a != b && left.parameter == right.parameter ? 2 : 1;
    if (add_cubic_pair(left, right, times * block_of(dense, left, right), cubic)) return;
    pairs.emplace_back(left, right, times);
  });
  std::vector<bool> is_used;
  for (Index s = 0; s < layout_.dense_slots; ++s) {
    const Slot& slot = layout_.slots[s];
    is_used.push_back(wanted[slot.parameter] && dense(slot.first, slot.first) != 0);
  }
  const std::vector<Panel> panels = panels_of(layout_, is_used);
  std::vector<std::tuple<Index, Index, Matrix>> panel_pairs;
  double work = pairs.size() + 2 * cubic.size();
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
    for (const CubicForms& forms : cubic) {
      own.add(forms.left.design);
      for (const Design* right : forms.rights) own.add(right);
    }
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
    for (const CubicForms& forms : cubic) {
      forms.add(own, first, rows, column(forms.left.parameter, forms.other_parameter));
    }
    std::vector<Matrix>& values = scratch[thread];
    for (std::size_t a = 0; a < panels.size(); ++a) {
      if (panels[a].is_new) panels[a].read(first, rows, values[a]);
    }
    for (const auto& [a, b, block] : panel_pairs) {
      Eigen::Map<Vector> total(column(panels[a].parameter, panels[b].parameter), rows);
      const Matrix left = dense::product(values[a], block);
      for (Index j = 0; j < left.cols(); ++j)
        dense::add_row_scaled(&left(0, j), values[b].col(j), total);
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
