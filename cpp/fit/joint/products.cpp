#include "fit/joint/products.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "designs/cubic.hpp"
#include "fit/joint/messages.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;
using Column = Eigen::Map<const Vector>;

// So many rows of a few designs stay in the second-level cache.
constexpr Index kChunkRows = 4096;
constexpr Index kPanelRows = 512;
constexpr Index kPanelColumns = 48;

// Single columns are multiplied with each other as dense panels, and all else pair by pair.
bool is_single(const Layout& layout, Index s) {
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

std::vector<Panel> panels_of(const Layout& layout, const std::vector<bool>& is_new,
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
SparseMatrix sparse_rows(const Layout& layout, int parameter, Index first, Index rows) {
  std::vector<Eigen::Triplet<double>> entries;
  for (std::size_t s = layout.dense_slots; s < layout.slots.size(); ++s) {
    if (layout.slots[s].parameter != parameter) continue;
    for_each_entry(layout.slots[s], first, rows, [&](Index i, Index column, double value) {
      entries.emplace_back(column - layout.dense_columns, i, value);
    });
  }
  SparseMatrix out(layout.sparse_columns(), rows);
  out.setFromTriplets(entries.begin(), entries.end());
  return out;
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

}  // namespace

void Products::arrange(const Layout& layout) {
  std::map<std::pair<int, const Design*>, Index> known;
  for (const Slot& slot : layout_.slots) known[{slot.parameter, slot.design}] = slot.first;
  std::vector<bool> is_new;
  std::vector<Index> from, to;
  Index dense_known = 0;
  for (const Slot& slot : layout.slots) {
    const auto old = known.find({slot.parameter, slot.design});
    is_new.push_back(old == known.end());
    for (Index j = 0; !is_new.back() && j < slot.design->columns(); ++j) {
      from.push_back(old->second + j);
      to.push_back(slot.first + j);
      dense_known += slot.first < layout.dense_columns;
    }
  }
  const bool sparse_is_known =
      layout.sparse_columns() == layout_.sparse_columns() &&
      layout.sparse_columns() == static_cast<Index>(to.size()) - dense_known &&
      std::is_sorted(from.begin() + dense_known, from.end());
  const bool with_sparse = !sparse_is_known || layout.sparse_columns() == 0;
  const Matrix old = std::move(dense_);
  use(layout);
  sum_pairs(is_new, with_sparse);
  const bool has_work =
      std::count(is_new.begin(), is_new.end(), true) > 0 || (with_sparse && sparse_.rows() > 0);
  if (Parts* parts = rows_.state().parts(); parts && has_work) {
    Fields fields = message(layout);
    fields(std::vector<char>(is_new.begin(), is_new.end()), with_sparse);
    const Sums all = parts->ask(Pass::kProducts, fields);
    take_totals(all, dense_);
    if (with_sparse) sparse_ = matrix_of(all, layout.sparse_columns());
  }
  for (Index j = 0; j < dense_known; ++j) {
    for (std::size_t i = 0; i < to.size(); ++i) dense_(to[i], to[j]) = old(from[i], from[j]);
  }
}

Fields Products::message(const Layout& layout) const {
  Fields fields = rows_.message();
  write(fields, layout, *rows_.state().parts());
  return fields;
}

void Products::sum_pairs(const std::vector<bool>& is_new, bool with_sparse) {
  dense_.resize(layout_.columns, layout_.dense_columns);
  add_pairs(is_new);
  add_single_columns(is_new, false);
  if (rows_.information().form()) add_single_columns(is_new, true);
  if (with_sparse) sum_sparse_pairs();
}

void Products::add_pairs(const std::vector<bool>& is_new) {
  std::vector<std::pair<Slot, Slot>> pairs;
  // Where two predictors share two designs, their product with one row weight serves twice.
  std::map<std::tuple<int, const Design*, const Design*>, Index> places;
  std::vector<std::tuple<Slot, Slot, Index>> repeated;
  for_each_pair(layout_, [&](Index s, Index t) {
    if (!is_new[s] && !is_new[t]) return;
    const Slot &a = layout_.slots[s], &b = layout_.slots[t];
    const auto [low, high] = std::minmax(a.design, b.design, std::less());
    const auto [twin, is_first] =
        places.try_emplace({packed(a.parameter, b.parameter), low, high}, pairs.size());
    if (is_first) return void(pairs.emplace_back(a, b));
    repeated.emplace_back(a, b, twin->second);
  });
  DesignChunks chunks;
  std::vector<std::pair<const Design*, const Design*>> designs;
  for (const auto& [a, b] : pairs) designs.emplace_back(chunks.add(a.design), chunks.add(b.design));
  const auto add_chunk = [&](Index first, Index rows) {
    chunks.read(first, rows);
    pool_.for_each(pairs.size(), 2.0 * rows, [&](Index pair, int) {
      const auto& [a, b] = pairs[pair];
      double room[kChunkRows];
      const double* weights =
          rows_.information().entry(a.parameter, b.parameter, first, rows, room);
      // The first slot is a constant.
      if (b.design == layout_.slots[0].design) {
        return a.design->cross(weights, first, rows, &dense_(a.first, b.first));
      }
      gram(*designs[pair].first, *designs[pair].second, weights, first, rows,
           dense::view_of(block_of(dense_, a, b)));
    });
  };
  Reducer::sum_serially(rows_.size(), kChunkRows, dense_.data(), dense_.size(), add_chunk);
  for (const auto& [a, b, twin] : repeated) {
    const Matrix block = block_of(dense_, pairs[twin].first, pairs[twin].second);
    block_of(dense_, a, b) =
        a.design == pairs[twin].first.design ? block : Matrix(block.transpose());
    pairs.emplace_back(a, b);
  }
  for (const auto& [a, b] : pairs) {
    if (a.first == b.first || a.first >= layout_.dense_columns) continue;
    block_of(dense_, b, a) = block_of(dense_, a, b).transpose();
  }
}

// A factored information takes two calls: for its diagonal, and then for its factors.
void Products::add_single_columns(const std::vector<bool>& is_new, bool of_factors) {
  const RowInformation& information = rows_.information();
  const bool of_diagonal = information.form() && !of_factors;
  const std::vector<Panel> panels = panels_of(layout_, is_new, of_factors);
  std::vector<std::pair<Index, Index>> pairs;
  std::vector<Index> places{0};
  for (std::size_t a = 0; a < panels.size(); ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      if (!panels[a].is_new && !panels[b].is_new) continue;
      if (of_diagonal && panels[a].parameter != panels[b].parameter) continue;
      pairs.emplace_back(a, b);
      places.push_back(places.back() + panels[a].columns.size() * panels[b].columns.size());
    }
  }
  if (pairs.empty()) return;
  Vector sums(places.back());
  const auto sums_of = [&](Index pair) {
    return Eigen::Map<Matrix>(&sums[places[pair]], panels[pairs[pair].first].columns.size(),
                              panels[pairs[pair].second].columns.size());
  };
  std::vector<Matrix> values(panels.size()), weighted(pool_.size());
  const double size = static_cast<double>(sums.size()) / pairs.size();
  const auto add_chunk = [&](Index first, Index rows) {
    pool_.for_each(panels.size(), rows * std::sqrt(size), [&](Index a, int) {
      of_factors ? panels[a].read_factors(information, first, rows, values[a])
                 : panels[a].read(first, rows, values[a]);
    });
    pool_.for_each(pairs.size(), 0.1 * rows * size, [&](Index pair, int thread) {
      const auto [a, b] = pairs[pair];
      if (of_factors) return dense::add_inner_product(values[a], values[b], sums_of(pair));
      const int k = panels[a].parameter, l = panels[b].parameter;
      double room[kPanelRows];
      const double* weights = of_diagonal ? information.diagonal(k) + first
                                          : information.entry(k, l, first, rows, room);
      weighted[thread] = Column(weights, rows).asDiagonal() * values[b];
      dense::add_inner_product(values[a], weighted[thread], sums_of(pair));
    });
  };
  Reducer::sum_serially(rows_.size(), kPanelRows, sums.data(), sums.size(), add_chunk);
  if (of_factors) sums *= information.form()->sign();
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const auto &a = panels[pairs[pair].first].columns, &b = panels[pairs[pair].second].columns;
    if (of_factors) sums_of(pair) += dense_(a, b);
    dense_(a, b) = sums_of(pair);
    dense_(b, a) = sums_of(pair).transpose();
  }
}

