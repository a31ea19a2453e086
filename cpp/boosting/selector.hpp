// Finds, for each parameter, the learner that fits its scores best by least squares.
#pragma once

#include <memory>
#include <vector>

#include "boosting/working_scores.hpp"
#include "parallel/heartbeat.hpp"

namespace distboost {

using Learners = std::vector<std::unique_ptr<Learner>>;

// For each parameter, its learners' places in the list. The first wins a tie.
using Candidates = std::vector<std::vector<int>>;

struct Choice {
  int learner = -1;  // Negative if the parameter has none that fits.
  double gain = 0;
  std::vector<double> coefficients;
};

// The root of a learner's gain grows by no more than the scores have moved, so an upper bound on
// it is cheap to carry along. Only learners whose bound reaches the last winner are scanned, on
// rounded scores if they can, and only those that may then still win are fitted exactly. The exact
// fits alone decide, so screening never changes a choice.
class Selector {
 public:
  Selector(const FitState& state, const Learners& learners, Candidates candidates, bool centred,
           bool screening, ThreadPool& pool, Heartbeat& heartbeat);

  // Chooses anew for these parameters. False if their scores are not finite.
  bool select(const std::vector<int>& parameters);

  const Choice& choice(int parameter) const { return contests_[parameter].best; }
  const double* weighted_scores(int parameter) const { return scores_.values(parameter); }
  // Pairs of a learner and a score vector multiplied so far.
  Index products() const { return products_; }

 private:
  // One parameter's candidates, by their place in its formula.
  struct Contest {
    std::vector<int> learners;
    std::vector<double> upper;  // Bounds on the roots of the gains.
    double floor = 0;           // Some candidate's root reaches this.
    int winner = -1;
    Choice best;
    std::vector<double> trial_coefficients;
    Index fits = 0;
  };

  // A learner that is due to be scanned, and for which parameters.
  struct Due {
    int learner;
    int count;
    std::uint8_t parameters[kMaxParameters];
  };

  void defend(int parameter, int thread);
  void list_due(const std::vector<int>& parameters);
  void scan_due();
  void scan(Index first, Index last, int thread);
  void decide(int parameter, int thread);
  void challenge(int parameter, int place, int thread);
  double scan_error(int parameter, const LearnerTraits& traits) const;
  double slack(int parameter) const { return 1e-7 * scores_.lengths(parameter).scores; }

  const Learners& learners_;
  std::vector<LearnerTraits> traits_;  // Side by side, as every update reads them all.
  bool screening_;
  ThreadPool& pool_;
  Heartbeat& heartbeat_;
  Index rows_;
  WorkingScores scores_;
  std::vector<Contest> contests_;
  std::vector<std::vector<int>> places_;  // By parameter and learner; -1 if not a candidate.
  std::vector<Due> due_;
  std::vector<Index> batches_;  // Where each thread's task begins in due_.
  std::vector<std::vector<double>> sums_;
  Index products_ = 0;
};

}  // namespace distboost
