// gamboostLSS's ways to put the scores of all parameters on one scale before a fixed step.
#pragma once

#include <utility>
#include <vector>

#include "base/view.hpp"

namespace distboost {

enum class Stabilization { kNone, kMad, kL2 };

class Stabilizer {
 public:
  Stabilizer(Stabilization kind, const double* weights, Index rows);

  // What the scores are divided by.
  double divisor(const double* scores);

 private:
  double median();

  Stabilization kind_;
  const double* weights_;
  Index rows_;
  double total_weight_;
  std::vector<std::pair<double, double>> sample_;  // A value and its weight.
};

}  // namespace distboost
