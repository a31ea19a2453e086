// A family at given parameters, which may differ from lane to lane.
#pragma once

#include "families/distribution.hpp"
#include "math/panels.hpp"

namespace distboost::families {

class Frozen {
 public:
  Frozen(const Distribution& distribution, const Pack* p);

  // One lane's distribution in every lane.
  Frozen of_lane(Index lane) const;

  Support support() const { return distribution_.support; }
  Pack least() const { return ends_.least; }
  Pack greatest() const { return ends_.greatest; }

  struct Point {
    Pack log_density;
    LogTails<Pack> tails;
  };

  // These take any y. The tails are undefined unless they are wanted.
  Point at(Pack y, unsigned wanted = kTails) const { return at(y, response(y), wanted); }
  Pack log_density(Pack y) const { return at(y, 0).log_density; }

  // The two halves of `at`. The response is NaN outside the support, and whole for a count.
  Response response(Pack y) const;
  Point at(Pack y, const Response& response, unsigned wanted) const;

  // This takes y in the support. A count need not be whole from 32 on.
  Evaluation evaluate(Pack y, unsigned wanted) const {
    return evaluate(distribution_.response(y), wanted);
  }
  std::optional<Pack> closed_quantile(const LogTails<Pack>& tails) const {
    return distribution_.quantile(state_, tails);
  }

  // The axis is a coordinate x on the whole line, zero at the centre of the distribution, along
  // which every tail falls at least exponentially.
  Pack response_at(Pack x) const;
  Pack position_of(Pack y) const;
  Pack log_stretch(Pack x) const;  // log dy/dx

 private:
  Evaluation evaluate(const Response& y, unsigned wanted) const;
  Mask is_below(Pack y) const { return has_ends(support()) ? y < least() : y <= least(); }
  bool is_bounded() const {
    return support() == Support::kUnit || support() == Support::kClosedUnit ||
           support() == Support::kTrials;
  }
  // The greatest value under any parameters.
  Pack axis_end() const {
    return support() == Support::kTrials ? p_[distribution_.parameters]
                                         : Pack(is_bounded() ? 1 : kInfinity);
  }

  const Distribution& distribution_;
  Pack p_[kMostArguments];
  State state_;
  Ends ends_;
};

// A function of packs as one of a panel's nodes.
template <class Function>
NodeFunction at_nodes(Function function) {
  return [=](NodeValues& values, int count) {
    for (int first = 0; first < count; first += simd::kLanes) {
      const simd::PartialPack at{first, std::min<Index>(count - first, simd::kLanes)};
      at.store(values.data(), function(at.load(values.data())));
    }
  };
}

// The least y whose lower tail reaches `probability`, or with `upper` whose upper tail falls to it.
Pack quantile(const Frozen& frozen, Pack probability, bool upper);

// By quadrature or summation, to about 1e-7 of the result. y lies between the support's ends, or
// is NaN.
Pack crps(const Frozen& frozen, Pack y);

}  // namespace distboost::families
