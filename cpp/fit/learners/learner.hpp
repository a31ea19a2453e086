// A base-learner turns a score vector into its best step, by weighted least squares on a design.
#pragma once

#include "designs/design.hpp"
#include "fit/scan/scanner.hpp"

namespace distboost {

// One parameter's scores on one tile of rows, each times its weight.
struct ScoreTile {
  Index first;
  Index rows;
  const double* values;
  double total = 0;
};

struct LearnerTraits {
  Index coefficients;  // The design's, after an intercept if there is one more.
  Index sums;          // How many stand for one score vector.
  double cost;         // Roughly, the nanoseconds to scan one row of one score vector.
  bool constrained = false;
  const Scanner* scanner = nullptr;  // Without one, scans are exact.
};

// A design bound to one weight vector. It changes nothing once made, so threads share it.
//
// Its gain is how much its fit lowers the weighted sum of squares of the scores. Unless it is
// constrained, the root of the gain is a seminorm of the scores and at most their weighted length.
// That is what lets the selector skip a learner without ever missing the best.
class Learner {
 public:
  Learner(const Design& design, const LearnerTraits& traits) : traits_(traits), design_(design) {}
  virtual ~Learner() = default;

  const LearnerTraits& traits() const { return traits_; }

  // Adds one tile of each of `count` score vectors to their sums, which lie one after another.
  virtual void accumulate(const ScoreTile* const* tiles, int count, double* sums) const = 0;

  // Returns the gain, and writes the coefficients unless they are null. Overwrites `sums`.
  virtual double fit(double* sums, double* coefficients) const = 0;

  // The gain alone from the sums of a scan, as far off as the scanner may be.
  virtual double scanned_gain(double* sums) const { return fit(sums, nullptr); }

  void predict(const double* coefficients, Index first, Index rows, double* out) const {
    const bool has_intercept = traits_.coefficients > design_.columns();
    std::fill_n(out, rows, has_intercept ? coefficients[0] : 0);
    design_.apply(coefficients + has_intercept, first, rows, out);
  }

 protected:
  LearnerTraits traits_;

 private:
  const Design& design_;
};

}  // namespace distboost
