// An observation is an interval (lower, upper]. This gives its likelihood under any margin.
#pragma once

#include <memory>

#include "likelihood/margin.hpp"

namespace distboost {

// Where a margin's response can lie.
struct Range {
  double least;
  double greatest;  // The trials take its place, if the margin has them.
  bool is_discrete;
  bool has_mass_at_least;
  bool has_mass_at_greatest;
};

// The columns of the whole response that belong to one margin. An exact response gives the same
// column as both ends. A negative column stands for an open end, or for one trial.
struct ResponseColumns {
  int total;
  int lower;
  int upper;
  int trials;
};

struct SpanRows {
  // The margin alone: the log density of a point, or the log mass of an interval.
  RowDerivatives own;
  // The logits of the ends' probabilities: infinite where open, and equal for a point.
  double* lower;
  double* upper;
  // By the predictors, and zero at an open end. They are absent if the scores are.
  View lower_slope;
  View upper_slope;
};

class ObservedMargin final : public Likelihood {
 public:
  ObservedMargin(std::shared_ptr<const Margin> margin, Range range, ResponseColumns columns);

  bool is_callback() const override { return margin_->is_callback(); }
  int response_columns() const override { return columns_.total; }
  int prepared_columns() const override { return ends_ * (1 + margin_->prepared_columns()); }
  // A prepared row has its kind, what the margin makes of each end, and the log width of two ends.
  void prepare(ConstView response, View prepared) const override;

  // A count y is the interval (y - 1, y], and any other point mass an interval too.
  // The ends are not worked out if `out.lower` is null.
  void span(ConstView prepared, ConstView eta, const SpanRows& out) const;

  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override;
  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override;

 private:
  // Those up to kCount have the margin's own density as their likelihood.
  enum Kind {
    kPoint,
    kLeast,
    kGreatest,
    kCount,
    kBelow,
    kAbove,
    kBetween,
    kMissing,
    kImpossible,
    kKinds,
  };

  // `first` is the value, or the finite end; `second` the lower end, if both are finite.
  struct Interval {
    Kind kind;
    double first;
    double second;
  };
  class Group;

  Interval classify(double lower, double upper, double greatest) const;
  // For a margin that writes its survival. False if an interval was too narrow for that.
  bool censor_in_place(ConstView prepared, ConstView eta, unsigned kinds,
                       const RowDerivatives& out) const;

  std::shared_ptr<const Margin> margin_;
  Range range_;
  ResponseColumns columns_;
  int ends_;
};

}  // namespace distboost
