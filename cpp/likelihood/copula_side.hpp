// One observed margin within a copula's likelihood: its columns, its cache and its scores.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/observed.hpp"

namespace distboost {

// The table starts with the two logits as the copula sees them. The slopes are the margin's own.
template <class T>
struct SideCache {
  MatrixView<T> table;
  T* own;
  MatrixView<T> score, curvature, lower_slope, upper_slope;

  SideCache wanted_by(const RowDerivatives& out) const {
    return {table,       own,        score, out.curvature ? curvature : MatrixView<T>{},
            lower_slope, upper_slope};
  }
};

// Where a side starts in the prepared response, the predictors and the cache.
struct SideColumns {
  int prepared = 0, predictor = 0, cache = 0;
};

class CopulaSide {
 public:
  // Its columns start at `next`, which it moves past them.
  CopulaSide(std::shared_ptr<const ObservedMargin> margin, bool reflected, int table_columns,
             SideColumns& next)
      : margin_(std::move(margin)), reflected_(reflected), table_(table_columns), first_(next) {
    next.prepared += margin_->prepared_columns();
    next.predictor += margin_->parameters();
    next.cache += table_ + 1 + 4 * margin_->parameters();
  }

  const ObservedMargin& margin() const { return *margin_; }
  bool moves(int moved) const {
    const int own = moved - first_.predictor;
    return moved == kAllMoved || (0 <= own && own < margin_->parameters());
  }

  template <class T>
  SideCache<T> cache_of(MatrixView<T> cache) const {
    const int count = margin_->parameters(), own = first_.cache + table_;
    const auto part = [&](int n) { return cache.middle_cols(own + 1 + n * count, count); };
    return {cache.middle_cols(first_.cache, table_),
            cache.col(own),
            part(0),
            part(1),
            part(2),
            part(3)};
  }

  // These take all of the likelihood's columns.
  void prepare(ConstView response, View prepared) const;
  void span(ConstView prepared, ConstView eta, const SideCache<double>& out) const;
  // `by_ends` has the slopes of the copula's term in the table's two logits.
  void write_scores(const SideCache<double>& kept, ConstView by_ends,
                    const RowDerivatives& out) const;

 private:
  std::shared_ptr<const ObservedMargin> margin_;
  bool reflected_;
  int table_;
  SideColumns first_;
};

// Those of the margins and then the copula's. Throws unless the margins read one response.
std::vector<PredictorBounds> joined_bounds(
    const std::vector<std::shared_ptr<ObservedMargin>>& margins,
    const std::vector<PredictorBounds>& copula_bounds);

// The copula's own predictors, which are the last of `eta`, within their bounds.
void clamp_dependence(const Likelihood& likelihood, ConstView eta, View clamped);
// From the slopes of the copula's term in those.
void write_dependence_scores(ConstView eta, ConstView clamped, ConstView slopes,
                             const RowDerivatives& out);

}  // namespace distboost
