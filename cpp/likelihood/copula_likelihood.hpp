// Two exact continuous margins joined by a copula of one parameter: the fast case of
// observed_copula.hpp. The predictors are the first margin's, the second's, then theta's.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "copulas/copula.hpp"
#include "likelihood/margin.hpp"

namespace distboost {

class CopulaLikelihood final : public Likelihood {
 public:
  // A rotation is a margin that is `reflected`: the copula then sees 1 - u in place of u.
  // `theta_bounds` has one element, or none if the copula has no parameter.
  CopulaLikelihood(const copulas::Copula& copula,
                   const std::array<std::shared_ptr<Margin>, 2>& margins,
                   const std::array<bool, 2>& reflected,
                   const std::vector<PredictorBounds>& theta_bounds);

  bool is_callback() const override;
  int response_columns() const override { return 2; }
  int prepared_columns() const override;
  void prepare(ConstView response, View prepared) const override;
  int cache_columns() const override { return theta_cache_ + copula_.theta_columns; }
  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override;
  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override;

 private:
  // A margin, and the first of its columns in the prepared response, the predictors and the cache.
  struct Side {
    std::shared_ptr<const Margin> margin;
    bool reflected;
    int prepared;
    int predictor;
    int cache;

    bool depends_on(int moved) const;
  };

  // One side's columns of the cache.
  template <class T>
  struct SideCache {
    T* log_density;
    MatrixView<T> transformed, score, curvature, slope;
  };

  template <class T>
  SideCache<T> cache_of(const Side& side, MatrixView<T> cache) const;
  // `place` gets the coordinate, then its odds if the copula takes them.
  void locate(const Side& side, ConstView prepared, ConstView eta, const RowDerivatives& density,
              View place, View slope) const;
  bool theta_depends_on(int moved) const;
  void transform_theta(ConstView eta, View clamped, View out) const;
  void add_margin_scores(const Side& side, ConstView cache, const double* copula_slope,
                         const RowDerivatives& out) const;
  void write_theta_score(ConstView eta, ConstView copula, const RowDerivatives& out) const;

  copulas::Copula copula_;
  std::array<Side, 2> sides_;
  int theta_cache_;
};

}  // namespace distboost
