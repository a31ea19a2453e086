#include "families/distribution.hpp"

namespace distboost::families {

Frozen::Frozen(Support support, const double* p, int parameters)
    : support_(support),
      axis_end_(support == Support::kUnit || support == Support::kClosedUnit ? 1 : kInfinity),
      centre_(p[0]),
      log_scale_(support == Support::kReal ? p[1] : 0) {
  if (support == Support::kTrials) axis_end_ = p[parameters];
  ends_ = {support == Support::kReal ? -kInfinity : 0, axis_end_};
}

double Frozen::log_density(double y) const {
  const bool inside =
      has_ends(support_) ? least() <= y && y <= greatest() : least() < y && y < greatest();
  if (!inside || y == kInfinity || (is_discrete(support_) && y != std::floor(y))) return -kInfinity;
  // Far out, inf - inf stands for a density that has underflowed even in logs.
  const double result = inner_log_density(y);
  return std::isnan(result) ? -kInfinity : result;
}

LogTails<double> Frozen::log_tails(double y) const {
  if (y < least() || (y == least() && !has_ends(support_))) return {-kInfinity, 0};
  if (y >= greatest()) return {0, -kInfinity};
  return inner_log_tails(is_discrete(support_) ? std::floor(y) : y);
}

double Frozen::response_at(double x) const {
  if (support_ == Support::kReal) return centre_ + exp(log_scale_) * sinh(x);
  return axis_end_ == kInfinity ? exp(centre_ + x) : axis_end_ * expit(centre_ + x);
}

double Frozen::position_of(double y) const {
  if (support_ == Support::kReal) return asinh((y - centre_) * exp(-log_scale_));
  return log(y) - (axis_end_ == kInfinity ? 0 : log(axis_end_ - y)) - centre_;
}

double Frozen::log_stretch(double x) const {
  if (support_ == Support::kReal) return log_scale_ + log_cosh(x);
  return axis_end_ == kInfinity ? centre_ + x : -2 * (log_cosh((centre_ + x) / 2) + kLog2);
}

}  // namespace distboost::families
