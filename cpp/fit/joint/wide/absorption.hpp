// What wide ridges take of the other terms' information, and what they add to the rows' variances.
#pragma once

#include "fit/joint/quadratic.hpp"
#include "fit/joint/wide/term.hpp"

namespace distboost::joint {

class Absorption {
 public:
  // It keeps a reference to the list of the ridges that are `in`.
  Absorption(const std::vector<WideEffect*>& in, const Copies& copies, Model& model,
             const Rows& rows);

  // Leaves the quadratic with the information after the ridges.
  void take_from(Quadratic& quadratic);
  // As it was before.
  Blocks whole_information(const Quadratic& quadratic) const;
  // Notes the covariance that this leaves the working set.
  void observe(const WorkingSet& set, const Blocks& covariance, const SparseMatrix& penalty);
  double dense_edf(int k) const { return dense_edf_[k]; }
  const std::vector<Noise>& noise() const { return noise_; }
  // See `variance_inflation`.
  double inflation(int k) const { return inflation_(k, k); }

  // From the working set's share of some rows' variances to the whole. `out` is as in
  // `Products::row_variances`.
  void complete_variances(Index first, View out) const;
  // After the last step: the working set's, which is exact for the kept terms.
  Blocks covariance(Quadratic& quadratic);

  void share(Fields& fields);

 private:
  dense::Matrix absorbed_by_bases(Quadratic& quadratic);
  dense::Vector shares_left_by_rest(const WorkingSet& set) const;
  void sharpen(Quadratic& quadratic);

  const std::vector<WideEffect*>& in_;
  const Copies& copies_;
  Model& model_;
  const Rows& rows_;
  Blocks absorbed_;
  dense::Vector left_by_rest_;  // For each dense coefficient.
  PerParameter dense_edf_;
  std::vector<Noise> noise_;
  PerParameter factors_;  // The share of the working set's variance that adds to the ridges' own.
  std::vector<dense::Vector> variances_;
  dense::Matrix inflation_;
};

}  // namespace distboost::joint
