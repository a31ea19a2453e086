// The candidates of a joint fit, with the ridges and coefficients of those that are in it.
#pragma once

#include <deque>
#include <limits>
#include <vector>

#include "fit/joint/line_prior.hpp"
#include "fit/joint/sparse_factor.hpp"
#include "fit/state.hpp"

namespace distboost::joint {

inline constexpr double kOut = std::numeric_limits<double>::infinity();

enum class Entry {
  kSelected,  // In while its evidence pays the price.
  kForced,    // Always in, and shrunken like a selected term.
  kKept,      // Always in, and what its penalty leaves free is not shrunken.
};

// One term in one predictor.
struct Candidate {
  int parameter;
  int term;
  Entry entry;
  std::vector<int> lower;  // The candidates that it leans on. They are free while it is in.
  int kind = -1;  // Candidates of one kind are the same term in several margins; see ties.hpp.
};

// How a ridge is set.
enum class Rule { kZero, kEvidence, kLambda, kEdf };

// One part of a candidate's term, or the whole of a sparse term.
struct Component {
  const Part* part = nullptr;
  Part* restricted = nullptr;  // The same, if it has one of its own.
  Rule rule = Rule::kEvidence;
  double ridge = kOut;
  double offered_ridge = kOut;  // The best on its scores alone.
  // Only the leading directions are fitted: the ridge would shrink the others to next to nothing.
  Index rank = 0;
  // It outlasts a cut in rank, or the component's leaving, until a whole step has been taken.
  dense::Vector value;
  Range range;       // In the working set, of `rank` directions.
  int setbacks = 0;  // How often shrinking it did far more harm than the quadratic said.
  // If it is tied: for each candidate of its kind, the prior precision between the two.
  std::vector<double> ties;

  bool is_in() const { return ridge < kOut; }
  bool is_tied() const { return !ties.empty(); }
  bool may_vanish() const { return setbacks == 0 && !is_tied(); }
  // The root mean square over the rows of what these coefficients add.
  double spread(const dense::Vector& coefficients) const;
};

struct Effect : Candidate {
  const TermSpec* spec = nullptr;
  std::vector<Component> components;
  bool is_in = false;
  bool is_trial = false;   // Whether its parts that are out are to be judged after all others.
  bool is_shared = false;  // Whether it is fitted under the shared ridge, and in no working set.
  double offer = 0;        // The evidence of the parts that are out, on their scores alone.
  double evidence = 0;     // After all other terms.
  double chi2 = 0;         // Of a line, likewise.
  double dispersion = 1;
  Index entered = 0;  // Orders the entries.
  int departures = 0;
  int examined = -1;  // The version of the model that it was last tried on.

  bool has_value() const;
  // Whether it is one column under one estimated ridge, and leans on nothing.
  bool is_line() const;
};

// Effects whose last components have a joint prior: a precision matrix times the term's penalty.
struct Tie {
  std::vector<Effect*> effects;
  std::vector<Index> places;  // Among the candidates of their kind.

  Component& component(Index a) const { return effects[a]->components.back(); }
  // Whether that penalty is diagonal.
  bool is_plain() const;
  dense::Matrix precision() const;
  void set_precision(const dense::Matrix& precision);
  // Visits the penalty's entries, at their places between two of the effects in the working set.
  void for_each_entry(Index a, Index b, FunctionRef<void(Index, Index, double)> visit) const;
};

struct Gains {
  double step = 0;     // In penalised log-likelihood, as the quadratic promised.
  double ridges = 0;   // In evidence, with the departures.
  double entries = 0;  // In evidence beyond the price.
  double share = 1;    // Of the step that was taken.

  double total() const { return step + ridges + entries; }
};

class Model {
 public:
  // The first term is the intercept. Each predictor's constant comes first among the effects, so
  // candidate j is effect j + parameters.
  Model(const std::vector<TermSpec>& terms, const std::vector<Candidate>& candidates,
        int parameters, const double* weights, Index rows, ThreadPool& pool);

  int parameters() const { return parameters_; }
  std::vector<Effect>& effects() { return effects_; }
  Component& constant(int k) { return effects_[k].components[0]; }
  // The effects of each kind, and those of them that are tied.
  const std::vector<std::vector<Effect*>>& alike() const { return alike_; }
  std::vector<Tie> ties() const;

  void enter(Effect& effect);
  void leave(Effect& effect);
  // The time of an entry that is not among these effects'.
  Index count_entry() { return ++entries_; }
  // Takes back a departure, if there was one.
  void readmit(Effect& effect);
  // Gives a component a part of its own, with only these directions.
  void restrict(Component& component, const std::vector<Index>& directions);

  // The prior log odds against a term, learnt from the share of its predictor's that is in.
  double price(const Effect& effect) const;
  // Counts the real effects that are too weak to be in, from the candidates' present evidence.
  void count_undetected(int k);
  // Counts further lines, which are known to be out.
  void add_rejected(int k, double count) { selectable_[k] += count, rejected_[k] += count; }
  // The chi-squares of all those lines, for each predictor that has any here.
  void set_outside(std::vector<std::vector<double>> chi_squares, double strictness);

  // Where many of a predictor's lines have effects too weak to be selected, all are from then on
  // shrunken to their posterior means. It says whether that is so.
  bool learn_line_prior(int k);
  // Null unless it is, and the effect is such a line.
  const LinePrior* line_prior(const Effect& effect) const;
  double price_of_line(int k) const;

  void share(Fields& fields);

  // What the effects under the shared ridge add to each row's posterior variance, on average.
  PerParameter shared_variances;
  // The share of a sparse effect's degrees of freedom that wide ridges leave it.
  PerParameter left_by_wide;
  Ordering ordering;  // Of the sparse effects' coefficients.

 private:
  double price_of_share(int k, double real) const;
  // From which chi-square a line would enter, were there no weak effects.
  double clear_chi2(int k) const;

  int parameters_;
  std::vector<std::vector<Part>> parts_;
  std::deque<Part> restricted_;
  std::vector<Effect> effects_;
  std::vector<std::vector<Effect*>> alike_;
  std::vector<int> dependants_;  // For each effect, how many of those in lean on it.
  PerParameter selectable_, rejected_, selected_, real_;
  std::vector<std::vector<double>> outside_;  // The chi-squares of the rejected, where known.
  std::vector<std::optional<LinePrior>> line_priors_;
  Index entries_ = 0;
};

}  // namespace distboost::joint
