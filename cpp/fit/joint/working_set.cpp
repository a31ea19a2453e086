#include "fit/joint/working_set.hpp"

#include <algorithm>

namespace distboost::joint {

using dense::Matrix, dense::Vector;

WorkingSet::WorkingSet(Model& model) {
  for (const bool sparse : {false, true}) {
    for (Effect& effect : model.effects()) {
      if (effect.is_shared) continue;
      const bool takes_part = effect.term == 0 || effect.is_in || effect.is_trial;
      if (effect.spec->is_sparse() != sparse || !(takes_part || effect.has_value())) continue;
      effects_.push_back(&effect);
      layout_.add(effect.parameter, *effect.spec->design);
    }
    if (sparse) break;
    layout_.dense_slots = effects_.size();
    layout_.dense_columns = layout_.columns;
  }
}

// Predictor k's constant is column k.
Vector WorkingSet::information_of(Index e, const Part& part, const Matrix& columns) const {
  const Index first = layout_.slots[e].first, size = part.columns.rows(),
              k = effects_[e]->parameter;
  const Matrix own = dense::product(columns.block(first, first, size, size), part.columns);
  const Vector with_constant = dense::inner_product(part.columns, columns.block(first, k, size, 1));
  return dense::column_dots(own, part.columns) +
         part.means.cwiseProduct(columns(k, k) * part.means - 2 * with_constant);
}

void WorkingSet::place() {
  size_ = 0;
  for (Index e = 0; e < layout_.dense_slots; ++e) {
    for (Component& component : effects_[e]->components) {
      component.range = {size_, component.rank};
      size_ += extent(component).size;
    }
  }
  for (std::size_t e = layout_.dense_slots; e < effects_.size(); ++e) {
    const Slot& slot = layout_.slots[e];
    effects_[e]->components[0].range = {size_ + slot.first - layout_.dense_columns,
                                        slot.design->columns()};
  }
}

Range WorkingSet::extent(const Component& component) const {
  return {component.range.first, std::max(component.range.size, component.value.size())};
}

template <class Visit>
void WorkingSet::for_each_dense(const Visit& visit) const {
  for (Index e = 0; e < layout_.dense_slots; ++e) {
    for (const Component& component : effects_[e]->components) {
      if (const Range range = extent(component); range.size > 0) visit(e, *component.part, range);
    }
  }
}

Matrix WorkingSet::to_coefficients(dense::In x) const {
  Matrix out = Matrix::Zero(x.rows(), size_);
  for_each_dense([&](Index e, const Part& part, Range range) {
    const Slot& slot = layout_.slots[e];
    for (Index j = 0; j < range.size; ++j) {
      dense::add_multiple(x.col(slot.parameter), -part.means[j], out.col(range.first + j));
    }
    dense::add_product(x.middleCols(slot.first, part.columns.rows()),
                       part.columns.leftCols(range.size), out.middleCols(range.first, range.size));
  });
  return out;
}

Matrix WorkingSet::to_columns(dense::In x) const { return expand(x, &Part::columns); }
Matrix WorkingSet::to_terms(dense::In x) const { return expand(x, &Part::coefficients); }

Matrix WorkingSet::all_to_coefficients(dense::In x) const {
  const Matrix own = to_coefficients(dense::transpose(x.topRows(layout_.dense_columns)));
  return dense::stacked(dense::transpose(own), x.bottomRows(layout_.sparse_columns()));
}

Matrix WorkingSet::all_to_columns(dense::In x) const {
  const Matrix own = to_columns(dense::transpose(x.topRows(size_)));
  return dense::stacked(dense::transpose(own), x.bottomRows(layout_.sparse_columns()));
}

Matrix WorkingSet::expand(dense::In x, Matrix Part::* map) const {
  std::vector<Index> firsts{0};
  for (Index e = 0; e < layout_.dense_slots; ++e) {
    const TermSpec& spec = *effects_[e]->spec;
    firsts.push_back(firsts.back() +
                     (map == &Part::columns ? spec.design->columns() : spec.coefficients()));
  }
  Matrix out = Matrix::Zero(x.rows(), firsts.back());
  for_each_dense([&](Index e, const Part& part, Range range) {
    const auto own = x.middleCols(range.first, range.size);
    dense::add_outer_product(own, (part.*map).leftCols(range.size),
                             out.middleCols(firsts[e], firsts[e + 1] - firsts[e]));
    dense::add_product(own, -part.means.head(range.size), out.col(effects_[e]->parameter));
  });
  return out;
}

Vector WorkingSet::values() const {
  Vector out = Vector::Zero(size_ + layout_.sparse_columns());
  for (const Effect* effect : effects_) {
    for (const Component& component : effect->components) {
      out.segment(component.range.first, component.value.size()) = component.value;
    }
  }
  return out;
}

void WorkingSet::set_values(const Vector& values, bool is_whole) {
  for (Effect* effect : effects_) {
    for (Component& component : effect->components) {
      const Index fitted = component.is_in() ? component.range.size : 0;
      const Index size = is_whole ? fitted : std::max(fitted, component.value.size());
      component.value = values.segment(component.range.first, size);
    }
  }
}

}  // namespace distboost::joint
