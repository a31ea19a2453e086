#include "fit/joint/wide/system.hpp"

#include <algorithm>
#include <map>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

constexpr int kMostIterations = 300;

Index width_of(const Stack& stack) {
  Index width = 0;
  for (const Matrix& own : stack) width = std::max(width, own.cols());
  return width;
}

Vector dots(const Stack& a, const Stack& b) {
  Vector out = Vector::Zero(width_of(a));
  for (std::size_t e = 0; e < a.size(); ++e) out += dense::column_dots(a[e], b[e]);
  return out;
}

// Zero for a column that has nothing left to solve.
Vector quotients(Vector above, const Vector& below) {
  for (Index j = 0; j < above.size(); ++j) above[j] = below[j] > 0 ? above[j] / below[j] : 0;
  return above;
}

void add_scaled(const Stack& from, const Vector& times, Stack& to) {
  Stack scaled;
  for (const Matrix& own : from) scaled.push_back(dense::col_scaled(own, times));
  add(scaled, 1, to);
}

// A pass over a design's rest serves all its effects. `input(e)` is effect e's share of the factor,
// and `output(e, product)` takes its share of the product.
template <class Input, class Output>
void pass(const std::vector<WideEffect*>& effects,
          std::function<Matrix(const Matrix&)> WideDesign::* product, Input input, Output output) {
  std::vector<bool> is_done(effects.size());
  for (std::size_t first = 0; first < effects.size(); ++first) {
    const WideDesign* design = effects[first]->design;
    if (is_done[first] || design->rest_columns == 0) continue;
    std::vector<std::size_t> own;
    for (std::size_t e = first; e < effects.size(); ++e) {
      if (effects[e]->design == design) own.push_back(e), is_done[e] = true;
    }
    const Index width = input(first).cols(), count = own.size();
    Matrix all(input(first).rows(), width * count);
    for (Index i = 0; i < count; ++i) all.middleCols(i * width, width) = input(own[i]);
    all = (design->*product)(all);
    for (Index i = 0; i < count; ++i) output(own[i], all.middleCols(i * width, width));
  }
}

}  // namespace

void add(const Stack& from, double times, Stack& to) {
  to.resize(from.size());
  for (std::size_t e = 0; e < from.size(); ++e) {
    if (from[e].size() == 0) continue;
    if (to[e].size() == 0) to[e].setZero(from[e].rows(), from[e].cols());
    dense::add_multiple(from[e], times, to[e]);
  }
}

Stack wide_sums(const std::vector<WideEffect*>& effects, const Stack& rows, bool with_rest) {
  Stack out;
  for (const WideEffect* effect : effects) {
    const WideDesign& design = *effect->design;
    const Matrix& own = rows[effect->parameter];
    out.push_back(Matrix::Zero(with_rest ? design.columns() : design.rank(), own.cols()));
    dense::add_inner_product(design.basis, own, out.back().topRows(design.rank()));
  }
  if (!with_rest) return out;
  pass(
      effects, &WideDesign::rest_sums,
      [&](std::size_t e) -> const Matrix& { return rows[effects[e]->parameter]; },
      [&](std::size_t e, dense::In sums) { out[e].bottomRows(sums.rows()) = sums; });
  return out;
}

Stack penalised(const std::vector<WideEffect*>& effects, const Stack& coefficients) {
  Stack out;
  add(coefficients, 0, out);
  for (std::size_t e = 0; e < effects.size(); ++e) {
    const Vector& ties = effects[e]->ties;
    if (!effects[e]->is_tied()) dense::add_multiple(coefficients[e], effects[e]->ridge, out[e]);
    for (Index other = 0; other < ties.size(); ++other) {
      if (ties[other] != 0) dense::add_multiple(coefficients[other], ties[other], out[e]);
    }
  }
  return out;
}

WideSystem::WideSystem(const std::vector<WideEffect*>& effects, const Rows& rows,
                       const WorkingSet& set, Posterior* others, bool is_rough)
    : effects_(effects), rows_(rows), set_(set), others_(others), is_rough_(is_rough) {}

Stack WideSystem::times(const Stack& coefficients) const {
  Stack out;
  for (std::size_t e = 0; e < effects_.size(); ++e) {
    const WideDesign& design = *effects_[e]->design;
    out.push_back(dense::product(design.basis, coefficients[e].topRows(design.rank())));
  }
  if (is_rough_) return out;
  pass(
      effects_, &WideDesign::rest_times,
      [&](std::size_t e) { return coefficients[e].bottomRows(effects_[e]->design->rest_columns); },
      [&](std::size_t e, dense::In rows) { dense::add_multiple(rows, 1, out[e]); });
  return out;
}

Stack WideSystem::by_predictor(const Stack& fitted) const {
  Stack out(rows_.state().parameters());
  for (std::size_t e = 0; e < fitted.size(); ++e) {
    Matrix& own = out[effects_[e]->parameter];
    if (own.size() == 0) own.setZero(fitted[e].rows(), fitted[e].cols());
    dense::add_multiple(fitted[e], 1, own);
  }
  return out;
}

