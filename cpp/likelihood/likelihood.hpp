// The first seam of the core: all that a booster knows about a distribution.
#pragma once

#include <stdexcept>
#include <vector>

#include "base/view.hpp"

namespace distboost {

// As MAX_PARAMETERS in _util/limits.py. Only sets of parameters are sized by it.
inline constexpr int kMaxParameters = 512;

class FactoredInformation;

// Passed as `moved` when any number of predictors may differ from those behind the cache.
inline constexpr int kAllMoved = -1;

// Limits of one predictor, on the link scale.
struct PredictorBounds {
  // The likelihood clamps the predictor to these. Beyond them its score is zero.
  double lower;
  double upper;
  // Between these the likelihood still responds to the predictor, so constants start there.
  double soft_lower;
  double soft_upper;
  // The most that one step should move any row; infinite where the predictor has units.
  double max_step;
  // Where a bound is a constraint, a typical row's information; see likelihood/constrained.hpp.
  double lower_information = 0;
  double upper_information = 0;

  bool is_constrained() const { return lower_information > 0 || upper_information > 0; }
  // Zero unless `eta` is beyond a constraint.
  double information_beyond(double eta) const {
    return eta < lower ? lower_information : eta > upper ? upper_information : 0;
  }
  double constrained(double eta) const {
    return information_beyond(eta) == 0 ? eta : eta < lower ? lower : upper;
  }
};

// What a likelihood writes for each row. Scores and curvatures have a column per parameter.
struct RowDerivatives {
  double* log_likelihood;
  View score;      // d log-likelihood / d predictor.
  View curvature;  // Never negative, and the information in expectation. May be absent.
};

// Turns rows of a response and their predictors into log-likelihoods, scores and curvatures.
// It holds no data and knows no weights, so folds, batches and threads share one object.
// A call takes at most kBlockRows rows and allocates nothing, unless `is_callback()`.
class Likelihood {
 public:
  explicit Likelihood(std::vector<PredictorBounds> bounds) : bounds_(std::move(bounds)) {
    if (parameters() > kMaxParameters) throw std::invalid_argument("too many parameters");
  }
  virtual ~Likelihood() = default;

  int parameters() const { return static_cast<int>(bounds_.size()); }
  const PredictorBounds& bounds(int parameter) const { return bounds_[parameter]; }

  // True if some bound is a constraint.
  virtual bool is_constrained() const { return false; }

  // True if it calls Python or R. It then gets all rows at once, on the calling thread.
  virtual bool is_callback() const { return false; }
  Index block_rows(Index rows) const {
    return is_callback() ? std::max<Index>(rows, 1) : kBlockRows;
  }

  // `prepare` turns the raw response into the columns that the calls below read (such as log y).
  virtual int response_columns() const = 0;
  virtual int prepared_columns() const = 0;
  virtual void prepare(ConstView response, View prepared) const = 0;

  // Columns per row that the caller keeps between calls, so that only what moved is recomputed.
  virtual int cache_columns() const { return 0; }

  // Evaluates at `eta` and updates the cache. Only predictor `moved` differs from the last call,
  // which had a curvature if this one has. With kAllMoved the cache is not read, but must be there.
  virtual void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                           const RowDerivatives& out) const = 0;

  // The log-likelihood alone, for a trial step: the cache is left as it is, and may be absent
  // with kAllMoved.
  virtual void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                              double* out) const = 0;

  // Null unless it knows its second derivatives in that form. Otherwise differences give them.
  virtual const FactoredInformation* factored_information() const { return nullptr; }

 private:
  std::vector<PredictorBounds> bounds_;
};

}  // namespace distboost
