// A likelihood whose maximum keeps each predictor within the bounds that are constraints.
#pragma once

#include <memory>

#include "likelihood/likelihood.hpp"

namespace distboost {

// Beyond such a bound the log-likelihood follows its tangent, less a steep quadratic penalty.
// A clamp alone would leave a row there without a score, and so without a say in the fit.
class ConstrainedLikelihood final : public Likelihood {
 public:
  ConstrainedLikelihood(std::shared_ptr<const Likelihood> clamped,
                        std::vector<PredictorBounds> bounds);

  bool is_constrained() const override { return true; }
  bool is_callback() const override { return clamped_->is_callback(); }
  int response_columns() const override { return clamped_->response_columns(); }
  int prepared_columns() const override { return clamped_->prepared_columns(); }
  int cache_columns() const override { return clamped_->cache_columns(); }
  void prepare(ConstView response, View prepared) const override {
    clamped_->prepare(response, prepared);
  }
  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override;
  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override;

 private:
  bool is_within(ConstView eta) const;

  std::shared_ptr<const Likelihood> clamped_;
};

}  // namespace distboost
