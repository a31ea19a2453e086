// Rows with their running predictors, and the scores and risk that follow from them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/reducer.hpp"
#include "base/row_ranges.hpp"
#include "base/small_vector.hpp"
#include "fit/parts.hpp"
#include "likelihood/hessian.hpp"
#include "simd/pack.hpp"

namespace distboost {

using PerParameter = SmallVector<double>;

// Makes a state that of one part of the rows, which keeps its tables from one request to the next.
struct Store {
  std::function<double*(const std::string& name, Index size)> room;  // It starts as zeros.
  bool is_new;
  // Of all the parts.
  Index rows;
  double weight;
};

struct Sample {
  ConstView response;                // Only read when a state is made.
  const double* weights;             // Rows of weight zero affect nothing.
  const double* held_out = nullptr;  // The weights of the held-out risk, if there is one.
  double held_out_floor = -std::numeric_limits<double>::infinity();  // Of a row's log-likelihood.
  Parts* parts = nullptr;  // If the rows are there, and so none is here.
  const Store* store = nullptr;
};

// Neighbouring rows that one thread works on.
struct RowBlock : RowRange {
  int thread;
};

// What a state keeps up to date for every row, besides what is named before it. The scores come
// with the risks, and the curvatures with the other totals.
enum class Keep { kPredictors, kScores, kCurvatures };

class FitState {
 public:
  // Weighted sums over the rows.
  struct Totals {
    PerParameter score, curvature, predictor;
    double risk = 0;
    double held_out_risk = 0;
  };

  FitState(const Likelihood& likelihood, const Sample& sample, ConstView eta, Keep keep,
           ThreadPool& pool);
  // Starts where `other` is, and shares its prepared response.
  FitState(const FitState& other, ThreadPool& pool);

  const Likelihood& likelihood() const { return likelihood_; }
  ThreadPool& pool() const { return reducer_.pool(); }
  Index rows() const { return weights_.rows; }
  Parts* parts() const { return parts_; }
  // With those of all other parts.
  Index all_rows() const { return parts_ ? parts_->rows() : store_ ? store_->rows : rows(); }
  // Some columns for each row, which a part keeps under this name.
  Table table(const std::string& name, Index columns) const;
  // What a part must know of the totals.
  void share(Fields& fields) { fields(totals_.curvature); }
  int parameters() const { return likelihood_.parameters(); }
  PerParameter zeros() const { return PerParameter(parameters(), 0.0); }
  const Weights& weights() const { return weights_; }
  const Totals& totals() const { return totals_; }
  // Whether a predictor's scores are mere rounding errors, which would walk it to its bound.
  bool is_flat(int k) const {
    const double step = likelihood().bounds(k).max_step;
    return !(totals().curvature[k] * step * step > 1e-20 * weights().total);
  }
  double risk() const { return totals_.risk; }
  // Of some rows that were left out. It raises their log-likelihoods to the sample's floor.
  double held_out_risk(const double* weights, double* log_likelihood, Index rows) const;
  // Write to it only if nothing else is kept.
  View eta() { return eta_.view(); }
  ConstView score() const { return score_.view(); }
  ConstView curvature() const { return curvature_.view(); }

  // As Reducer::sum, with `task(block, part)`. `work` is the cost of a row in nanoseconds.
  using BlockSum = FunctionRef<void(const RowBlock&, double*)>;
  void sum_blocks(double work, double* totals, Index width, BlockSum task);
  void for_each_block(double work, FunctionRef<void(const RowBlock&)> task);
  EvaluatedRows evaluated(const RowBlock& block) {
    return {block.of(prepared_->view()), block.of(eta()), cache(block), block.of(score()),
            block.of(curvature())};
  }

  // Lets `edit(block, eta)` change predictor `moved` (or any, with kAllMoved) on the rows of each
  // block, and evaluates the likelihood there. Parts go to their position instead. Returns the
  // totals, in the order of `evaluate`.
  SmallVector<double, 50> move(int moved, FunctionRef<void(const RowBlock&, View)> edit);

  // Moves by halves of a step until `accept()`; `add(block, eta, share)` adds that share of it.
  // Parts must have been aimed. Returns the share, or zero with all put back.
  double line_search(int moved, int tries, FunctionRef<void(const RowBlock&, View, double)> add,
                     FunctionRef<bool()> accept);

  // The risk of one block if `length * direction` were added to one predictor.
  double trial_risk(const RowBlock& block, int parameter, const double* direction, double length);

  // The robust risk of some rows at the predictors that `write(range, eta)` gives. Unless they are
  // absent, it writes that risk's weighted `scores` for the first parameters, and the `curvature`
  // of the last of those, at the ranges' offsets.
  double batch_risk(const RowRanges& rows, FunctionRef<void(const RowRange&, View)> write,
                    double floor, View scores = {}, View curvature = {});

  // A rough cost of one evaluation in nanoseconds, to decide whether threads pay.
  double row_cost() const { return 5.0 * parameters(); }

 private:
  void sum_blocks(const RowRanges& blocks, double work, double* totals, Index width, BlockSum task);
  View cache(const RowBlock& block);
  View scratch(const RowBlock& block, Index columns);
  void evaluate(const RowBlock& block, int moved, double* part);
  void set_totals(int moved, double* sums);

  const Likelihood& likelihood_;
  Weights weights_;
  const double* held_out_;
  double held_out_floor_;
  Parts* parts_;
  const Store* store_;
  Keep keep_;
  Reducer reducer_;
  RowRanges blocks_;
  std::shared_ptr<Table> prepared_;
  Table eta_, score_, curvature_;
  Table origin_{0, 0};  // Where a line search began.
  Table cache_;
  std::vector<Aligned<double>> scratch_;  // For each thread.
  Totals totals_;
};

}  // namespace distboost
