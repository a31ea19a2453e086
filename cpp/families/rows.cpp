#include "families/rows.hpp"

#include <stdexcept>

#include "families/frozen.hpp"

namespace distboost::families {

void evaluate_rows(const std::string& family, Function function, bool upper,
                   const std::vector<ConstView>& arguments, ConstView points, double* out,
                   Progress& progress) {
  const Distribution& distribution = find_distribution(family, true);
  const int count = distribution.arguments();
  if (arguments.size() != std::size_t(count)) {
    throw std::invalid_argument("wrong number of parameters");
  }
  const auto apply = [&](const Frozen& frozen, Pack x) {
    if (function == Function::kLogDensity) return frozen.log_density(x);
    if (function == Function::kQuantile) return quantile(frozen, x, upper);
    if (function == Function::kCrps) return crps(frozen, x);
    const LogTails<Pack> tails = frozen.at(x).tails;
    if (function == Function::kLogit) return tails.lower - tails.upper;
    return upper ? tails.upper : tails.lower;
  };
  std::optional<Frozen> frozen;
  // It is kept while they repeat, as constants do and those of one row's nodes.
  Pack p[kMostArguments] = {};
  simd::for_each_pack(points.rows, [&](auto at) {
    const Pack x = at.load(points.data);
    Mask is_known = x == x;
    for (int k = 0; k < count; ++k) {
      const Pack given =
          arguments[k].rows == 1 ? Pack(*arguments[k].data) : at.load(arguments[k].data);
      const Mask is_finite = abs(given) < kInfinity;
      const Pack own = select(is_finite, given, 0.0);
      if (!all(own == p[k])) frozen.reset();
      p[k] = own, is_known = is_known & is_finite;
    }
    if (!any(is_known)) return at.store(out, kNaN);
    if (!frozen) frozen.emplace(distribution, p);
    at.store(out, only(is_known, apply(*frozen, only(is_known, x))));
    if (at.first % (function == Function::kCrps ? 8 : kBlockRows) == 0) progress.poll();
  });
}

}  // namespace distboost::families
