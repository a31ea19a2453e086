#include "fit/joint/dispersion.hpp"

#include <algorithm>

namespace distboost::joint {

using dense::Matrix, dense::Vector;

// How many of a part's leading directions show the dispersion over groups.
constexpr Index kLeadingDirections = 3;

double Dispersion::of_rows(const Effect& effect, const Rows& rows) const {
  // A random effect may be the cause of the excess, and its ridge is reported as a variance.
  if (effect.entry == Entry::kKept || effect.spec->random) return 1;
  return strictness * rows.dispersion(effect.parameter);
}

// Where rows come in groups, a term's scores are summed within each, as in a sandwich estimator.
void Dispersion::set(Quadratic& quadratic, const Rows& rows) const {
  const WorkingSet& set = quadratic.set();
  for (Effect* effect : set.effects()) effect->dispersion = of_rows(*effect, rows);
  if (!groups || groups->columns() < 2) return;
  const Index count = groups->columns(), all = rows.size();
  const auto by_group = [&](const Design& design, const double* values) {
    Matrix sums(count, design.columns());
    Reducer::sum_serially(all, all, sums.data(), sums.size(), [&](Index first, Index size) {
      gram(*groups, design, values + first, first, size, dense::view_of(sums));
    });
    return sums;
  };
  const Design& ones = *set.effects()[0]->spec->design;
  const Vector shares =
      by_group(ones, rows.state().weights().values) / rows.state().weights().total;
  if (!(shares.squaredNorm() < 1 - 1e-9)) return;
  rows.state().pool().for_each(set.layout().dense_slots, 3.0 * all, [&](Index e, int) {
    Effect& effect = *set.effects()[e];
    if (effect.entry == Entry::kKept || effect.spec->random) return;
    const double* scores = rows.scores(effect.parameter);
    const Matrix own = by_group(*effect.spec->design, scores), constant = by_group(ones, scores);
    double ratios = 0, directions = 0;
    for (const Component& component : effect.components) {
      const Index size = std::min(component.range.size, kLeadingDirections);
      Matrix sums = dense::product(own, component.part->columns.leftCols(size));
      dense::add_outer_product(constant, -component.part->means.head(size), sums);
      // What all groups share is signal.
      dense::add_product(shares, -sums.colwise().sum(), sums);
      for (Index j = 0, i = component.range.first; j < size; ++j, ++i, ++directions) {
        ratios += sums.col(j).squaredNorm() / quadratic.information().dense(i, i);
      }
    }
    const double ratio = ratios / std::max(directions, 1.0) / (1 - shares.squaredNorm());
    effect.dispersion = std::max(effect.dispersion, strictness * ratio);
  });
}

}  // namespace distboost::joint
