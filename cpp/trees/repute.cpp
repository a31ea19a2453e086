#include "trees/repute.hpp"

#include <algorithm>
#include <cmath>

namespace distboost::trees {
namespace {

// The first trees see every feature, and later ones see an idle feature at least this often.
constexpr Index kOpenOffers = 4;
constexpr Index kLongestWait = 4;

}  // namespace

Repute::Repute(std::vector<int> features)
    : features_(std::move(features)), wins_(features_.size()), evidence_(features_.size(), 1) {
  std::sort(features_.begin(), features_.end());
}

Offer Repute::offer(const Caution& caution) {
  if (features_.empty()) return {};
  const int most = *std::max_element(wins_.begin(), wins_.end());
  const Index idle = std::count(wins_.begin(), wins_.end(), 0);
  const Index groups =
      ++offers_ <= kOpenOffers
          ? 1
          : std::clamp<Index>(idle / std::max(caution.revisited, 1), 1, kLongestWait);
  Offer offer;
  Index turn = offers_;
  for (std::size_t j = 0; j < features_.size(); ++j) {
    if (wins_[j] > 0 || turn++ % groups == 0) {
      offer.push_back({features_[j], 2 * std::log((most + 1.f) / (wins_[j] + 1.f)), evidence_[j]});
    }
  }
  return offer;
}

void Repute::reward(const Tree& tree, float evidence) {
  for (const Split& split : tree.splits) {
    const Index place = std::lower_bound(features_.begin(), features_.end(), split.gate.feature) -
                        features_.begin();
    wins_[place] += split.credit > kClearGain;
    if (&split == &tree.splits[0]) evidence_[place] = std::max(evidence_[place], evidence);
  }
}

}  // namespace distboost::trees