Stack WideSystem::to_rows(const Matrix& coefficients) const {
  const Layout& layout = set_.layout();
  const Matrix columns = set_.all_to_columns(coefficients);
  Stack out(rows_.state().parameters());
  for (const Slot& slot : layout.slots) {
    Matrix& own = out[slot.parameter];
    for (Index j = 0; j < columns.cols(); ++j) {
      if (columns.col(j).segment(slot.first, slot.design->columns()).isZero(0)) continue;
      if (own.size() == 0) own.setZero(rows_.size(), columns.cols());
      slot.design->apply(&columns(slot.first, j), 0, rows_.size(), &own(0, j));
    }
  }
  return out;
}

Matrix WideSystem::from_rows(const Stack& rows) const {
  const Layout& layout = set_.layout();
  Matrix columns = Matrix::Zero(layout.columns, width_of(rows));
  std::map<int, Matrix> weighted;
  for (std::size_t s = is_rough_ ? layout.dense_slots : 0; s < layout.slots.size(); ++s) {
    const Slot& slot = layout.slots[s];
    if (!weighted.count(slot.parameter)) weighted[slot.parameter] = weigh(rows, slot.parameter);
    const Matrix& own = weighted[slot.parameter];
    for (Index j = 0; j < columns.cols(); ++j) {
      slot.design->cross(own.col(j).data(), 0, rows_.size(), &columns(slot.first, j));
    }
  }
  return set_.all_to_coefficients(columns);
}

Matrix WideSystem::weigh(const Stack& rows, int k) const {
  const Index size = rows_.size();
  Matrix out = Matrix::Zero(size, std::max<Index>(width_of(rows), 1));
  Vector room(size);
  for (int l = 0; l < rows_.state().parameters(); ++l) {
    if (rows[l].size() == 0 || !rows_.free()[k] || !rows_.free()[l]) continue;
    dense::add_row_scaled(rows_.information().entry(k, l, 0, size, room.data()), rows[l], out);
  }
  return out;
}

Stack WideSystem::weigh(const Stack& rows) const {
  Stack out(rows.size());
  for (const WideEffect* effect : effects_) out[effect->parameter] = weigh(rows, effect->parameter);
  return out;
}

Matrix WideSystem::response(const Matrix& scores) const {
  Matrix out(scores.rows(), scores.cols());
  for (Index j = 0; j < scores.cols(); ++j) {
    others_->set_score(scores.col(j), Vector::Zero(scores.rows()));
    out.col(j) = others_->complete(others_->sweep().mean());
  }
  return out;
}

Stack WideSystem::residuals(Stack rows) const {
  if (others_) add(to_rows(response(from_rows(rows))), -1, rows);
  return rows;
}

Stack WideSystem::precondition(const Stack& sums) const {
  Stack out = sums;
  for (std::size_t e = 0; e < effects_.size(); ++e) {
    const WideEffect& effect = *effects_[e];
    const WideDesign& design = *effect.design;
    const Index rank = design.rank();
    out[e].topRows(rank) = dense::row_scaled(effect.variances, sums[e].topRows(rank));
    if (out[e].rows() == rank) continue;
    const double typical = design.rest_moment(2) / design.rest_moment(1);
    out[e].bottomRows(design.rest_columns) /= effect.ridge + effect.information * typical;
  }
  return out;
}

WideSystem::Solution WideSystem::solve(Stack right, double relative, double absolute) const {
  Solution out{{}, std::move(right), {}};
  add(out.left, 0, out.coefficients);
  out.fitted.assign(effects_.size(), Matrix::Zero(rows_.size(), width_of(out.left)));
  Stack along = precondition(out.left);
  Vector size = dots(along, out.left);
  Vector enough = size;
  for (double& own : enough) own = std::max(relative * own, absolute);
  for (int round = 0; round < kMostIterations && dense::count_above(size - enough, 0) > 0;
       ++round) {
    rows_.state().pool().progress().poll();
    const Stack fitted = times(along);
    Stack image = sums(weigh(residuals(by_predictor(fitted))));
    add(penalised(effects_, along), 1, image);
    const Vector curvature = dots(along, image);
    const Vector length = quotients(size, curvature);
    add_scaled(along, length, out.coefficients);
    add_scaled(fitted, length, out.fitted);
    add_scaled(image, -length, out.left);
    Stack next = precondition(out.left);
    Vector next_size = dots(next, out.left);
    for (Index j = 0; j < size.size(); ++j) {
      if (!(curvature[j] > 0)) next_size[j] = 0;
    }
    add_scaled(along, quotients(next_size, size), next);
    along = std::move(next), size = next_size;
  }
  return out;
}

}  // namespace distboost::joint
