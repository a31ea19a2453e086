#include "trees/booster.hpp"

#include <algorithm>
#include <numeric>

#include "trees/grower.hpp"

namespace distboost::trees {
namespace {

constexpr int kMostHalvings = 6;
// Up to this many rows the gain of an update is measured on all of them, and beyond on a sample.
constexpr Index kExactGainRows = 50'000;
constexpr Index kLeastSampledRows = 10'000;

void copy_rows(ConstView from, const Run& run, View to) {
  for (Index k = 0; k < to.cols; ++k) std::copy_n(from.col(k) + run.first, run.count, to.col(k));
}

// Shrinks the splits by `nu` and the constant by `constant_rate`; credits become parts of one.
Tree shrink(GrownTree grown, double nu, double constant_rate, double max_step) {
  Tree& tree = grown.tree;
  for (double& value : tree.values) {
    value = nu * (value - grown.constant) + constant_rate * grown.constant;
    value = std::clamp(value, -max_step, max_step);
  }
  double gain = constant_rate * (2 - constant_rate) * grown.constant_gain;
  for (Split& split : tree.splits) gain += split.credit *= nu * (2 - nu);
  for (Split& split : tree.splits) split.credit = gain > 0 ? split.credit / gain : 0;
  return std::move(tree);
}

}  // namespace

struct TreeBooster::Member {
  Arc rows;  // All but its fold.
  Grower grower;
  Loss loss;
  std::vector<Repute> repute;  // For each parameter.
  std::vector<double> eta;
  Index position = 0;
  Runs batch{};
  Eigen::ArrayXd score{}, curvature{};
  Tree tree{};
  double batch_risk = 0, batch_gain = 0;
};

TreeBooster::TreeBooster(std::shared_ptr<const Likelihood> likelihood, const TrainingData& data,
                         int members, std::uint64_t seed, ThreadPool& pool)
    : likelihood_(std::move(likelihood)),
      pool_(pool),
      rows_(static_cast<Index>(data.order.size())),
      training_(data.training),
      random_(seed) {
  read_rows(data);
  const Observations observations{likelihood_.get(),
                                  {prepared_.data(), rows_, likelihood_->prepared_columns(), rows_},
                                  weights_.data(),
                                  data.tempering};
  std::vector<double> start(rows_ * parameters());
  pool_.for_each(parameters(), 3.0 * rows_, [&](Index k, int) {
    for (Index i = 0; i < rows_; ++i) start[k * rows_ + i] = data.eta(data.order[i], k);
  });
  const std::vector<Repute> repute(data.usable.begin(), data.usable.end());
  for (int fold = 0; fold < members; ++fold) {
    const Index first = training_ * fold / members, end = training_ * (fold + 1) / members;
    const Arc rows{end % training_, members == 1 ? training_ : training_ - (end - first),
                   training_};
    members_.push_back({rows, Grower(features_), Loss(observations), repute, start});
  }
  if (members > 1) mean_eta_ = out_of_fold_eta_ = start;
}

TreeBooster::~TreeBooster() = default;

void TreeBooster::read_rows(const TrainingData& data) {
  features_.resize(data.columns.size());
  pool_.for_each(static_cast<Index>(features_.size()), 20.0 * rows_, [&](Index j, int) {
    features_[j] = Feature(data.columns[j], data.order.data(), rows_, training_);
  });
  weights_.resize(rows_);
  prepared_.resize(rows_ * likelihood_->prepared_columns());
  const View prepared{prepared_.data(), rows_, likelihood_->prepared_columns(), rows_};
  const bool is_foreign = likelihood_->is_foreign();
  const Runs blocks = cut({{0, rows_, 0}}, is_foreign ? rows_ : kBlockRows);
  pool_.for_each(static_cast<Index>(blocks.size()), 10.0 * kBlockRows, [&](Index index, int) {
    const Run& block = blocks[index];
    std::vector<double> storage(block.count * data.response.cols);
    const View response{storage.data(), block.count, data.response.cols, block.count};
    for (Index i = 0; i < block.count; ++i) {
      const Index row = data.order[block.first + i];
      weights_[block.first + i] = data.weights[row];
      for (Index j = 0; j < response.cols; ++j) response(i, j) = data.response(row, j);
    }
    likelihood_->prepare(response, prepared.middle_rows(block.first, block.count));
  });
  weight_before_.resize(rows_ + 1);
  std::partial_sum(weights_.begin(), weights_.end(), weight_before_.begin() + 1);
}

View TreeBooster::predictors(std::vector<double>& storage) {
  return {storage.data(), rows_, parameters(), rows_};
}

View TreeBooster::model() { return predictors(members_.size() > 1 ? mean_eta_ : members_[0].eta); }

View TreeBooster::out_of_fold() {
  return members_.size() > 1 ? predictors(out_of_fold_eta_) : model();
}

double TreeBooster::risk(const Runs& rows, ConstView eta) {
  return members_[0].loss.risk(
      rows, [&](const Run& run, View out) { copy_rows(eta, run, out); }, pool_);
}

double TreeBooster::weight(const Runs& rows) const {
  double total = 0;
  for (const Run& run : rows)
    total += weight_before_[run.first + run.count] - weight_before_[run.first];
  return total;
}

double TreeBooster::held_out_risk() {
  if (rows_ > training_) return risk({{training_, rows_ - training_, 0}}, model());
  return members_.size() > 1 ? risk({{0, training_, 0}}, out_of_fold()) : 0;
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
  const Runs sample = training_ <= kExactGainRows
                          ? Runs{{0, training_, 0}}
                          : Arc{0, training_, training_}.window(
                                random_() % training_, std::max(kLeastSampledRows, batch_rows / 3));
  const double inflation = static_cast<double>(training_) / row_count(sample);
  double before = risk(sample, model());

  std::vector<UpdateReport> reports;
  for (int parameter = 0; parameter < parameters(); ++parameter) {
    if (members == 1) {
      update(members_[0], parameter, settings, pool_);
    } else {
      pool_.for_each(members, likelihood_->is_foreign() ? 0 : 20.0 * batch_rows, [&](Index i, int) {
        ThreadPool alone(1);
        update(members_[i], parameter, settings, alone);
      });
      combine(parameter);
    }
    double batch_risk = 0, batch_gain = 0;
    for (Member& member : members_) {
      batch_risk += member.batch_risk;
      batch_gain += member.batch_gain;
      for (double& value : member.tree.values) value /= members;
      for (Split& split : member.tree.splits) {
        split.credit /= members;
        features_[split.gate.feature].to_original_scale(split.gate);
      }
      trees_.push_back(std::move(member.tree));
    }
    const double after = risk(sample, model());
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
  member.score.resize(count);
  member.curvature.resize(count);
}

void TreeBooster::update(Member& member, int parameter, const RoundSettings& settings,
                         ThreadPool& pool) {
  const ConstView others = out_of_fold();
  double* own = predictors(member.eta).col(parameter);
  const auto current = [&](const Run& run, View eta) {
    copy_rows(others, run, eta);
    std::copy_n(own + run.first, run.count, eta.col(parameter));
  };
  member.batch_risk = member.loss.derivatives(member.batch, current, parameter, member.score.data(),
                                              member.curvature.data(), pool);
  Repute& repute = member.repute[parameter];
  const int most_splits = settings.most_splits[parameter];
  GrownTree grown = member.grower.grow(member.batch, member.score.data(), member.curvature.data(),
                                       most_splits > 0 ? repute.offer(settings.caution) : Offer{},
                                       most_splits, settings.caution, pool);
  repute.reward(grown.tree);
  // A constant that lags would be mistaken for signal; it moves as fast as the batch can be
  // trusted.
  const double batch_share = static_cast<double>(row_count(member.batch)) / member.rows.size;
  Tree& tree = member.tree =
      shrink(std::move(grown), settings.nu, std::max(settings.nu, batch_share),
             likelihood_->bounds(parameter).max_step);
  tree.parameter = parameter;
  const auto trial = [&](const Run& run, View eta) {
    current(run, eta);
    member.grower.add_fitted(tree.values, run, eta.col(parameter));
  };
  for (int halvings = 0; halvings <= kMostHalvings; ++halvings) {
    member.batch_gain = member.batch_risk - member.loss.risk(member.batch, trial, pool);
    if (member.batch_gain > 0) return add_tree(tree, features_, rows_, own, pool);
    for (double& value : tree.values) value /= 2;
  }
  tree = {parameter, {}, {0.0}};
  member.batch_gain = 0;
}

void TreeBooster::combine(int parameter) {
  const Index members = static_cast<Index>(members_.size());
  Eigen::Map<Eigen::ArrayXd> mean(model().col(parameter), rows_);
  mean = 0;
  for (Index fold = 0; fold < members; ++fold) {
    const double* eta = predictors(members_[fold].eta).col(parameter);
    mean += Eigen::ArrayXd::Map(eta, rows_);
    const Index first = training_ * fold / members, end = training_ * (fold + 1) / members;
    std::copy(eta + first, eta + end, out_of_fold().col(parameter) + first);
  }
  mean /= static_cast<double>(members);
}

}  // namespace distboost::trees
