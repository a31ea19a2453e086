// z = ((y / mu)^nu - 1) / (sigma nu) has a symmetric shape, cut off where y would be negative.
#pragma once

#include "families/shapes.hpp"

namespace distboost::families {

template <class T, template <class> class Shape>
struct BoxCox {
  static constexpr int kParameters = 3 + Shape<T>::kShapes;
  static constexpr Support kSupport = Support::kPositive;
  T log_mu, log_sigma, precision, nu;
  Shape<T> shape;
  // z, or -z if nu is negative, is above -reach. `cut` is the shape's tails there, and `log_height`
  // its density.
  T reach, log_height;
  LogTails<T> cut{-kInfinity, 0.0};

  explicit BoxCox(const T* p)
      : log_mu(p[0]), log_sigma(p[1]), precision(exp(-log_sigma)), nu(p[2]), shape(p + 3) {
    const Mask is_cut = abs(value(nu)) > 1e-100 * value(precision);
    reach = precision / select(is_cut, abs(nu), 1.0);
    log_height = select(is_cut, shape.log_density(reach), -kInfinity);
    cut = cut_beside(0.0);
  }

  // The cut costs as much as the rest, so it is left out where it is lost beside this log share.
  LogTails<T> cut_beside(Pack share) const {
    const Mask counts = value(log_height) + log(value(reach)) > max(share - 42.0, -1e100);
    LogTails<T> tails{-kInfinity, 0.0};
    replace(tails, counts, [&] { return shape.log_tails(only(counts, -reach)); });
    return tails;
  }

  T standardise(const Response& y) const {
    return box_cox_of_log(y.log_y - log_mu, nu) * precision;
  }
  T log_share(const Response& y) const { return nu * (y.log_y - log_mu); }

  T log_density(const Response& y) const {
    return shape.log_density(standardise(y)) + log_share(y) - log_sigma - y.log_y - cut.upper;
  }

  LogTails<T> log_tails(const Response& y) const {
    const Mask is_mirrored = value(nu) < 0.0;
    const LogTails<T> whole = shape.log_tails(standardise(y)).mirrored(is_mirrored);
    T below = cut.lower;
    replace(below, value(below) == -kInfinity,
            [&] { return cut_beside(value(whole.lower)).lower; });
    const T upper = whole.upper - cut.upper, gain = whole.lower - below;
    const Mask is_lower = ~(value(upper) < -kLog2), is_cut = value(below) > -kInfinity;
    T lower = whole.lower + select(is_cut, log_complement(-gain), 0.0);
    // Near the cut z has lost its digits, which exp(log_share) = (z + reach) / reach has kept.
    replace(lower, is_cut & (value(log_share(y)) <= -4.0) & ~(value(gain) > 0.03), [&] {
      const T mean = short_mean(-reach, reach * exp(log_share(y)),
                                [&](const T& x) { return exp(shape.log_density(x) - log_height); });
      return log_height + log(mean * reach) + log_share(y);
    });
    return from_tail(is_lower ^ is_mirrored, select(is_lower, lower - cut.upper, upper));
  }

  template <class S = Shape<T>, class = decltype(std::declval<S>().quantile({}))>
  Pack quantile(const LogTails<Pack>& given) const {
    const LogTails<Pack> tails = given.mirrored(nu < 0.0);
    const Pack below = cut_beside(tails.lower).lower, lower = tails.lower + cut.upper;
    const Pack z = shape.quantile(from_smaller(log_add(below, lower), tails.upper + cut.upper));
    const Pack scaled = z / precision, x = abs(nu) * scaled;
    // Near the cut, where z + reach would lose its digits, the search is left to find y.
    return only(x > -0.99, exp(log_mu + select(nu < 0.0, -scaled, scaled) *
                                            select(x == 0.0, 1.0, log1p(x) / x)));
  }

  // The shape's information leaves out the cut, so the squared scores stay where that would matter.
  void information(Pack* curvature) const {
    Pack whole[3];
    shape.information(whole);
    const Mask is_whole = value(cut.lower) < std::log(1e-2);
    const Pack for_mu = whole[0] * square(value(precision)) + whole[1] * square(value(nu));
    curvature[0] = select(is_whole, for_mu, curvature[0]);
    curvature[1] = select(is_whole, whole[1], curvature[1]);
    if constexpr (Shape<T>::kShapes > 0) {
      curvature[3] = select(value(cut.lower) < std::log(1e-4), whole[2], curvature[3]);
    }
  }
};

template <class T>
using BoxCoxNormal = BoxCox<T, StandardNormal>;
template <class T>
using BoxCoxT = BoxCox<T, StandardT>;
template <class T>
using BoxCoxPower = BoxCox<T, UnitPower>;

}  // namespace distboost::families
