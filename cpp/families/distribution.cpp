#include "families/distribution.hpp"

namespace distboost::families {

Response Distribution::response(Pack y) const {
  if (support == Support::kReal || support == Support::kTrials) return {y, 0.0, 0.0};
  const Mask is_zero = y == 0.0;
  const Pack positive = select(is_zero, 1.0, y), log_y = log(positive);
  if (support == Support::kCounts) {
    return {y, log_y, select(is_zero, 0.0, -0.5 * log_y - kLogRoot2Pi - stirling_error(positive))};
  }
  if (support != Support::kUnit && support != Support::kClosedUnit) return {y, log_y, 0.0};
  return {y, log_y, log1p(-select(y == 1.0, 0.0, y))};
}

}  // namespace distboost::families
