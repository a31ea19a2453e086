#include "fit/joint/line_prior.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace distboost::joint {
namespace {

using dense::Matrix, dense::Vector;

// The components' variances are zero, and then double from this.
constexpr double kLeastVariance = 0.5;
// Lines are counted in bins of this width in asinh(z / kLinear) * kLinear.
constexpr double kBin = 0.04, kLinear = 8;
constexpr int kIterations = 1000;
// Of the weak lines' gain, the share that may be given up to leave the weakest out.
constexpr double kForgone = 0.03, kLeastChi2 = 1.5;

// The root of an increasing function, between 0 and 100 times `size`.
template <class Function>
double root_of(const Function& function, double size) {
  double lower = 0, upper = 100 * size;
  for (int round = 0; round < 50; ++round) {
    const double middle = (lower + upper) / 2;
    (function(middle) < 0 ? lower : upper) = middle;
  }
  return upper;
}

}  // namespace

double line_evidence(double chi2) { return chi2 > 1 ? (chi2 - 1 - std::log(chi2)) / 2 : 0; }

double line_chi2(double evidence) {
  return root_of([&](double chi2) { return line_evidence(chi2) - evidence; }, 1 + evidence);
}

LinePrior::LinePrior(const std::vector<double>& chi2, double unseen, double clear) {
  std::map<double, double> bins;
  for (const double own : chi2) {
    const double z = std::isfinite(own) ? std::sqrt(std::max(own, 0.0)) : 0;
    const double bin = kBin * std::round(kLinear * std::asinh(z / kLinear) / kBin);
    ++bins[std::pow(kLinear * std::sinh(bin / kLinear), 2)];
  }
  const double most = std::max(2 * bins.rbegin()->first, 1.0), total = chi2.size() + unseen;
  variances_.setZero(2 + static_cast<Index>(std::log2(most / kLeastVariance)));
  for (Index c = 1; c < variances_.size(); ++c) variances_[c] = std::ldexp(kLeastVariance, c - 1);

  Matrix table(variances_.size(), bins.size() + 1);
  Vector counts(table.cols());
  Index place = 0;
  for (const auto& [value, count] : bins) {
    table.col(place) = likelihoods(value), counts[place++] = count;
  }
  // The screening is taken to have cut where chance alone would leave as many.
  const double cut = root_of([&](double z) { return std::erf(z) - unseen / total; }, 0.1);
  counts[place] = unseen;
  for (Index c = 0; c < variances_.size(); ++c) {
    table(c, place) = std::erf(cut / std::sqrt(1 + variances_[c]));
  }
  // EM, from one line in each component but the first.
  shares_ = Vector::Constant(variances_.size(), 1 / total);
  shares_[0] = 1;
  for (int round = 0; round < kIterations; ++round) {
    const Vector densities = dense::inner_product(table, shares_).cwiseMax(1e-300);
    shares_.array() *= dense::product(table, counts.cwiseQuotient(densities)).array() / total;
    shares_ = shares_.cwiseMax(1e-30);
  }

  const auto gain = [&](double value, double count) {
    return value < clear ? count * value * std::pow(shrinkage(value), 2) / 2 : 0;
  };
  for (const auto& [value, count] : bins) weak_gain_ += gain(value, count);
  double forgone = 0;
  for (const auto& [value, count] : bins) {
    least_chi2_ = std::min(std::max(value, kLeastChi2), clear);
    if ((forgone += gain(value, count)) > kForgone * weak_gain_) break;
  }
}

// Up to a factor.
Vector LinePrior::likelihoods(double chi2) const {
  const Eigen::ArrayXd logs = -(variances_.array().log1p() + chi2 / (1 + variances_.array())) / 2;
  return (logs - logs.maxCoeff()).exp();
}

double LinePrior::shrinkage(double chi2) const {
  const Eigen::ArrayXd posterior = shares_.array() * likelihoods(chi2).array();
  const double mean = (posterior * variances_.array() / (1 + variances_.array())).sum();
  return std::clamp(mean / posterior.sum(), 1e-6, 1 - 1e-12);
}

}  // namespace distboost::joint