void Products::sum_sparse_pairs() {
  sparse_ = SparseMatrix(layout_.sparse_columns(), layout_.sparse_columns());
  if (sparse_.rows() == 0) return;
  for_each_range(rows_.size(), std::max(kChunkRows, sparse_.rows()), [&](Index first, Index rows) {
    const auto add = [&](int k, int l, const SparseMatrix& left, const SparseMatrix& right) {
      Vector room(rows);
      const Column weights(rows_.information().entry(k, l, first, rows, room.data()), rows);
      const SparseMatrix weighted = left * weights.asDiagonal(), by_row = right.transpose();
      const SparseMatrix product = weighted * by_row;
      sparse_ += product;
      if (k != l) sparse_ += SparseMatrix(product.transpose());
    };
    for_each_sparse_pair(layout_, first, rows, add);
    pool_.progress().poll();
  });
}

Vector Products::scores(const Layout& layout) const {
  Vector out = Vector::Zero(layout.columns);
  // On many rows, the predictors that share a design read it while it is in the cache.
  std::vector<const Slot*> slots;
  for (const Slot& slot : layout.slots) slots.push_back(&slot);
  const bool is_long = rows_.size() > 4 * kChunkRows;
  const auto by_design = [](auto a, auto b) { return std::less()(a->design, b->design); };
  if (is_long) std::sort(slots.begin(), slots.end(), by_design);
  pool_.for_each(slots.size(), rows_.size(), [&](Index s, int) {
    const Design* design = slots[s]->design;
    if (is_long && s > 0 && slots[s - 1]->design == design) return;
    const auto begin = slots.begin() + s;
    const auto end = is_long ? std::upper_bound(begin, slots.end(), *begin, by_design) : begin + 1;
    for_each_range(rows_.size(), 2 * kChunkRows, [&](Index first, Index rows) {
      for (auto slot = begin; slot != end; ++slot) {
        design->cross(rows_.scores((*slot)->parameter) + first, first, rows, &out[(*slot)->first]);
      }
    });
  });
  if (Parts* parts = rows_.state().parts()) {
    take_totals(parts->ask(Pass::kCross, message(layout)), out);
  }
  return out;
}

