#include "fit/joint/products.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "designs/cubic.hpp"
#include "fit/joint/messages.hpp"
#include "fit/joint/slots.hpp"

namespace distboost::joint {

using namespace slots;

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
    block_of(dense_, a, b) = a.design == pairs[twin].first.design ? block : dense::transpose(block);
    pairs.emplace_back(a, b);
  }
  for (const auto& [a, b] : pairs) {
    if (a.first == b.first || a.first >= layout_.dense_columns) continue;
    block_of(dense_, b, a) = dense::transpose(block_of(dense_, a, b));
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
      dense::scale_rows(values[b], weights, weighted[thread]);
      dense::add_inner_product(values[a], weighted[thread], sums_of(pair));
    });
  };
  Reducer::sum_serially(rows_.size(), kPanelRows, sums.data(), sums.size(), add_chunk);
  if (of_factors) sums *= information.form()->sign();
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const auto &a = panels[pairs[pair].first].columns, &b = panels[pairs[pair].second].columns;
    if (of_factors) dense::add_multiple(dense::block_at(dense_, a, b), 1, sums_of(pair));
    dense::set_block_at(sums_of(pair), a, b, dense_);
    dense::set_block_at(dense::transpose(sums_of(pair)), b, a, dense_);
  }
}

void Products::sum_sparse_pairs() {
  sparse_ = SparseMatrix(layout_.sparse_columns(), layout_.sparse_columns());
  if (sparse_.rows() == 0) return;
  for_each_range(rows_.size(), std::max(kChunkRows, sparse_.rows()), [&](Index first, Index rows) {
    const auto add = [&](int k, int l, const SparseMatrix& left, const SparseMatrix& right) {
      Vector room(rows);
      const double* weights = rows_.information().entry(k, l, first, rows, room.data());
      SparseMatrix weighted = left;
      for (Index i = 0; i < rows; ++i) {
        for (SparseMatrix::InnerIterator entry(weighted, i); entry; ++entry)
          entry.valueRef() *= weights[i];
      }
      const SparseMatrix product = sparse::product(weighted, sparse::transpose(right));
      sparse_ = sparse::sum(sparse_, product);
      if (k != l) sparse_ = sparse::sum(sparse_, sparse::transpose(product));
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

}  // namespace distboost::joint
