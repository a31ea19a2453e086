#include "fit/joint/quadratic.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// A direction is fitted if its information is at least this share of the ridge, or of the first
// direction's: equal groups must all have a say in whether their ridge falls again.
constexpr double kLeastShare = 0.01;
constexpr Index kLeastRank = 5;
// An unpenalised direction is aliased if the earlier ones leave this share of its information.
constexpr double kAliased = 1e-9;

}  // namespace

Quadratic::Quadratic(Model& model, Products& products)
    : model_(model), products_(products), set_(model) {
  products_.arrange(set_.layout());
  choose_ranks();
  set_.place();
  project();
}

void Quadratic::choose_ranks() {
  for (Index e = 0; e < set_.layout().dense_slots; ++e) {
    Effect& effect = *set_.effects()[e];
    for (Component& component : effect.components) {
      const Index size = component.part->size();
      if (!component.is_in() && !effect.is_trial) {
        component.rank = 0;
      } else if (size <= kLeastRank || component.rule != Rule::kEvidence ||
                 effect.spec->constraint || component.is_tied()) {
        component.rank = size;
      } else {
        const Vector own = set_.information_of(e, *component.part, products_.dense_information());
        const double ridge = component.is_in() ? component.ridge : component.offered_ridge;
        Index needed = size;
        while (needed > kLeastRank && own[needed - 1] < kLeastShare * std::min(ridge, own[0]))
          --needed;
        const bool holds = needed <= component.rank && component.rank <= needed + 2;
        if (!component.is_in() || !holds) component.rank = needed;
      }
    }
  }
}

void Quadratic::project() {
  const Layout& layout = set_.layout();
  const Matrix half = set_.to_coefficients(products_.dense_information());
  information_.dense = set_.to_coefficients(dense::transpose(half.topRows(layout.dense_columns)));
  information_.mixed = half.bottomRows(layout.sparse_columns());
  information_.sparse = products_.sparse_information();
}

void Quadratic::drop_aliased() {
  for (std::size_t e = set_.layout().dense_slots; e < set_.effects().size(); ++e) {
    Effect& effect = *set_.effects()[e];
    if (effect.components[0].rule != Rule::kZero) continue;
    effect.components[0].ridge = std::exp(sparse_range(effect).lower);
  }
  Posterior after_sparse(information_, Vector::Constant(set_.size(), kOut), penalty(),
                         model_.ordering);
  for (int k = 0; k < model_.parameters(); ++k) {
    Matrix left = after_sparse.sweep().block({0, set_.size()});
    for (Index e = 0; e < set_.layout().dense_slots; ++e) {
      Effect& effect = *set_.effects()[e];
      for (Component& component : effect.components) {
        if (effect.parameter != k || component.rule != Rule::kZero) continue;
        std::vector<Index> kept;
        for (Index j = 0, i = component.range.first; j < component.range.size; ++j, ++i) {
          if (effect.term != 0 && left(i, i) <= kAliased * information_.dense(i, i)) continue;
          kept.push_back(j);
          const Index rest = left.rows() - i;
          dense::add_square(left.col(i).tail(rest) / std::sqrt(left(i, i)), -1,
                            left.bottomRightCorner(rest, rest));
        }
        const bool is_new = component.value.size() == 0;
        if (!is_new || static_cast<Index>(kept.size()) == component.range.size) continue;
        model_.restrict(component, kept);
        if (kept.empty()) component.ridge = kOut;
      }
    }
  }
}

Vector Quadratic::ridges() const {
  Vector out = Vector::Constant(set_.size(), kOut);
  for (Index e = 0; e < set_.layout().dense_slots; ++e) {
    for (const Component& component : set_.effects()[e]->components) {
      out.segment(component.range.first, component.range.size).setConstant(component.ridge);
    }
  }
  return out;
}

RidgeRange Quadratic::sparse_range(const Effect& effect) const {
  const auto [first, size] = effect.components[0].range;
  const Vector information = sparse::diagonal(information_.sparse);
  return RidgeRange(information.segment(first - set_.size(), size).sum() /
                    sparse::diagonal(effect.spec->sparse_penalty).sum());
}

SparseMatrix Quadratic::penalty() const {
  sparse::Entries entries;
  for (std::size_t e = set_.layout().dense_slots; e < set_.effects().size(); ++e) {
    const Effect& effect = *set_.effects()[e];
    const Component& component = effect.components[0];
    const Index first = component.range.first;
    const double ridge = component.is_in() ? component.ridge : std::exp(sparse_out(effect));
    sparse::for_each_entry(effect.spec->sparse_penalty, [&](Index i, Index j, double value) {
      entries.emplace_back(first + i, first + j, ridge * value);
    });
  }
  for (const Tie& tie : model_.ties()) {
    const Matrix precision = tie.precision();
    for (Index a = 0; a < precision.rows(); ++a) {
      for (Index b = 0; b < precision.cols(); ++b) {
        if (a == b) continue;
        tie.for_each_entry(a, b, [&](Index i, Index j, double value) {
          entries.emplace_back(i, j, precision(a, b) * value);
        });
      }
    }
  }
  const Index size = set_.size() + set_.layout().sparse_columns();
  return sparse::from_entries(size, size, entries);
}

std::unique_ptr<Posterior> Quadratic::posterior() const {
  return std::make_unique<Posterior>(information_, ridges(), penalty(), model_.ordering);
}

Vector Quadratic::score() const {
  return set_.all_to_coefficients(products_.scores(set_.layout()));
}

void Quadratic::damp(double share) {
  auto diagonal = information_.dense.diagonal().array();
  diagonal = diagonal.abs() * (1 + share) + 1e-250;
}

void Quadratic::set_direction(const Vector& change) {
  products_.set_direction(set_.all_to_columns(change));
}

Matrix Quadratic::column_covariance(const Blocks& covariance) const {
  return set_.to_columns(
      dense::stacked(dense::transpose(set_.to_columns(covariance.dense)), covariance.mixed));
}

std::vector<double> degrees_of_freedom(const WorkingSet& set, const Blocks& covariance,
                                       const SparseMatrix& penalty) {
  const Vector variances = covariance.dense.diagonal();
  Vector shrinkage = Vector::Zero(penalty.rows());
  sparse::for_each_entry(penalty, [&](Index i, Index j, double value) {
    shrinkage[i] += value * covariance.at(i, j);
  });
  std::vector<double> out;
  for (const Effect* effect : set.effects()) {
    out.push_back(0);
    for (const Component& component : effect->components) {
      const auto [first, size] = component.range;
      if (!component.is_in()) continue;
      out.back() += size - shrinkage.segment(first, size).sum();
      if (component.part) out.back() -= component.ridge * variances.segment(first, size).sum();
    }
  }
  return out;
}

}  // namespace distboost::joint
