// The quadratic approximation of the log-likelihood in the coefficients of a working set.
#pragma once

#include <memory>

#include "fit/joint/posterior.hpp"
#include "fit/joint/working_set.hpp"

namespace distboost::joint {

class Quadratic {
 public:
  // From the rows' present information. It chooses the ranks of the model's components.
  Quadratic(Model& model, Products& products);

  WorkingSet& set() { return set_; }
  const Products& products() const { return products_; }
  const Blocks& information() const { return information_; }
  Blocks& information() { return information_; }
  // From the rows' present scores.
  dense::Vector score() const;
  // Takes in the rows' information again.
  void project();
  // Adds this share of the diagonal to it.
  void damp(double share);

  // Drops those of the unpenalised directions that earlier ones, or sparse terms, span.
  void drop_aliased();

  // Of each dense coefficient.
  dense::Vector ridges() const;
  // The rest of the prior precision, over all coefficients: the sparse terms' and the ties.
  SparseMatrix penalty() const;

  // At the components' present ridges. It throws NotPositive.
  std::unique_ptr<Posterior> posterior() const;
  RidgeRange sparse_range(const Effect& effect) const;
  // The log of a ridge that is as good as infinite.
  double sparse_out(const Effect& effect) const { return sparse_range(effect).upper + 15; }

  // Makes this change of the coefficients the rows' direction.
  void set_direction(const dense::Vector& change);
  // Of all the designs' columns with the dense ones.
  dense::Matrix column_covariance(const Blocks& covariance) const;

 private:
  void choose_ranks();

  Model& model_;
  Products& products_;
  WorkingSet set_;
  Blocks information_;
};

// Of each effect of the set.
std::vector<double> degrees_of_freedom(const WorkingSet& set, const Blocks& covariance,
                                       const SparseMatrix& penalty);

}  // namespace distboost::joint
