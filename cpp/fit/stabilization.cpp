#include "fit/stabilization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace distboost {

Stabilizer::Stabilizer(Stabilization kind, const double* weights, Index rows)
    : kind_(kind),
      weights_(weights),
      rows_(rows),
      total_weight_(std::accumulate(weights, weights + rows, 0.0)) {}

double Stabilizer::divisor(const double* scores) {
  if (kind_ == Stabilization::kNone) return 1;
  sample_.clear();
  for (Index i = 0; i < rows_; ++i) {
    if (weights_[i] > 0) sample_.emplace_back(scores[i], weights_[i]);
  }
  if (kind_ == Stabilization::kL2) {
    double squares = 0;
    for (const auto& [score, weight] : sample_) squares += weight * score * score;
    return std::clamp(std::sqrt(squares / total_weight_), 1e-4, 1e4);
  }
  const double centre = median();
  for (auto& row : sample_) row.first = std::abs(row.first - centre);
  return std::max(median(), 1e-4);
}

// The median that the sample would have if each row were repeated as often as its weight says.
double Stabilizer::median() {
  const double half = total_weight_ / 2, rounding = 1e-12 * total_weight_;
  auto low = sample_.begin(), high = sample_.end();
  double below = 0;
  while (high - low > 1) {
    const auto middle = low + (high - low) / 2;
    std::nth_element(low, middle, high);
    double through = below;
    for (auto row = low; row != middle; ++row) through += row->second;
    if (through > half + rounding) {
      high = middle;
    } else {
      low = middle;
      below = through;
    }
  }
  if (below < half - rounding) return low->first;
  return (std::max_element(sample_.begin(), low)->first + low->first) / 2;
}

}  // namespace distboost
