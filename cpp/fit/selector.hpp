// Finds, for each parameter, the learner that fits its scores best by least squares.
#pragma once

#include <memory>
#include <vector>

#include "fit/working_scores.hpp"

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
// fits alone decide, so skipping never changes a choice.
class Selector {
 public:
  Selector(const FitState& state, const Learners& learners, Candidates candidates, bool centred,
           bool skip_hopeless);

  // Chooses anew for these parameters. False if their scores are not finite.
  bool select(const std::vector<int>& parameters);

  const Choice& choice(int parameter) const { return searches_[parameter].best; }
  // The chosen learner's fit on a block: `predict` writes it, and `fit` reads it again.
  const double* predict(int parameter, const RowRange& block);
  const double* fit(int parameter, const RowRange& block) const {
    return fits_.col(parameter) + block.first;
  }
  const double* weighted_scores(int parameter) const { return scores_.values(parameter); }
  // Pairs of a learner and a score vector multiplied so far.
  Index products() const { return products_; }

 private:
  // One parameter's candidates, by their place in its formula.
  struct Search {
    std::vector<int> learners;
    std::vector<double> upper;  // Bounds on the roots of the gains.
    double floor = 0;           // Some candidate's root reaches this.
    int winner = -1;
    Choice best;
    std::vector<double> trial_coefficients;
    Index fits = 0;
  };

  // A learner that is to be scanned, and for which parameters.
  struct ToScan {
    int learner;
    int count;
    int* parameters;  // In `listed_`.
  };

  void refit_last_best(int parameter, int thread);
  void list_to_scan(const std::vector<int>& parameters);
  void scan_listed();
  void scan(Index first, Index last, int thread);
  Index scan_tile(const ToScan& item, Index index, double* sums) const;
  void fit_remaining(int parameter, int thread);
  void fit_exact(int parameter, int place, int thread);
  double scan_error(int parameter, const Scanner* scanner) const;
  double slack(int parameter) const { return 1e-7 * scores_.lengths(parameter).scores; }

  const Learners& learners_;
  std::vector<LearnerTraits> traits_;  // Side by side, as every update reads them all.
  std::vector<char> scans_all_;  // Likewise: whether its scanner serves all parameters at once.
  bool skip_hopeless_;
  ThreadPool& pool_;
  Index rows_;
  WorkingScores scores_;
  Table fits_;
  std::vector<Search> searches_;
  std::vector<std::vector<int>> places_;  // By parameter and learner; -1 if not a candidate.
  std::vector<ToScan> to_scan_;
  std::vector<int> listed_;
  std::vector<Index> batches_;  // Where each thread's task begins in to_scan_.
  std::vector<std::vector<double>> sums_;
  Index products_ = 0;
};

}  // namespace distboost
