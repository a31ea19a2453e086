#include "fit/joint/model.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::joint {
namespace {

Rule rule_for(const TermSpec& spec, Entry entry, bool is_penalised) {
  if (spec.unpenalised || (!is_penalised && entry == Entry::kKept)) return Rule::kZero;
  if (is_penalised && spec.lambda) return Rule::kLambda;
  return is_penalised && spec.df ? Rule::kEdf : Rule::kEvidence;
}

}  // namespace

bool Effect::has_value() const {
  return std::any_of(components.begin(), components.end(),
                     [](const Component& component) { return component.value.size() > 0; });
}

Model::Model(const std::vector<TermSpec>& terms, const std::vector<Candidate>& candidates,
             int parameters, const double* weights, Index rows, ThreadPool& pool)
    : parameters_(parameters), parts_(terms.size()) {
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
    selectable_ += candidate.entry == Entry::kSelected;
  };
  for (int k = 0; k < parameters; ++k) add({k, 0, Entry::kKept, {}});
  for (const Candidate& candidate : candidates) add(candidate);
  dependants_.resize(effects_.size());
}

void Model::enter(Effect& effect) {
  if (effect.is_in) return;
  effect.is_in = true;
  effect.entered = ++entries_;
  selected_ += effect.entry == Entry::kSelected;
  for (const int lower : effect.lower) ++dependants_[lower];
}

void Model::leave(Effect& effect) {
  effect.is_in = false;
  ++effect.departures;
  selected_ -= effect.entry == Entry::kSelected;
  for (const int lower : effect.lower) --dependants_[lower];
}

void Model::restrict(Component& component, const std::vector<Index>& directions) {
  component.part = &restricted_.emplace_back(component.part->subset(directions));
}

double Model::price() const {
  return std::max(std::log((selectable_ - selected_ + 1.0) / (selected_ + 1.0)), 0.0);
}

double Model::price(const Effect& effect) const {
  return effect.is_in && effect.entry != Entry::kSelected ? -kOut
         : dependants_[&effect - effects_.data()] > 0     ? 0
                                                          : price();
}

}  // namespace distboost::joint
