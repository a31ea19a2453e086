// One step of the joint fit: all coefficients of all predictors move together, after the ridges
// and the set of terms have been revised on the step's quadratic.
#pragma once

#include <memory>
#include <optional>

#include "designs/groups.hpp"
#include "fit/joint/posterior.hpp"
#include "fit/joint/working_set.hpp"

namespace distboost::joint {

// How far the evidence of the rows is to be trusted.
struct Scepticism {
  const Design* groups = nullptr;  // Of rows that may depend on each other.
  double strictness = 1;           // Multiplies the dispersion of all but the kept terms.
};

struct Gains {
  double step = 0;     // In penalised log-likelihood, as the quadratic promised.
  double ridges = 0;   // In evidence, with the departures.
  double entries = 0;  // In evidence beyond the price.
  double share = 1;    // Of the step that was taken.

  double total() const { return step + ridges + entries; }
};

// The fit's covariance, and what follows from it.
struct Inference {
  dense::Matrix covariance;        // Of the dense effects' own coefficients, one after another.
  dense::Vector sparse_variances;  // Likewise.
  bool is_observed = false;        // Whether it inverts the observed information.
  double leave_one_out_risk = 0;
};

class Newton {
 public:
  Newton(Model& model, Rows& rows, ThreadPool& pool, const Scepticism& scepticism);

  // Only these predictors move from now on.
  void set_free(ParameterSet free);
  // Brings the rows' scores up to date, and their information if the fit has moved further than
  // `drift` since, in units of what one row says.
  void refresh(double drift);
  const Products& products() const { return products_; }
  double mean_information(int k) const;
  double dispersion(const Effect& effect) const;

  // Drops those of the unpenalised directions that earlier ones span.
  void drop_aliased();

  // Without a `least_gain` for changing a ridge, the ridges and the terms are held.
  Gains step(std::optional<double> least_gain);

  // These describe the last step's working set. An effect's signal is half the information-weighted
  // sum of squares of its centred values.
  const WorkingSet& working_set() const { return *set_; }
  std::vector<double> degrees_of_freedom() const;
  std::vector<double> signals() const;
  Inference infer();

 private:
  void assemble();
  void project();
  void choose_ranks();
  dense::Vector ridges() const;
  SparseMatrix sparse_penalty() const;
  RidgeRange sparse_range(const Effect& effect) const;
  void factorise();
  void set_row_variances(const Blocks& covariance, ParameterSet wanted, bool crossed);
  void set_dispersions();
  void tune_sparse(Effect& effect, const dense::Vector& score, double least_gain, Gains& gains);
  Gains revise(std::optional<double> least_gain, dense::Vector& target);

  Model& model_;
  Rows& rows_;
  ThreadPool& pool_;
  Scepticism scepticism_;
  Products products_;
  ParameterSet free_;
  std::optional<WorkingSet> set_;
  Blocks information_;
  std::unique_ptr<Posterior> posterior_;
  double drift_ = kOut;
  bool variances_are_stale_ = true;
};

}  // namespace distboost::joint
