// The likelihood of one response under a native family.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "families/distribution.hpp"
#include "likelihood/margin.hpp"

namespace distboost {

// `scales` names the link on whose scale the family takes each parameter: identity, log or logit.
std::shared_ptr<Margin> make_margin(const std::string& family,
                                    const std::vector<std::string>& links,
                                    const std::vector<std::string>& scales,
                                    std::vector<PredictorBounds> bounds);

// A margin with no cache, all of whose calls are one: `evaluate` writes what `out` has room for.
class UnivariateMargin : public Margin {
 public:
  using Margin::Margin;

  virtual void evaluate(ConstView prepared, ConstView eta, Coordinate coordinate,
                        const MarginRows& out) const = 0;

  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const final {
    evaluate(prepared, eta, coordinate, out);
  }
  void derivatives(ConstView prepared, ConstView eta, int, View,
                   const RowDerivatives& out) const final {
    evaluate(prepared, eta, {}, {out, nullptr, {}});
  }
  void log_likelihood(ConstView prepared, ConstView eta, int, ConstView, double* out) const final {
    evaluate(prepared, eta, {}, {{out, {}, {}}, nullptr, {}});
  }
};

// Any family, a row at a time, with predictors on the natural scale and scores from Duals.
class ScalarMargin : public UnivariateMargin {
 public:
  ScalarMargin(const families::Distribution& distribution, std::vector<PredictorBounds> bounds)
      : UnivariateMargin(std::move(bounds)), distribution_(distribution) {}

  int response_columns() const override { return 1 + distribution_.arguments() - parameters(); }
  int prepared_columns() const override { return response_columns(); }
  void prepare(ConstView response, View prepared) const override;
  void evaluate(ConstView prepared, ConstView eta, Coordinate coordinate,
                const MarginRows& out) const override;

 protected:
  void write_coordinates(ConstView prepared, ConstView eta, Coordinate coordinate,
                         const MarginRows& out) const;

 private:
  struct Arguments {
    double plain[families::kMaxArguments];
    Dual dual[families::kMaxArguments];
  };

  Arguments arguments(ConstView prepared, ConstView eta, Index row) const;
  void write_densities(ConstView prepared, ConstView eta, const RowDerivatives& out) const;

  const families::Distribution& distribution_;
};

// Null if the family has no vectorised kernel.
std::shared_ptr<UnivariateMargin> make_vectorised_margin(const std::string& family,
                                                         std::vector<PredictorBounds> bounds);

}  // namespace distboost
