// Rows with their running predictors, and the scores and risk that follow from them.
#pragma once

#include <array>
#include <vector>

#include "base/aligned.hpp"
#include "base/thread_pool.hpp"
#include "likelihood/likelihood.hpp"

namespace distboost {

using PerParameter = std::array<double, kMaxParameters>;

struct Sample {
  ConstView response;
  const double* weights;             // Rows of weight zero affect nothing.
  const double* held_out = nullptr;  // The weights of the held-out risk, if there is one.
};

// Neighbouring rows that one thread works on.
struct RowBlock {
  Index index;
  Index first;
  Index rows;
  int thread;
};

class FitState {
 public:
  // Weighted sums over the rows.
  struct Totals {
    double risk = 0;
    double held_out_risk = 0;
    PerParameter score{};
    PerParameter curvature{};
    PerParameter predictor{};
  };

  // Without `newton`, the curvatures and all totals but the risks are left out.
  FitState(const Likelihood& likelihood, const Sample& sample, ConstView eta, bool newton,
           ThreadPool& pool);

  const Likelihood& likelihood() const { return likelihood_; }
  Index rows() const { return sample_.response.rows; }
  Index blocks() const { return static_cast<Index>(block_totals_.size()); }
  int parameters() const { return likelihood_.parameters(); }
  const double* weights() const { return sample_.weights; }
  double total_weight() const { return total_weight_; }
  const Totals& totals() const { return totals_; }
  double risk() const { return totals_.risk; }
  ConstView eta() const { return eta_.view(); }
  ConstView score() const { return score_.view(); }
  ConstView curvature() const { return curvature_.view(); }

  // `work` is the cost of a row in nanoseconds.
  template <class Task>
  void for_each_block(double work, const Task& task) const {
    pool_.for_each(blocks(), work * block_rows_, [&](Index index, int thread) {
      const Index first = index * block_rows_;
      task(RowBlock{index, first, std::min(block_rows_, rows() - first), thread});
    });
  }

  // Lets `edit(block, eta)` change predictor `moved` (or any, with kAllMoved) on the rows of each
  // block, and evaluates the likelihood there.
  template <class Edit>
  void move(int moved, const Edit& edit) {
    for_each_block(row_cost(), [&](const RowBlock& block) {
      edit(block, eta_.view().middle_rows(block.first, block.rows));
      evaluate(block, moved);
    });
    add_up();
  }

  // The risk of one block if `length * direction` were added to one predictor.
  double trial_risk(const RowBlock& block, int parameter, const double* direction, double length);

  // A rough cost of one evaluation in nanoseconds, to decide whether threads pay.
  double row_cost() const { return 5.0 * parameters(); }

 private:
  View cache(const RowBlock& block);
  void evaluate(const RowBlock& block, int moved);
  void add_up();

  const Likelihood& likelihood_;
  Sample sample_;
  bool newton_;
  ThreadPool& pool_;
  Index block_rows_;
  double total_weight_ = 0;
  Table prepared_, eta_, score_, curvature_;
  Aligned<double> cache_;
  std::vector<Table> scratch_;  // For each thread: trial predictors, then log-likelihoods.
  std::vector<Totals> block_totals_;
  Totals totals_;
};

}  // namespace distboost
