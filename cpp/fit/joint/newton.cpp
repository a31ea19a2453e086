#include "fit/joint/newton.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "fit/joint/selection.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// A direction is fitted if its information is at least this share of the ridge.
constexpr double kLeastShare = 0.01;
constexpr Index kLeastRank = 5;
// An unpenalised direction is aliased if the earlier ones leave this share of its information.
constexpr double kAliased = 1e-9;
// Shares of the diagonal that are added until the information can be factorised.
constexpr double kDampings[] = {1e-13, 1e-9, 1e-6, 1e-3, 1};
// A sparse effect that is out has its largest ridge times e to this power.
constexpr double kSparseOut = 15;
// How many of a part's leading directions show the dispersion over groups.
constexpr Index kLeadingDirections = 3;

}  // namespace

Newton::Newton(Model& model, Rows& rows, ThreadPool& pool, const Scepticism& scepticism)
    : model_(model), rows_(rows), pool_(pool), scepticism_(scepticism), products_(rows, pool) {}

void Newton::set_free(ParameterSet free) {
  free_ = free;
  drift_ = kOut;
}

void Newton::refresh(double drift) {
  if (drift_ > drift) {
    rows_.linearise(free_, Information::kWorking);
    products_.forget();
    drift_ = 0;
    variances_are_stale_ = true;
  }
  rows_.update_scores();
}

double Newton::mean_information(int k) const {
  return rows_.total_information(k) / rows_.state().weights().total;
}

double Newton::dispersion(const Effect& effect) const {
  if (effect.entry == Entry::kKept) return 1;
  return scepticism_.strictness * rows_.dispersion(effect.parameter);
}

void Newton::assemble() {
  set_.emplace(model_);
  products_.arrange(set_->layout());
  choose_ranks();
  set_->place();
  project();
}

void Newton::choose_ranks() {
  for (Index e = 0; e < set_->layout().dense_slots; ++e) {
    Effect& effect = *set_->effects()[e];
    for (Component& component : effect.components) {
      const Index size = component.part->size();
      if (!component.is_in() && !effect.is_trial) {
        component.rank = 0;
      } else if (size <= kLeastRank || component.rule != Rule::kEvidence ||
                 effect.spec->constraint) {
        component.rank = size;
      } else {
        const Vector own = set_->information_of(e, *component.part, products_.dense_information());
        const double ridge = component.is_in() ? component.ridge : component.offered_ridge;
        Index needed = size;
        while (needed > kLeastRank && own[needed - 1] < kLeastShare * ridge) --needed;
        const bool holds = needed <= component.rank && component.rank <= needed + 2;
        if (!component.is_in() || !holds) component.rank = needed;
      }
    }
  }
}

void Newton::project() {
  const Layout& layout = set_->layout();
  const Matrix half = set_->to_coefficients(products_.dense_information());
  information_.dense = set_->to_coefficients(half.topRows(layout.dense_columns).transpose());
  information_.mixed = half.bottomRows(layout.sparse_columns());
  information_.sparse = products_.sparse_information();
}

