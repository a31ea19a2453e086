#include "fit/joint/masked.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/ridge.hpp"

namespace distboost::joint {
namespace {

using dense::Vector;

// The variance of the noise is lowered by this factor so many times, with some passes at each.
constexpr double kFactor = 2;
constexpr int kLevels = 14, kPasses = 3;
// Each part pays this for its tuned ridge, or enough useless ones would fit any rows.
constexpr double kRidgePrice = 1;
// What the best model of the search must gain, since it is the best of many.
constexpr double kLeastGain = 3;
// A family without a scale speaks against overdispersion like so many rows. Or else a small table
// of counts could not tell the largest effects from it. Not so beside a smooth, which fits any
// rows.
constexpr double kTrust = 6;

// What is known of the noise's variance.
struct NoiseLevels {
  double rows;
  double least;
  double trust;  // In rows that say it is one.
};

// A Normal linear model for one predictor's working response, with an unknown variance.
class Working {
 public:
  Working(Model& model, Sweep sweep, Vector information, double squares, NoiseLevels noise)
      : model_(model),
        sweep_(std::move(sweep)),
        information_(std::move(information)),
        squares_(squares),
        noise_(noise) {}

  double variance() const { return std::max(squares_ / noise_.rows, noise_.least); }
  double evidence() const {
    const double count = noise_.rows + noise_.trust;
    return -(count * std::log(variance()) + squares_ / variance()) / 2 - cost_;
  }
  const Vector& ridges() const { return sweep_.ridges(); }

  // Gives the effect the ridges, or the absence, that are best if the noise has this variance.
  void revise(Effect& effect, double variance) {
    const bool is_selected = effect.entry == Entry::kSelected, was_in = effect.is_in;
    double evidence = 0;
    for (const Component& own : effect.components) {
      if (own.range.size == 0 || own.rule != Rule::kEvidence) continue;
      const dense::Tridiagonal form = sweep_.adjusted(own.range);
      const Optimum best = best_ridge(form, variance, RidgeRange(information_[own.range.first]));
      const bool stays = !is_selected || best.evidence > kRidgePrice;
      set_ridge(own.range, form, stays ? std::exp(best.log_ridge) : kOut);
      if (stays) evidence += best.evidence - kRidgePrice;
    }
    if (!is_selected) return;
    if (was_in) model_.leave(effect);
    const double price = model_.price(effect);
    if (evidence > price) {
      model_.enter(effect);
    } else {
      for (const Component& own : effect.components) {
        if (own.range.size > 0 && sweep_.is_in(own.range.first))
          set_ridge(own.range, sweep_.adjusted(own.range), kOut);
      }
    }
    cost_ += (effect.is_in - was_in) * price;
  }

 private:
  void set_ridge(Range range, const dense::Tridiagonal& form, double ridge) {
    for (const auto& [sign, own] : {std::pair{-1, ridges()[range.first]}, std::pair{1, ridge}}) {
      if (own == kOut) continue;
      const Marginal marginal = marginal_at(form, own);
      squares_ -= sign * marginal.fit;
      cost_ += sign * (marginal.complexity / 2 + kRidgePrice);
    }
    sweep_.set_ridge(range, ridge);
  }

  Model& model_;
  Sweep sweep_;
  Vector information_;
  double squares_;  // With the penalty.
  NoiseLevels noise_;
  double cost_ = 0;
};

Working working_model(Model& model, Quadratic& quadratic, const Rows& rows, int k) {
  const WorkingSet& set = quadratic.set();
  Vector ridges = Vector::Constant(set.size(), kOut);
  for (const Effect* effect : set.effects()) {
    for (const Component& own : effect->components) {
      if (effect->parameter == k) ridges.segment(own.range.first, own.range.size).fill(own.ridge);
    }
  }
  const Vector values = dense::where_finite(ridges, set.values()), score = quadratic.score();
  const Vector pull = dense::where_finite(ridges, dense::row_scaled(ridges, values));
  Sweep sweep(quadratic.information().dense, ridges);
  sweep.set_score(score, values);
  double squares = pull.dot(values) - dense::dot(score - pull, sweep.mean() - values);
  std::vector<double> room(rows.size());
  const double* scores = rows.scores(k);
  const double* information = rows.information().entry(k, k, 0, rows.size(), room.data());
  for (Index i = 0; i < rows.size(); ++i) {
    if (information[i] > 0) squares += scores[i] * scores[i] / information[i];
  }
  const double count =
      rows.state().weights().total - (ridges.size() - dense::count_above(ridges, 0));
  // A family without a scale has at least the noise that its information says.
  const ParameterSet uncertain = rows.uncertain_locations();
  const bool has_scale = uncertain[k] && uncertain != rows.free();
  const auto is_smooth = [](const Effect* effect) {
    return static_cast<bool>(effect->spec->penalty);
  };
  const bool trusts =
      !has_scale && std::none_of(set.effects().begin(), set.effects().end(), is_smooth);
  const NoiseLevels noise{std::max(count, 1.0), has_scale ? std::pow(kFactor, -kLevels) : 1,
                          trusts * kTrust};
  return {model, std::move(sweep), quadratic.information().dense.diagonal(), squares, noise};
}

// The best ridges, or none if they gain too little. It leaves the effects' membership changed.
Vector search(Working working, const std::vector<Effect*>& effects) {
  const double first = working.variance();
  double most = working.evidence() + kLeastGain, variance = first;
  Vector best;
  for (int level = 0; level < kLevels; ++level) {
    variance /= kFactor;
    for (int pass = 0; pass < kPasses; ++pass) {
      for (Effect* effect : effects) working.revise(*effect, variance);
    }
    if (working.evidence() > most && working.variance() < first / kFactor) {
      most = working.evidence();
      best = working.ridges();
    }
  }
  return best;
}

}  // namespace

bool enter_masked(Model& model, Quadratic& quadratic, const Rows& rows, int k) {
  const WorkingSet& set = quadratic.set();
  if (set.layout().sparse_columns() > 0) return false;
  const auto is_open = [](const Component& own) {
    return own.rule == Rule::kEvidence && own.may_vanish();
  };
  std::vector<Effect*> effects;
  for (Effect* effect : set.effects()) {
    if (effect->parameter != k || effect->term == 0 || effect->spec->constraint) continue;
    const auto& parts = effect->components;
    if (effect->entry != Entry::kSelected || std::all_of(parts.begin(), parts.end(), is_open))
      effects.push_back(effect);
  }
  // Rounding must not decide between copies of one column.
  std::stable_sort(effects.begin(), effects.end(), [](auto a, auto b) {
    return static_cast<float>(a->evidence) > static_cast<float>(b->evidence);
  });
  std::vector<Effect> before;
  for (const Effect* effect : effects) before.push_back(*effect);
  Vector ridges;
  try {
    ridges = search(working_model(model, quadratic, rows, k), effects);
  } catch (const NotPositive&) {
  }
  for (std::size_t e = 0; e < effects.size(); ++e) {
    Effect& effect = *effects[e];
    if (effect.is_in) model.leave(effect);
    if (before[e].is_in) model.enter(effect);
    effect = before[e];
    for (Component& own : effect.components) {
      if (ridges.size() == 0 || own.range.size == 0 || ridges[own.range.first] == kOut) continue;
      own.ridge = ridges[own.range.first];
      model.enter(effect);
    }
  }
  return ridges.size() > 0;
}

}  // namespace distboost::joint
