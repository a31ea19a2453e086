#include "fit/tree_booster.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/constants.hpp"
#include "math/dense.hpp"
#include "trees/grower.hpp"

namespace distboost::trees {
namespace {

constexpr int kMostTries = 7;
// Two parameters are collinear if one's scores explain more than this of the other's.
constexpr double kCollinearShare = 0.35;
// Up to this many rows the gain of an update is measured on all of them, and beyond on a sample.
constexpr Index kExactGainRows = 50'000;
constexpr Index kLeastSampledRows = 10'000;
// On more rows the members take turns, each with all the threads.
constexpr Index kMostRowsSideBySide = 100'000;
// Of linked constants, in log-likelihood a row.
constexpr double kLinkedPrecision = 1e-6;

// For each parameter, the earlier ones that may use all of its features.
std::vector<std::vector<int>> find_overlaps(std::vector<std::vector<int>> usable) {
  std::vector<std::vector<int>> earlier(usable.size());
  for (std::size_t k = 0; k < usable.size(); ++k) {
    std::sort(usable[k].begin(), usable[k].end());
    for (std::size_t j = 0; j < k && !usable[k].empty(); ++j) {
      if (std::includes(usable[j].begin(), usable[j].end(), usable[k].begin(), usable[k].end())) {
        earlier[k].push_back(static_cast<int>(j));
      }
    }
  }
  return earlier;
}

// Takes out of a parameter's scores what the `earlier` parameters' scores explain, by Gram-Schmidt.
// Otherwise a skewness would learn much of the mean's signal, and take many rounds to hand it back.
// The means stay, since no other parameter can stand in for its constant.
void orthogonalise(Eigen::MatrixXd& scores, int parameter, const std::vector<int>& earlier) {
  auto own = scores.col(parameter);
  for (auto j = earlier.begin(); j != earlier.end(); ++j) {
    auto other = scores.col(*j);
    other.array() -= other.mean();
    const double squares = dense::dot(other, other);
    if (!std::isnormal(squares)) continue;
    const double slope = dense::dot(other, own) / squares;
    if (slope * slope * squares > kCollinearShare * dense::dot(own, own))
      dense::add_multiple(other, -slope, own);
    for (auto later = j + 1; later != earlier.end(); ++later) {
      dense::add_multiple(other, -dense::dot(other, scores.col(*later)) / squares,
                          scores.col(*later));
    }
  }
}

template <class Visit>
void for_each_reduction(Tree& tree, const Visit& visit) {
  for (Split& split : tree.splits) {
    visit(split.risk_reduction);
    for (Tilt& tilt : split.gate.tilts) visit(tilt.risk_reduction);
  }
}

// Shrinks the splits by `nu` and the constant by `constant_rate`; risk reductions become parts of
// one.
Tree shrink(GrownTree grown, double nu, double constant_rate, double max_step) {
  Tree& tree = grown.tree;
  for (double& value : tree.values) {
    value = nu * (value - grown.constant) + constant_rate * grown.constant;
    value = std::clamp(value, -max_step, max_step);
  }
  double gain = constant_rate * (2 - constant_rate) * grown.constant_gain;
  for_each_reduction(tree, [&](double& reduction) {
    // The best of many gates gains something on its batch from noise alone, and nothing after.
    const double signal_share = std::pow(reduction / kClearGain, 4);
    gain += reduction *= nu * (2 - nu) * signal_share / (1 + signal_share);
  });
  for_each_reduction(tree, [&](double& reduction) { reduction = gain > 0 ? reduction / gain : 0; });
  return std::move(tree);
}

}  // namespace

struct TreeBooster::Member {
  RowRange fold;
  CircularRange rows;  // All but its fold.
  Grower grower;
  FitState& state;
  std::vector<FeatureStats> stats;  // For each parameter.
  Index position = 0;
  RowRanges batch{};
  Eigen::MatrixXd scores{};
  Eigen::VectorXd curvature{};
  Tree tree{};
  double batch_risk = 0, batch_gain = 0;
};

TreeBooster::TreeBooster(std::shared_ptr<const Likelihood> likelihood, const TrainingData& data,
                         std::uint64_t seed, ThreadPool& pool)
    : likelihood_(std::move(likelihood)),
      pool_(pool),
      floor_(data.floor),
      held_out_floor_(data.held_out_floor),
      rows_(static_cast<Index>(data.order.size())),
      training_(data.fold_ends.back()),
      overlaps_(data.are_peers ? decltype(overlaps_)(data.usable.size())
                               : find_overlaps(data.usable)),
      directions_(data.directions),
      random_(seed) {
  read_rows(data);
  const std::vector<FeatureStats> stats(data.usable.begin(), data.usable.end());
  const std::size_t members = data.fold_ends.size();
  ThreadPool& members_pool = training_ > kMostRowsSideBySide ? pool_ : one_thread_;
  Index first = 0;
  for (const Index end : data.fold_ends) {
    const RowRange fold{first, members == 1 ? 0 : end - first, 0};
    const CircularRange rows{end % training_, training_ - fold.count, training_};
    FitState& state = members == 1 ? states_[0] : states_.emplace_back(states_[0], members_pool);
    members_.push_back({fold, rows, Grower(features_, state.pool()), state, stats});
    first = end;
  }
  if (members == 1) return;
  out_of_fold_ = Table(rows_, parameters());
  copy(model(), out_of_fold_.view());
}

TreeBooster::~TreeBooster() = default;

void TreeBooster::read_rows(const TrainingData& data) {
  features_.resize(data.columns.size());
  pool_.for_each(static_cast<Index>(features_.size()), 20.0 * rows_, [&](Index j, int) {
    features_[j] = Feature(data.columns[j], data.order.data(), rows_, training_);
  });
  response_ = Table(rows_, data.sample.response.cols);
  Table eta(rows_, parameters());
  weights_.resize(rows_);
  const auto reorder = [&](ConstView from, View to) {
    pool_.for_each(to.cols, 3.0 * rows_, [&](Index j, int) {
      for (Index i = 0; i < rows_; ++i) to(i, j) = from(data.order[i], j);
    });
  };
  reorder(data.sample.response, response_.view());
  reorder(data.eta, eta.view());
  reorder({data.sample.weights, data.eta.rows, 1, 0}, {weights_.data(), rows_, 1, 0});
  states_.emplace_back(*likelihood_, Sample{response_.view(), weights_.data()}, eta.view(),
                       Keep::kPredictors, pool_);
  weight_before_.resize(rows_ + 1);
  std::partial_sum(weights_.begin(), weights_.end(), weight_before_.begin() + 1);
}

double TreeBooster::risk(const RowRanges& rows, ConstView eta, double floor) {
  const auto write = [&](const RowRange& range, View out) { copy(range.of(eta), out); };
  return states_[0].batch_risk(rows, write, floor);
}

double TreeBooster::weight(const RowRanges& rows) const {
  double total = 0;
  for (const RowRange& range : rows)
    total += weight_before_[range.first + range.count] - weight_before_[range.first];
  return total;
}

double TreeBooster::held_out_risk() {
  if (rows_ > training_) return risk({{training_, rows_ - training_, 0}}, model(), held_out_floor_);
  return members_.size() > 1 ? risk({{0, training_, 0}}, out_of_fold(), held_out_floor_) : 0;
}

std::vector<UpdateReport> TreeBooster::round(const RoundSettings& settings) {
  const Index members = static_cast<Index>(members_.size());
  double batch_weight = 0;
  for (Member& member : members_) {
    draw_batch(member, settings.batch_size);
    batch_weight += weight(member.batch);
  }
  // A new sample each round, so that its errors cancel along the path.
  const Index batch_rows = row_count(members_[0].batch);
  const RowRanges sample =
      training_ <= kExactGainRows
          ? RowRanges{{0, training_, 0}}
          : CircularRange{0, training_, training_}.window(
                random_() % training_, std::max(kLeastSampledRows, batch_rows / 3));
  const double inflation = static_cast<double>(training_) / row_count(sample);
  double before = risk(sample, model(), floor_);

  std::vector<UpdateReport> reports;
  for (int parameter = 0; parameter < parameters(); ++parameter) {
    int last = parameter;
    while (last < parameters() && settings.most_splits[last] == kLinked) ++last;
    if (last > parameter) {
      const PerParameter shifts = refit_linked(parameter - 1, last, settings.nu);
      for (auto tree = trees_.end() - members; tree != trees_.end(); ++tree) {
        for (double& value : tree->values) value += shifts[parameter - 1] / members;
      }
      const double after = risk(sample, model(), floor_), held_out = held_out_risk();
      for (; parameter < last; ++parameter, before = after) {
        trees_.insert(trees_.end(), members, Tree{parameter, {}, {shifts[parameter] / members}});
        reports.push_back({inflation * (before - after), held_out, reports.back().batch_risk, 0});
      }
      if (parameter == parameters()) break;
    }
    // On few rows it is the search among the gates that takes the time.
    const double nanoseconds = 20.0 * batch_rows + 1000.0 * features_.size() *
                                                       std::max(settings.most_splits[parameter], 0);
    if (likelihood_->is_callback() || training_ > kMostRowsSideBySide) {
      for (Member& member : members_) update(member, parameter, settings);
    } else {
      pool_.for_each(members, nanoseconds,
                     [&](Index i, int) { update(members_[i], parameter, settings); });
    }
    if (members > 1) combine(parameter);
    double batch_risk = 0, batch_gain = 0;
    for (Member& member : members_) {
      batch_risk += member.batch_risk;
      batch_gain += member.batch_gain;
      for (double& value : member.tree.values) value /= members;
      for_each_reduction(member.tree, [&](double& reduction) { reduction /= members; });
      for (Split& split : member.tree.splits) to_original_scale(split.gate, features_);
      trees_.push_back(std::move(member.tree));
    }
    const double after = risk(sample, model(), floor_);
    reports.push_back({inflation * (before - after), held_out_risk(), batch_risk / batch_weight,
                       batch_gain / batch_weight});
    before = after;
  }
  return reports;
}

// Batches follow each other through the rows, and start somewhere new after each pass.
void TreeBooster::draw_batch(Member& member, Index batch_size) {
  const Index size = member.rows.size, count = std::min(batch_size, size);
  if (count == size) {
    member.position = 0;
  } else if (member.position >= size) {
    member.position = static_cast<Index>(random_() % count);
  }
  member.batch = member.rows.window(member.position, count);
  member.position += count;
  member.scores.resize(count, parameters());
  member.curvature.resize(count);
}

void TreeBooster::update(Member& member, int parameter, const RoundSettings& settings) {
  const ConstView others = out_of_fold();
  double* own = member.state.eta().col(parameter);
  const int margins = parameters() - static_cast<int>(settings.independence.size());
  const auto current = [&](const RowRange& range, View eta) {
    copy(range.of(others), eta);
    for (int k = margins; k < parameters() && parameter < margins; ++k) {
      std::fill_n(eta.col(k), range.count, settings.independence[k - margins]);
    }
    std::copy_n(own + range.first, range.count, eta.col(parameter));
  };
  member.tree = {parameter, {}, {0.0}};
  member.batch_gain = 0;
  const int most_splits = settings.most_splits[parameter];
  if (most_splits == kFrozen) {
    member.batch_risk = member.state.batch_risk(member.batch, current, floor_);
    return;
  }
  const Index count = member.scores.rows();
  const View scores{member.scores.data(), count, parameter + 1, count};
  member.batch_risk = member.state.batch_risk(member.batch, current, floor_, scores,
                                              {member.curvature.data(), count, 1, count});
  // Margins that are fitted apart must each keep the signal that they share.
  if (settings.independence.empty()) orthogonalise(member.scores, parameter, overlaps_[parameter]);
  FeatureStats& stats = member.stats[parameter];
  FeatureSample sample = most_splits > 0 ? stats.draw(settings.penalty) : FeatureSample{};
  if (!directions_.empty()) {
    for (SampledFeature& each : sample) each.direction = directions_[parameter][each.feature];
  }
  GrownTree grown = member.grower.grow(member.batch, scores.col(parameter), member.curvature.data(),
                                       sample, most_splits, settings.penalty);
  stats.record(grown.tree, grown.root_evidence);
  // A constant that lags would be mistaken for signal; it moves as fast as the batch can be
  // trusted.
  const double batch_share = static_cast<double>(row_count(member.batch)) / member.rows.size;
  Tree tree = shrink(std::move(grown), settings.nu, std::max(settings.nu, batch_share),
                     likelihood_->bounds(parameter).max_step);
  tree.parameter = parameter;
  const auto trial = [&](const RowRange& range, View eta) {
    current(range, eta);
    member.grower.add_fitted(tree.values, range, eta.col(parameter));
  };
  const std::vector<double> whole = tree.values;
  double gain = 0;
  const auto lowers_risk = [&](double share) {
    for (std::size_t j = 0; j < whole.size(); ++j) tree.values[j] = share * whole[j];
    gain = member.batch_risk - member.state.batch_risk(member.batch, trial, floor_);
    return gain > 0;
  };
  if (halve_until(kMostTries, lowers_risk) == 0) return;
  add_tree(tree, features_, rows_, own, member.state.pool());
  member.tree = std::move(tree), member.batch_gain = gain;
}

// Moves the constants from `first` up to `last` to where the rows fit best out of fold.
PerParameter TreeBooster::refit_linked(int first, int last, double nu) {
  FitState state(*likelihood_, {response_.view().middle_rows(0, training_), weights_.data()},
                 out_of_fold().middle_rows(0, training_), Keep::kCurvatures, pool_);
  ParameterSet fixed;
  for (int k = 0; k < parameters(); ++k) fixed[k] = k < first || k >= last;
  ConstantFitter constants(state, linked_hessian_);
  PerParameter shifts = constants.solve(fixed, kLinkedPrecision);
  linked_hessian_ = constants.hessian();
  for (int k = first; k < last; ++k) {
    const double most = std::max(nu, 0.25) * likelihood_->bounds(k).max_step;
    shift(k, shifts[k] = std::clamp(shifts[k], -most, most));
  }
  return shifts;
}

void TreeBooster::shift(int parameter, double by) {
  for (FitState& state : states_) Eigen::ArrayXd::Map(state.eta().col(parameter), rows_) += by;
  if (states_.size() > 1) Eigen::ArrayXd::Map(out_of_fold_.col(parameter), rows_) += by;
}

void TreeBooster::combine(int parameter) {
  Eigen::Map<Eigen::ArrayXd> mean(model().col(parameter), rows_);
  mean = 0;
  for (Member& member : members_) {
    const double* eta = member.state.eta().col(parameter);
    mean += Eigen::ArrayXd::Map(eta, rows_);
    const Index first = member.fold.first;
    std::copy_n(eta + first, member.fold.count, out_of_fold().col(parameter) + first);
  }
  mean /= static_cast<double>(members_.size());
}

}  // namespace distboost::trees
