// Batchwise boosting of soft trees, one round at a time. The caller decides when to stop.
//
// With several members, each leaves out one fold of the rows and the model is their mean. A member
// fits one parameter with the others held at their out-of-fold values, so a scale is learnt from
// honest residuals and does not collapse as the mean fits the noise.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "fit/state.hpp"
#include "trees/feature_stats.hpp"
#include "trees/forest.hpp"

namespace distboost::trees {

class Feature;

struct TrainingData {
  std::vector<Column> columns;
  Sample sample;
  ConstView eta;  // Where the predictors start.
  // The rows to use: each member's fold in random order, then those that are only scored.
  std::vector<Index> order;
  std::vector<Index> fold_ends;
  std::vector<std::vector<int>> usable;  // The features of each parameter.
  double floor, held_out_floor;          // Of the robust risks.
  bool are_peers;  // Whether no parameter comes before another, as among unordered classes.
  // For each parameter and feature: 1 or -1 if it is monotone, else 0. It may be empty.
  std::vector<std::vector<int>> directions{};
};

// As a count of splits: not even the parameter's constant moves.
inline constexpr int kFrozen = -1;
// Likewise: a run of such constants is refitted as one, with that of the parameter before it.
// One at a time, the many gaps between ordered classes would each overshoot for the same reason.
inline constexpr int kLinked = -2;

struct RoundSettings {
  double nu;
  Index batch_size;
  std::vector<int> most_splits;  // For each parameter.
  SplitPenalty penalty;
  // The values of the last predictors, a copula's, that the others are fitted under. If it is empty
  // they are fitted under the current ones.
  std::vector<double> independence{};
};

struct UpdateReport {
  double gain;           // The fall of the training risk; on many rows, an unbiased estimate of it.
  double held_out_risk;  // Of the rows that are only scored, else out of fold, else zero.
  double batch_risk;     // For each unit of weight, before the update.
  double batch_gain;     // Its fall, which flatters a tree that has fitted noise.
};

class TreeBooster {
 public:
  TreeBooster(std::shared_ptr<const Likelihood> likelihood, const TrainingData& data,
              std::uint64_t seed, ThreadPool& pool);
  ~TreeBooster();

  // Adds a tree to each member for each parameter in turn, and reports on each parameter.
  std::vector<UpdateReport> round(const RoundSettings& settings);

  double held_out_risk();
  int parameters() const { return likelihood_->parameters(); }

  // The trees grown since the last call, by update and then by member, with gates on the original
  // scale. The model is their sum.
  std::vector<Tree> take_trees() { return std::exchange(trees_, {}); }

 private:
  struct Member;

  void read_rows(const TrainingData& data);
  View model() { return states_[0].eta(); }
  View out_of_fold() { return states_.size() > 1 ? out_of_fold_.view() : model(); }
  double risk(const RowRanges& rows, ConstView eta, double floor);
  double weight(const RowRanges& rows) const;
  void draw_batch(Member& member, Index batch_size);
  void update(Member& member, int parameter, const RoundSettings& settings);
  void combine(int parameter);
  PerParameter refit_linked(int first, int last, double nu);
  void shift(int parameter, double by);

  std::shared_ptr<const Likelihood> likelihood_;
  ThreadPool& pool_;
  ThreadPool one_thread_{1, pool_.progress()};  // For members, which work side by side.
  double floor_, held_out_floor_;
  Index rows_, training_;
  std::vector<std::vector<int>> overlaps_, directions_;
  std::mt19937_64 random_;
  std::vector<Feature> features_;
  std::vector<double> weights_, weight_before_;
  std::deque<FitState> states_;  // The model's, then each member's if there are several.
  Table response_{0, 0}, out_of_fold_{0, 0};
  std::vector<double> linked_hessian_;
  std::vector<Member> members_;
  std::vector<Tree> trees_;
};

}  // namespace distboost::trees
