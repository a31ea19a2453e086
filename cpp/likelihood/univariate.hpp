// The likelihood of one response under a native family.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "families/distribution.hpp"
#include "likelihood/margin.hpp"

namespace distboost {

// `scales` names the link on whose scale the family takes each parameter: identity, log, logit
// or logit1to2.
std::shared_ptr<Margin> make_margin(const std::string& family,
                                    const std::vector<std::string>& links,
                                    const std::vector<std::string>& scales,
                                    std::vector<PredictorBounds> bounds);

// Any family, a row at a time, with predictors on the natural scale and scores from Duals.
class ScalarMargin : public Margin {
 public:
  ScalarMargin(const families::Distribution& distribution, std::vector<PredictorBounds> bounds)
      : Margin(std::move(bounds)), distribution_(distribution) {}

  int response_columns() const override { return 1 + distribution_.arguments() - parameters(); }
  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override;

 protected:
  void write_coordinates(ConstView prepared, ConstView eta, Coordinate coordinate,
                         const MarginRows& out) const;

 private:
  void write_densities(ConstView prepared, ConstView eta, const RowDerivatives& out) const;

  const families::Distribution& distribution_;
};

// Null if the family has no vectorised kernel.
std::shared_ptr<Margin> make_vectorised_margin(const std::string& family,
                                               std::vector<PredictorBounds> bounds);

}  // namespace distboost
