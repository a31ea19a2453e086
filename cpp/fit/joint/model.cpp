#include "fit/joint/model.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

// A predictor's share of terms in the model starts from that of all predictors, with this weight.
constexpr double kPooledTerms = 10;

// Evidence between these is weak. A useless line, and a useless wider part, has it so often.
constexpr double kWeak = 1.5, kStrong = 6, kLineChance = 0.0165, kWideChance = 0.035;
// Weak evidence beyond chance, less so many standard deviations, stands for so many real effects.
constexpr double kDeviations = 1, kRealPerWeak = 5;
// A prior is learnt from at least so many lines, and is used if the weak ones gain this much by it.
// Lines without effects seem to gain about a half, but 5 by chance, and about 10 beside a dozen
// clear effects, from which the prior's Normals infer weak ones.
constexpr double kLeastLines = 200, kLeastWeakGain = 13;

Rule rule_for(const TermSpec& spec, Entry entry, bool is_penalised) {
  if (spec.unpenalised || (!is_penalised && entry == Entry::kKept)) return Rule::kZero;
  if (is_penalised && spec.lambda) return Rule::kLambda;
  return is_penalised && spec.df ? Rule::kEdf : Rule::kEvidence;
}

// That of its last component; negative if that is sparse.
Index size_of(const Effect& effect) {
  const Part* part = effect.components.back().part;
  return part ? part->size() : -effect.spec->coefficients();
}

}  // namespace

double Component::spread(const dense::Vector& coefficients) const {
  const Index size = coefficients.size();
  return std::sqrt(part ? coefficients.cwiseAbs2().dot(part->variances.head(size))
                        : coefficients.squaredNorm() / size);
}

bool Effect::has_value() const {
  return std::any_of(components.begin(), components.end(),
                     [](const Component& component) { return component.value.size() > 0; });
}

bool Effect::is_line() const {
  return entry != Entry::kKept && spec->design->columns() == 1 && components.size() == 1 &&
         components[0].rule == Rule::kEvidence && lower.empty() && !spec->constraint;
}

bool Tie::is_plain() const {
  const SparseMatrix& penalty = effects[0]->spec->sparse_penalty;
  return penalty.nonZeros() == penalty.rows();
}

dense::Matrix Tie::precision() const {
  dense::Matrix out(effects.size(), effects.size());
  for (Index a = 0; a < out.rows(); ++a) {
    for (Index b = 0; b < out.cols(); ++b) out(a, b) = component(a).ties[places[b]];
    out(a, a) = component(a).ridge;
  }
  return out;
}

void Tie::set_precision(const dense::Matrix& precision) {
  for (Index a = 0; a < precision.rows(); ++a) {
    for (Index b = 0; b < precision.cols(); ++b) {
      component(a).ties[places[b]] = precision(std::max(a, b), std::min(a, b));
    }
    component(a).ridge = precision(a, a);
  }
}

void Tie::for_each_entry(Index a, Index b, FunctionRef<void(Index, Index, double)> visit) const {
  const Range left = component(a).range, right = component(b).range;
  for (Index j = 0; component(a).part && j < left.size; ++j) {
    visit(left.first + j, right.first + j, 1);
  }
  sparse::for_each_entry(effects[a]->spec->sparse_penalty, [&](Index i, Index j, double value) {
    visit(left.first + i, right.first + j, value);
  });
}

Model::Model(const std::vector<TermSpec>& terms, const std::vector<Candidate>& candidates,
             int parameters, const double* weights, Index rows, ThreadPool& pool)
    : parameters_(parameters), parts_(terms.size()) {
  shared_variances = selectable_ = rejected_ = selected_ = real_ = PerParameter(parameters, 0.0);
  pool.for_each(terms.size(), 2.0 * rows,
                [&](Index j, int) { parts_[j] = split_term(terms[j], weights, rows); });
  const auto add = [&](const Candidate& candidate) {
    Effect& effect = effects_.emplace_back();
    static_cast<Candidate&>(effect) = candidate;
    effect.spec = &terms[candidate.term];
    for (int& lower : effect.lower) lower += parameters;
    const auto add_component = [&](const Part* part, bool is_penalised) {
      effect.components.emplace_back().part = part;
      effect.components.back().rule = rule_for(*effect.spec, candidate.entry, is_penalised);
    };
    for (const Part& part : parts_[candidate.term]) add_component(&part, part.penalty > 0);
    if (effect.spec->is_sparse()) add_component(nullptr, true);
    selectable_[candidate.parameter] += candidate.entry == Entry::kSelected;
  };
  for (int k = 0; k < parameters; ++k) add({k, 0, Entry::kKept, {}});
  for (const Candidate& candidate : candidates) add(candidate);
  dependants_.resize(effects_.size());
  left_by_wide = PerParameter(parameters, 1.0);
  outside_.resize(parameters);
  line_priors_.resize(parameters);
  for (Effect& effect : effects_) {
    if (effect.kind < 0 || effect.components.empty()) continue;
    // On too few distinct rows, a term has only the part that its penalty leaves free.
    if (const Part* part = effect.components.back().part; part && part->penalty == 0) continue;
    if (effect.kind >= static_cast<int>(alike_.size())) alike_.resize(effect.kind + 1);
    std::vector<Effect*>& like = alike_[effect.kind];
    if (like.empty() || size_of(*like[0]) == size_of(effect)) like.push_back(&effect);
  }
}

