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
  const bool is_at_response = function != Function::kQuantile && function != Function::kCrps;
  const auto apply = [&](const Frozen& frozen, Pack x, const Response& y) {
    if (function == Function::kLogDensity) return frozen.at(x, y, 0).log_density;
    if (function == Function::kQuantile) return quantile(frozen, x, upper);
    if (function == Function::kCrps) return crps(frozen, x);
    const LogTails<Pack> tails = frozen.at(x, y, kTailsAlone).tails;
    if (function == Function::kLogit) return tails.lower - tails.upper;
    return upper ? tails.upper : tails.lower;
  };
  // A few packs are frozen first, as two short loops keep the processor busier than one long one.
  constexpr Index kPacks = 8, kRows = kPacks * simd::kLanes;
  std::optional<Frozen> room[kPacks + 1];
  Index last = 0;
  Pack p[kMostArguments] = {};
  for_each_range(points.rows, kRows, [&](Index first, Index rows) {
    const Frozen* frozen[kPacks];
    Pack x[kPacks];
    Response y[kPacks];
    simd::for_each_costly_pack(rows, [&](auto at) {
      Pack& point = x[at.first / simd::kLanes] = at.load(points.data + first);
      // The last one serves while its parameters repeat, as constants and one row's nodes do.
      bool is_new = !room[last];
      for (int k = 0; k < count; ++k) {
        const ConstView own = arguments[k];
        const Pack given = own.rows == 1 ? Pack(*own.data) : at.load(own.data + first);
        const Mask is_finite = abs(given) < kInfinity;
        is_new |= !all(given == p[k]);
        p[k] = select(is_finite, given, 0.0), point = only(is_finite, point);
      }
      if (is_new) room[last = (last + 1) % (kPacks + 1)].emplace(distribution, p);
      frozen[at.first / simd::kLanes] = &*room[last];
    });
    for (Index i = 0; is_at_response && i * simd::kLanes < rows; ++i)
      y[i] = frozen[i]->response(x[i]);
    simd::for_each_costly_pack(rows, [&](auto at) {
      const Index i = at.first / simd::kLanes;
      const Mask is_known = x[i] == x[i];
      at.store(out + first, any(is_known) ? only(is_known, apply(*frozen[i], x[i], y[i])) : kNaN);
    });
    if (function == Function::kCrps || first % (4 * kBlockRows) == 0) progress.poll();
  });
}

}  // namespace distboost::families
