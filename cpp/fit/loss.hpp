// The risk of runs of rows and its derivatives, with the pull of gross outliers bounded.
#pragma once

#include <functional>
#include <vector>

#include "base/row_ranges.hpp"
#include "base/thread_pool.hpp"
#include "likelihood/likelihood.hpp"

namespace distboost::trees {

// Below `floor` a row's loss grows only as softness * log(1 + shortfall / softness).
struct RobustLoss {
  double floor;
  double softness;
};

struct Observations {
  const Likelihood* likelihood;
  ConstView prepared;
  const double* weights;
  RobustLoss robust;
};

// Holds scratch space, so tasks that run side by side each need their own.
class Loss {
 public:
  // Writes the predictors of a run's rows.
  using Predictors = std::function<void(const RowRange&, View)>;

  explicit Loss(const Observations& observations) : observations_(observations) {}

  double risk(const RowRanges& rows, const Predictors& predictors, ThreadPool& pool);

  // Also writes the weighted scores of the first parameters, one for each column of `scores`, and
  // the curvatures of the last of them, at the runs' offsets.
  double derivatives(const RowRanges& rows, const Predictors& predictors, View scores,
                     double* curvature, ThreadPool& pool);

 private:
  double evaluate(const RowRange& range, const Predictors& predictors, View scores,
                  double* curvature, std::vector<double>& scratch) const;

  Observations observations_;
  std::vector<std::vector<double>> scratch_;
};

}  // namespace distboost::trees