std::vector<Tie> Model::ties() const {
  std::vector<Tie> out;
  for (const std::vector<Effect*>& like : alike_) {
    Tie tie;
    for (std::size_t a = 0; a < like.size(); ++a) {
      if (!like[a]->components.back().is_tied()) continue;
      tie.effects.push_back(like[a]);
      tie.places.push_back(a);
    }
    if (!tie.effects.empty()) out.push_back(std::move(tie));
  }
  return out;
}

void Model::enter(Effect& effect) {
  if (effect.is_in) return;
  effect.is_in = true;
  effect.entered = ++entries_;
  selected_[effect.parameter] += effect.entry == Entry::kSelected;
  for (const int lower : effect.lower) ++dependants_[lower];
}

void Model::leave(Effect& effect) {
  effect.is_in = false;
  ++effect.departures;
  selected_[effect.parameter] -= effect.entry == Entry::kSelected;
  for (const int lower : effect.lower) --dependants_[lower];
}

void Model::readmit(Effect& effect) {
  if (effect.is_in) return;
  const Index entered = effect.entered;
  enter(effect);
  effect.entered = entered;
  --effect.departures;
}

void Model::restrict(Component& component, const std::vector<Index>& directions) {
  component.part = component.restricted =
      &restricted_.emplace_back(component.part->subset(directions));
}

void Model::set_outside(std::vector<std::vector<double>> chi_squares, double strictness) {
  outside_ = std::move(chi_squares);
  outside_.resize(parameters_);
  for (int k = 0; k < parameters_; ++k) {
    if (!outside_[k].empty()) add_rejected(k, outside_[k].size() - rejected_[k]);
    for (double& own : outside_[k]) own /= strictness;
  }
}

void Model::count_undetected(int k) {
  // Screening lets the weak candidates pass, so those that it rejected had their chance too.
  double weak = 0, strong = 0, chance = kLineChance * rejected_[k];
  for (const Effect& effect : effects_) {
    if (effect.parameter != k || effect.entry != Entry::kSelected) continue;
    if (effect.evidence >= kStrong) {
      strong += effect.is_in;
      continue;
    }
    weak += effect.evidence > kWeak;
    for (const Component& own : effect.components) {
      chance += own.part && own.part->size() == 1 ? kLineChance : kWideChance;
    }
  }
  const double from = line_chi2(kWeak), to = line_chi2(kStrong);
  for (const double chi2 : outside_[k]) weak += from < chi2 && chi2 < to;
  const double excess = std::max(weak - chance - kDeviations * std::sqrt(chance + 1), 0.0);
  real_[k] = excess > 0 ? std::min(strong + kRealPerWeak * excess, selectable_[k]) : 0;
}

double Model::price_of_share(int k, double real) const {
  double all_real = 1, all = 2;
  for (int l = 0; l < parameters_; ++l) {
    all_real += l == k ? real : std::max(selected_[l], real_[l]), all += selectable_[l];
  }
  const double share = (real + kPooledTerms) / (selectable_[k] + kPooledTerms * all / all_real);
  return std::max(std::log((1 - share) / share), 0.0);
}

double Model::price(const Effect& effect) const {
  if (effect.is_in && effect.entry != Entry::kSelected) return -kOut;
  if (dependants_[&effect - effects_.data()] > 0) return 0;
  const int k = effect.parameter;
  if (line_prior(effect)) return price_of_line(k);
  return price_of_share(k, std::max(selected_[k], real_[k]));
}

bool Model::learn_line_prior(int k) {
  std::vector<double> chi2;
  for (const Effect& effect : effects_) {
    if (effect.parameter != k || effect.entry != Entry::kSelected || !effect.is_line()) continue;
    chi2.push_back(effect.chi2);
  }
  if (chi2.empty() || chi2.size() + rejected_[k] < kLeastLines) return false;
  chi2.insert(chi2.end(), outside_[k].begin(), outside_[k].end());
  LinePrior prior(chi2, rejected_[k] - outside_[k].size(), clear_chi2(k));
  if (prior.weak_gain() > kLeastWeakGain) line_priors_[k] = std::move(prior);
  return line_priors_[k].has_value();
}

const LinePrior* Model::line_prior(const Effect& effect) const {
  const std::optional<LinePrior>& prior = line_priors_[effect.parameter];
  return prior && effect.entry == Entry::kSelected && effect.is_line() ? &*prior : nullptr;
}

double Model::price_of_line(int k) const {
  if (line_priors_[k]) return line_evidence(line_priors_[k]->least_chi2());
  return price_of_share(k, std::max(selected_[k], real_[k]));
}

double Model::clear_chi2(int k) const {
  const auto is_strong = [k](const Effect& own) {
    return own.parameter == k && own.entry == Entry::kSelected && own.is_in &&
           own.evidence >= kStrong;
  };
  return line_chi2(price_of_share(k, std::count_if(effects_.begin(), effects_.end(), is_strong)));
}

}  // namespace distboost::joint
