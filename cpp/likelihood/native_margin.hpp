// Any native family as a margin, with its predictors on the natural scale.
#pragma once

#include "families/distribution.hpp"
#include "likelihood/margin.hpp"

namespace distboost {

class NativeMargin final : public Margin {
 public:
  NativeMargin(const families::Distribution& distribution, std::vector<PredictorBounds> bounds);

  int response_columns() const override { return 1 + distribution_.arguments() - parameters(); }
  // y, then the trials or as much of its Response as the support has.
  int prepared_columns() const override;
  void prepare(ConstView response, View prepared) const override;
  bool writes_survival() const override { return distribution_.has_cheap_survival; }
  bool writes_odds() const override { return distribution_.has_odds; }
  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override;

 private:
  template <class Own, int kParameters>
  void evaluate(ConstView prepared, ConstView eta, MarginRows out) const;

  const families::Distribution& distribution_;
  void (NativeMargin::*evaluate_)(ConstView, ConstView, MarginRows) const;
};

}  // namespace distboost