void Newton::drop_aliased() {
  assemble();
  for (int k = 0; k < model_.parameters(); ++k) {
    Matrix left = information_.dense;
    for (Index e = 0; e < set_->layout().dense_slots; ++e) {
      Effect& effect = *set_->effects()[e];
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

Vector Newton::ridges() const {
  Vector out = Vector::Constant(set_->size(), kOut);
  for (Index e = 0; e < set_->layout().dense_slots; ++e) {
    for (const Component& component : set_->effects()[e]->components) {
      out.segment(component.range.first, component.range.size).setConstant(component.ridge);
    }
  }
  return out;
}

RidgeRange Newton::sparse_range(const Effect& effect) const {
  const auto [first, size] = effect.components[0].range;
  const Vector information = information_.sparse.diagonal();
  return RidgeRange(information.segment(first - set_->size(), size).sum() /
                    Vector(effect.spec->sparse_penalty.diagonal()).sum());
}

SparseMatrix Newton::sparse_penalty() const {
  std::vector<Eigen::Triplet<double>> entries;
  for (std::size_t e = set_->layout().dense_slots; e < set_->effects().size(); ++e) {
    const Effect& effect = *set_->effects()[e];
    const Component& component = effect.components[0];
    const Index first = component.range.first - set_->size();
    const double ridge =
        component.is_in() ? component.ridge : std::exp(sparse_range(effect).upper + kSparseOut);
    for (Index j = 0; j < component.range.size; ++j) {
      for (SparseMatrix::InnerIterator entry(effect.spec->sparse_penalty, j); entry; ++entry) {
        entries.emplace_back(first + entry.row(), first + j, ridge * entry.value());
      }
    }
  }
  SparseMatrix out(set_->layout().sparse_columns(), set_->layout().sparse_columns());
  out.setFromTriplets(entries.begin(), entries.end());
  return out;
}

void Newton::factorise() {
  pool_.progress().poll();
  posterior_ = std::make_unique<Posterior>(information_, ridges(), sparse_penalty());
}

void Newton::set_row_variances(const Blocks& covariance, ParameterSet wanted, bool crossed) {
  Matrix half(set_->layout().columns, set_->size());
  half << set_->to_columns(covariance.dense).transpose(), covariance.mixed;
  products_.set_variances(set_->to_columns(half), covariance.sparse, wanted, crossed);
}

// Where rows come in groups, a term's scores are summed within each, as in a sandwich estimator.
void Newton::set_dispersions() {
  for (Effect* effect : set_->effects()) effect->dispersion = dispersion(*effect);
  const Design* groups = scepticism_.groups;
  if (!groups || groups->columns() < 2) return;
  const Index count = groups->columns(), rows = rows_.size();
  const auto by_group = [&](const Design& design, const double* values) {
    Matrix sums(count, design.columns());
    Reducer::sum_serially(rows, rows, sums.data(), sums.size(), [&](Index first, Index size) {
      gram(*groups, design, values + first, first, size, dense::view_of(sums));
    });
    return sums;
  };
  const Design& ones = *model_.effects()[0].spec->design;
  const Vector shares =
      by_group(ones, rows_.state().weights().values) / rows_.state().weights().total;
  if (!(shares.squaredNorm() < 1 - 1e-9)) return;
  pool_.for_each(set_->layout().dense_slots, 3.0 * rows, [&](Index e, int) {
    Effect& effect = *set_->effects()[e];
    if (effect.entry == Entry::kKept || effect.spec->random) return;
    const double* scores = rows_.scores(effect.parameter);
    const Matrix own = by_group(*effect.spec->design, scores), constant = by_group(ones, scores);
    double ratios = 0, directions = 0;
    for (const Component& component : effect.components) {
      const Index size = std::min(component.range.size, kLeadingDirections);
      Matrix sums = dense::product(own, component.part->columns.leftCols(size));
      dense::add_outer_product(constant, -component.part->means.head(size), sums);
      // What all groups share is signal.
      dense::add_product(shares, -sums.colwise().sum(), sums);
      for (Index j = 0, i = component.range.first; j < size; ++j, ++i, ++directions) {
        ratios += sums.col(j).squaredNorm() / information_.dense(i, i);
      }
    }
    const double ratio = ratios / std::max(directions, 1.0) / (1 - shares.squaredNorm());
    effect.dispersion = std::max(effect.dispersion, scepticism_.strictness * ratio);
  });
}

void Newton::tune_sparse(Effect& effect, const Vector& score, double least_gain, Gains& gains) {
  Component& component = effect.components[0];
  if (!effect.is_in && !effect.is_trial) return;
  const Vector values = set_->values();
  const RidgeRange range = sparse_range(effect);
  const double old = component.ridge;
  const Profile profile = [&](double x) {
    pool_.progress().poll();
    component.ridge = std::exp(x);
    Posterior posterior(information_, ridges(), sparse_penalty());
    component.ridge = old;
    posterior.set_score(score, values);
    const Marginal marginal = posterior.marginal();
    return Marginal{marginal.fit, marginal.complexity - component.range.size * x};
  };
  const double start = component.is_in() ? std::log(old) : range.upper - 10;
  const double x =
      ridge_by_rule(effect, component, profile, range, mean_information(effect.parameter),
                    [&] { return climb(profile, effect.dispersion, start, range).log_ridge; });
  const double best = profile(x).evidence(effect.dispersion);
  effect.evidence = best - profile(range.upper + kSparseOut).evidence(effect.dispersion);
  const double surplus = effect.evidence - model_.price(effect);
  if (!effect.is_in) {
    if (surplus <= kEntryMargin) return;
    model_.enter(effect);
    gains.entries += surplus;
  } else if (surplus <= 0) {
    model_.leave(effect);
    component.ridge = kOut;
    gains.ridges -= surplus;
    return;
  } else {
    const double gain = component.rule == Rule::kEvidence
                            ? best - profile(start).evidence(effect.dispersion)
                            : (x - start) * (x - start);
    if (gain <= least_gain) return;
    gains.ridges += gain;
  }
  component.ridge = std::exp(x);
}

Gains Newton::revise(std::optional<double> least_gain, Vector& target) {
  factorise();
  if (least_gain && variances_are_stale_ && rows_.uncertain_locations().any()) {
    set_row_variances(posterior_->covariance(), rows_.uncertain_locations(), false);
    rows_.update_scores();
  }
  variances_are_stale_ = false;
  const Layout& layout = set_->layout();
  const Vector columns = products_.scores(layout);
  Vector score(set_->size() + layout.sparse_columns());
  score << set_->to_coefficients(columns.head(layout.dense_columns).transpose()).transpose(),
      columns.tail(layout.sparse_columns());
  Gains gains;
  if (least_gain) set_dispersions();
  if (least_gain && layout.sparse_columns() > 0) {
    for (std::size_t e = layout.dense_slots; e < set_->effects().size(); ++e) {
      tune_sparse(*set_->effects()[e], score, *least_gain, gains);
    }
    factorise();
  }
  posterior_->set_score(score, set_->values());
  PerParameter means{};
  for (int k = 0; k < model_.parameters(); ++k) means[k] = mean_information(k);
  Selection selection(model_, *set_, posterior_->sweep(), information_.dense.diagonal(), means);
  if (least_gain) {
    gains.entries += selection.enter_trials();
    gains.ridges += selection.tune_ridges(*least_gain);
    gains.ridges += selection.remove_weak();
  }
  target = posterior_->complete(selection.constrained_mode());
  if (!target.allFinite()) throw NotPositive{};
  return gains;
}

Gains Newton::step(std::optional<double> least_gain) {
  assemble();
  Gains gains;
  Vector target;
  for (const double* damping = kDampings;; ++damping) {
    if (damping == std::end(kDampings)) throw std::domain_error("the information is not finite");
    auto diagonal = information_.dense.diagonal().array();
    diagonal = diagonal.abs() * (1 + *damping) + 1e-250;
    try {
      gains = revise(least_gain, target);
      break;
    } catch (const NotPositive&) {
    }
  }
  const Index size = set_->size(), rest = set_->layout().sparse_columns();
  const Vector values = set_->values();
  double penalty = 0;
  for (std::size_t e = 0; e < set_->effects().size(); ++e) {
    Effect& effect = *set_->effects()[e];
    effect.is_trial = false;
    for (const Component& component : effect.components) {
      const auto [first, count] = component.range;
      if (!component.is_in()) {
        target.segment(first, count).setZero();
        continue;
      }
      const Vector change = target.segment(first, count) - values.segment(first, count);
      penalty +=
          component.ridge * (component.part ? change.squaredNorm()
                                            : change.dot(effect.spec->sparse_penalty * change));
    }
  }
  const Vector change = target - values;
  const StepSize length{std::max(change.dot(information_.times(change)), 0.0), penalty};
  Vector columns(set_->layout().columns);
  columns << set_->to_columns(change.head(size).transpose()).transpose(), change.tail(rest);
  products_.set_direction(columns);
  gains.share = rows_.step(length);
  gains.step = (length.information + length.penalty) / 2;
  set_->set_values(gains.share == 1 ? target : Vector(values + gains.share * change),
                   gains.share == 1);
  drift_ += gains.share * std::sqrt(length.information / rows_.state().weights().total);
  if (gains.share < 1 || rows_.largest_move() > 0.25) drift_ = kOut;
  return gains;
}

std::vector<double> Newton::degrees_of_freedom() const {
  const Blocks covariance = posterior_->covariance();
  const Vector shrinkage = covariance.sparse.cwiseProduct(posterior_->penalty()) *
                           Vector::Ones(covariance.sparse.cols());
  std::vector<double> out;
  for (const Effect* effect : set_->effects()) {
    out.push_back(0);
    for (const Component& component : effect->components) {
      const auto [first, size] = component.range;
      if (!component.is_in()) continue;
      out.back() += size;
      out.back() -= component.part
                        ? component.ridge * covariance.dense.diagonal().segment(first, size).sum()
                        : shrinkage.segment(first - set_->size(), size).sum();
    }
  }
  return out;
}

std::vector<double> Newton::signals() const {
  const Vector values = set_->values();
  const Matrix& columns = products_.dense_information();
  std::vector<double> out;
  for (std::size_t e = 0; e < set_->effects().size(); ++e) {
    const Effect& effect = *set_->effects()[e];
    const Slot& slot = set_->layout().slots[e];
    const Index size = slot.design->columns(), k = slot.parameter;
    Vector own = Vector::Zero(size);
    for (const Component& component : effect.components) {
      const Vector& value = component.value;
      if (component.part)
        dense::add_product(component.part->columns.leftCols(value.size()), value, own);
      if (!component.part && value.size() > 0) own = value;
    }
    const Index first = slot.first - set_->layout().dense_columns;
    const double square =
        set_->is_sparse(e)
            ? own.dot(information_.sparse.block(first, first, size, size) * own)
            : own.dot(
                  dense::product(columns.block(slot.first, slot.first, size, size), own).col(0));
    const double total = own.dot(columns.col(k).segment(slot.first, size));
    out.push_back(std::max(square - total * total / columns(k, k), 0.0) / 2);
  }
  return out;
}

Inference Newton::infer() {
  Inference out;
  Blocks covariance = posterior_->covariance();
  set_row_variances(covariance, free_, true);
  out.leave_one_out_risk = rows_.leave_one_out_risk();
  rows_.linearise(free_, Information::kObserved);
  products_.forget();
  products_.arrange(set_->layout());
  project();
  try {
    factorise();
    covariance = posterior_->covariance();
    out.is_observed = true;
  } catch (const NotPositive&) {
    // At a bound, or in a direction that the data say nothing about. The working one remains.
  }
  out.covariance = set_->to_terms(set_->to_terms(covariance.dense).transpose());
  out.sparse_variances = covariance.sparse.diagonal();
  return out;
}

}  // namespace distboost::joint