Matrix Products::by_group(const Design& groups, const Layout& layout, bool of_scores) const {
  Matrix out = Matrix::Zero(groups.columns(), layout.columns);
  pool_.for_each(layout.slots.size(), 3.0 * rows_.size(), [&](Index s, int) {
    const Slot& slot = layout.slots[s];
    const double* values =
        of_scores ? rows_.scores(slot.parameter) : rows_.state().weights().values;
    gram(groups, *slot.design, values, 0, rows_.size(),
         dense::view_of(out.middleCols(slot.first, slot.design->columns())));
  });
  if (Parts* parts = rows_.state().parts()) {
    Fields fields = message(layout);
    fields(of_scores);
    take_totals(parts->ask(Pass::kGroups, fields), out);
  }
  return out;
}

void Products::set_direction(const Vector& coefficients) {
  const View direction = rows_.direction();
  std::vector<Slot> moved;
  for (const Slot& slot : layout_.slots) {
    if (!coefficients.segment(slot.first, slot.design->columns()).isZero(0)) moved.push_back(slot);
  }
  if (Parts* parts = rows_.state().parts()) {
    parts->aim();
    for (const Slot& slot : moved) {
      if (!rows_.free()[slot.parameter]) continue;
      parts->aim_along(slot.parameter, *slot.design, &coefficients[slot.first]);
    }
  }
  const Index chunks = (rows_.size() + kChunkRows - 1) / kChunkRows;
  pool_.for_each(chunks, kChunkRows * moved.size(), [&](Index chunk, int) {
    const Index first = chunk * kChunkRows, rows = std::min(kChunkRows, rows_.size() - first);
    for (Index k = 0; k < direction.cols; ++k) std::fill_n(direction.col(k) + first, rows, 0.0);
    for (const Slot& slot : moved) {
      slot.design->apply(&coefficients[slot.first], first, rows,
                         direction.col(slot.parameter) + first);
    }
  });
}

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
