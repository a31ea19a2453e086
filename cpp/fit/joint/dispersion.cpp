#include "fit/joint/dispersion.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace distboost::joint {

using dense::Matrix, dense::Vector;

// How many of a part's leading directions show the dispersion over groups.
constexpr Index kLeadingDirections = 3;
// About so many sums by group are held at a time.
constexpr Index kMostSums = 1 << 22;

double Dispersion::of_rows(const Effect& effect, const Rows& rows) const {
  // A random effect may be the cause of the excess, and its ridge is reported as a variance.
  if (effect.entry == Entry::kKept || effect.spec->random) return effect.spec->group_weight;
  return strictness * rows.dispersion(effect.parameter);
}

// Where rows come in groups, a term's scores are summed within each, as in a sandwich estimator.
void Dispersion::set(Quadratic& quadratic, const Rows& rows) const {
  const WorkingSet& set = quadratic.set();
  for (Effect* effect : set.effects()) effect->dispersion = of_rows(*effect, rows);
  if (!groups || groups->columns() < 2) return;
  const Products& products = quadratic.products();
  const Design& ones = *set.effects()[0]->spec->design;
  Layout of_ones;
  of_ones.add(0, ones);
  const Vector shares = products.by_group(*groups, of_ones, false) / rows.state().weights().total;
  if (!(shares.squaredNorm() < 1 - 1e-9)) return;
  const auto judge = [&](Effect& effect, dense::In own, dense::In constant) {
    double ratios = 0, directions = 0;
    for (const Component& component : effect.components) {
      const Index size = std::min(component.range.size, kLeadingDirections);
      Matrix sums = dense::product(own, component.part->columns.leftCols(size));
      dense::add_outer_product(constant, -component.part->means.head(size), sums);
      // What all groups share is signal.
      dense::add_product(shares, -sums.colwise().sum(), sums);
      for (Index j = 0, i = component.range.first; j < size; ++j, ++i, ++directions) {
        ratios += dense::dot(sums.col(j), sums.col(j)) / quadratic.information().dense(i, i);
      }
    }
    const double ratio = ratios / std::max(directions, 1.0) / (1 - shares.squaredNorm());
    effect.dispersion = std::max(effect.dispersion, strictness * ratio);
  };
  for (Index e = 0; e < set.layout().dense_slots;) {
    Layout wave;
    std::vector<std::array<Index, 3>> places;  // An effect, its first column, and its constant's.
    std::map<int, Index> constants;
    for (; e < set.layout().dense_slots && wave.columns * groups->columns() < kMostSums; ++e) {
      const Effect& effect = *set.effects()[e];
      if (effect.entry == Entry::kKept || effect.spec->random) continue;
      const auto [constant, is_new] = constants.emplace(effect.parameter, wave.columns);
      if (is_new) wave.add(effect.parameter, ones);
      places.push_back({e, wave.columns, constant->second});
      wave.add(effect.parameter, *effect.spec->design);
    }
    if (places.empty()) break;
    const Matrix sums = products.by_group(*groups, wave, true);
    rows.state().pool().for_each(places.size(), 10.0 * sums.rows(), [&](Index j, int) {
      const auto [own, first, constant] = places[j];
      Effect& effect = *set.effects()[own];
      judge(effect, sums.middleCols(first, effect.spec->design->columns()), sums.col(constant));
    });
  }
}

}  // namespace distboost::joint
