#include "trees/feature_stats.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::trees {
namespace {

// The first trees see every feature, and later ones see an idle feature at least this often.
constexpr Index kFullSamples = 4;
constexpr Index kLongestWait = 4;

}  // namespace

FeatureStats::FeatureStats(std::vector<int> features)
    : features_(std::move(features)),
      clear_splits_(features_.size()),
      evidence_(features_.size(), 1) {
  std::sort(features_.begin(), features_.end());
}

FeatureSample FeatureStats::draw(const SplitPenalty& penalty) {
  if (features_.empty()) return {};
  const int most = *std::max_element(clear_splits_.begin(), clear_splits_.end());
  const Index idle = std::count(clear_splits_.begin(), clear_splits_.end(), 0);
  const Index groups =
      ++samples_ <= kFullSamples
          ? 1
          : std::clamp<Index>(idle / std::max(penalty.revisited, 1), 1, kLongestWait);
  FeatureSample sample;
  Index turn = samples_;
  for (std::size_t j = 0; j < features_.size(); ++j) {
    if (clear_splits_[j] > 0 || turn++ % groups == 0) {
      const float rarity = std::log((most + 1.f) / (clear_splits_[j] + 1.f));
      sample.push_back({features_[j], penalty.prior_cost * rarity, evidence_[j]});
    }
  }
  return sample;
}

void FeatureStats::record(const Tree& tree, float evidence) {
  const auto place_of = [&](int feature) {
    return std::lower_bound(features_.begin(), features_.end(), feature) - features_.begin();
  };
  for (const Split& split : tree.splits) {
    for (const Tilt& tilt : split.gate.tilts) {
      clear_splits_[place_of(tilt.feature)] += tilt.risk_reduction > kClearGain;
    }
    const Index place = place_of(split.gate.feature);
    clear_splits_[place] += split.risk_reduction > kClearGain;
    if (&split == &tree.splits[0]) evidence_[place] = std::max(evidence_[place], evidence);
  }
}

}  // namespace distboost::trees
