// The likelihood of rows that would not have been seen outside a window.
#pragma once

#include <memory>

#include "likelihood/likelihood.hpp"

namespace distboost {

class TruncatedLikelihood final : public Likelihood {
 public:
  // Both are of one distribution, and read one response. `window` takes the truncation's ends as
  // a censored observation.
  TruncatedLikelihood(std::shared_ptr<const Likelihood> seen,
                      std::shared_ptr<const Likelihood> window);

  bool is_callback() const override { return seen_->is_callback(); }
  int response_columns() const override { return seen_->response_columns(); }
  int prepared_columns() const override {
    return seen_->prepared_columns() + window_->prepared_columns();
  }
  int cache_columns() const override { return seen_->cache_columns() + window_->cache_columns(); }
  void prepare(ConstView response, View prepared) const override;
  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override;
  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override;

 private:
  std::shared_ptr<const Likelihood> seen_, window_;
};

}  // namespace distboost
