#include "trees/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/floats.hpp"
#include "simd/logistic.hpp"

namespace distboost::trees {
namespace {

// A leaf with less curvature than this many rows have is left alone.
constexpr float kLeastMass = 0.5f;
// Factors of more levels than this are never cut in two, which would take a sort.
constexpr Index kMostCutLevels = 256;

// A level's effect, or that of being missing, is shrunk as if by this many average rows.
constexpr float kLevelRidge = 10;
// On noise a factor gains about 1/2 for each effective level, and 2 / pi of that if cut in two.
constexpr float kLevelCost = 0.6f;
constexpr float kCutCost = 0.64f * kLevelCost;
// The widest gate, relative to one that spans the data; it is all but a straight line.
constexpr float kWidest = 4;

using PerGate = Eigen::Array<float, kCoarseGates, 1>;

// Missing values against all others.
Candidate missing_against_rest(Moments present, float score, float curvature, float cost) {
  present.gs = present.hs = present.hss = 0;
  present.add(score, curvature, 1);
  Candidate candidate = present.solve(cost);
  candidate.gate.centre = kBeyondAll;
  candidate.gate.missing = 1;
  return candidate;
}

// One leaf's histogram of a number.
class BinnedLeaf {
 public:
  BinnedLeaf(const Feature& number, const Slot* histogram, int side, float cost)
      : cost_(cost), values_(number.bin_values()), bins_(values_.size()) {
    for (Index bin = 0; bin < bins_; ++bin) {
      total_.g += score_[bin] = histogram[bin][2 * side];
      total_.h += curvature_[bin] = histogram[bin][2 * side + 1];
    }
  }

  Moments moments(float centre, float width) const {
    if (bins_ <= 0) return total_;
    float shares[kMostBins + 1];
    simd::logistic(values_.data(), bins_, centre, width, 0, shares);
    return total_.with_shares(score_, curvature_, shares, bins_);
  }

  float cost(const Moments& m) const {
    return cost_ * sharpness(4 * (m.hs - m.hss) / (m.h + 1e-9f), bins_);
  }

 private:
  float cost_;
  const std::vector<float>& values_;
  Index bins_;
  float score_[kMostBins + 1], curvature_[kMostBins + 1];
  Moments total_;
};

// A compass search, with the centre's steps in proportion to the width.
void compass_search(const Feature& number, const BinnedLeaf& leaf, int direction, float& centre,
                    float& width) {
  const std::vector<float>& values = number.bin_values();
  const float lowest = values.front(), highest = values.back();
  const float widest = kWidest * number.coarse().widths[0];
  float best = kNoMerit;
  const auto improves = [&](float new_centre, float new_width) {
    new_centre = std::clamp(new_centre, lowest, highest);
    new_width =
        std::max(std::min(new_width, std::max(widest, width)), number.spacing(new_centre) / 12);
    const Moments moments = leaf.moments(new_centre, new_width);
    const Candidate candidate = moments.solve(leaf.cost(moments));
    const float merit = candidate.rise * direction < 0 ? kNoMerit : candidate.merit;
    // The margin keeps rounding from deciding a step.
    if (!(merit - 1e-4f * std::abs(merit) - 1e-3f > best)) return false;
    best = merit, centre = new_centre, width = new_width;
    return true;
  };
  improves(centre, width);
  float stride = 1;
  for (int step = 0; step < 12 && stride > 0.3f; ++step) {
    const float shift = stride * std::max(width, number.spacing(centre));
    const bool moved = improves(centre + shift, width) || improves(centre - shift, width);
    const float factor = 1 + 1.5f * stride;
    const bool scaled = improves(centre, width * factor) || improves(centre, width / factor);
    if (!moved && !scaled) stride /= 2;
  }
}

// The best division of the levels into those below and above some effect.
float best_cut(Moments moments, const float* effect, const float* score, const float* curvature,
               Index count) {
  int order[kMostCutLevels];
  std::iota(order, order + count, 0);
  std::sort(order, order + count, [&](int a, int b) { return effect[a] > effect[b]; });
  float best = kNoMerit, cut = 0;
  for (Index i = 0; i + 1 < count; ++i) {
    moments.gs += score[order[i]];
    moments.hss = moments.hs += curvature[order[i]];
    const float merit = moments.solve(0).merit;
    if (merit > best && effect[order[i]] > effect[order[i + 1]]) {
      best = merit;
      cut = effect[order[i + 1]];
    }
  }
  return cut;
}

}  // namespace

Moments Moments::with_shares(const float* score, const float* curvature, const float* shares,
                             Index count) const {
  return {g, floats::dot(score, shares, count), h, floats::dot(curvature, shares, count),
          floats::dot_square(curvature, shares, count)};
}

Candidate Moments::solve(float cost) const {
  Candidate candidate;
  if (!(h > kLeastMass)) return candidate;
  candidate.mean_share = hs / h;
  candidate.level = g / h;
  const float slope = gs - candidate.mean_share * g;
  candidate.ridge = ridge(h);
  candidate.rise = slope / (std::max(hss - candidate.mean_share * hs, 0.f) + candidate.ridge);
  candidate.gain = slope * candidate.rise / 2;
  candidate.merit = candidate.gain - cost;
  return candidate;
}

Candidate best_level_gate(const Feature& factor, const Slot* histogram, int side, float evidence) {
  const Index count = factor.slots();
  std::vector<float> room(5 * count);
  float *score = room.data(), *curvature = score + count, *effect = curvature + count;
  float *shares = effect + count, *sides = shares + count;
  for (Index i = 0; i < count; ++i) {
    score[i] = histogram[i][2 * side], curvature[i] = histogram[i][2 * side + 1];
  }
  const Moments whole{floats::sum(score, count), 0, floats::sum(curvature, count)};
  if (!(whole.h > kLeastMass)) return {};
  // Each level's effect is shrunk by its size, so a level with no rows sits at the leaf's mean.
  const float mean = whole.g / whole.h;
  for (Index i = 0; i < count; ++i)
    effect[i] = (score[i] - mean * curvature[i]) / (curvature[i] + kLevelRidge);
  const auto [least, most] = std::minmax_element(effect, effect + count);
  const float lowest = *least, range = *most - lowest;
  if (!(range > 1e-6f)) return {};
  float* const shrinkage = sides;
  for (Index i = 0; i < count; ++i) shrinkage[i] = curvature[i] / (curvature[i] + kLevelRidge);
  const float df =
      std::pow(floats::sum(shrinkage, count), 2.f) / floats::dot(shrinkage, shrinkage, count) - 1;
  const auto assess = [&](const float* own, float cost) {
    return whole.with_shares(score, curvature, own, count)
        .solve(cost * std::max(df - 1, 0.f) / evidence);
  };
  for (Index i = 0; i < count; ++i) shares[i] = (effect[i] - lowest) / range;
  Candidate best = assess(shares, kLevelCost);
  if (count <= kMostCutLevels) {
    const float bar = best_cut(whole, effect, score, curvature, count);
    for (Index i = 0; i < count; ++i) sides[i] = effect[i] > bar;
    const Candidate cut = assess(sides, kCutCost);
    if (cut.merit >= best.merit) best = cut, shares = sides;
  }
  best.evidence = 2 * best.gain / std::max(df, 1.f);
  best.gate.shares.resize(factor.slots());
  for (Index slot = 0; slot < factor.slots(); ++slot) {
    const float share = curvature[slot] > 0 ? shares[slot] : best.mean_share;
    best.gate.shares[slot] = static_cast<std::uint8_t>(std::min(share, 1.f) * kFullShare + 0.5f);
  }
  return best;
}

void best_coarse_gates(const Feature& number, const Slot* histogram, float cost, int direction,
                       CoarseChoice choices[2]) {
  const CoarseGates& coarse = number.coarse();
  const int cells = static_cast<int>(coarse.cell_ends.size());
  const Slot& missing = histogram[number.slots() - 1];
  Slot sums[kCells], total = cells > 0 ? Slot::Zero() : histogram[0];
  for (int cell = 0, bin = 0; cell < cells; ++cell) {
    Slot sum = Slot::Zero();
    for (; bin < coarse.cell_ends[cell]; ++bin) sum += histogram[bin];
    total += sums[cell] = sum;
  }
  for (int side = 0; side < 2; ++side) {
    const float g = total[2 * side], h = total[2 * side + 1];
    choices[side] = {};
    if (!(h > kLeastMass)) continue;
    if (cells > 0) {
      using Lanes = Eigen::Array<float, 16, 1>;
      PerGate merits;
      for (int gate = 0; gate < kCoarseGates; gate += Lanes::SizeAtCompileTime) {
        Lanes gs = Lanes::Zero(), hs = gs, hss = gs;
        for (int cell = 0; cell < cells; ++cell) {
          const Lanes shares = Lanes::Map(&coarse.shares[cell * kCoarseGates + gate]);
          const Lanes weighted = sums[cell][2 * side + 1] * shares;
          gs += sums[cell][2 * side] * shares;
          hs += weighted;
          hss += weighted * shares;
        }
        Lanes slope = gs - hs * (g / h);
        if (direction != 0) slope = (slope * direction).max(0.f);
        merits.segment<Lanes::SizeAtCompileTime>(gate) =
            slope.square() / (2 * ((hss - hs.square() / h).max(0.f) + ridge(h)));
      }
      merits -= cost * PerGate::Map(coarse.sharpness);
      choices[side].merit = merits.maxCoeff(&choices[side].gate);
    }
    if (missing[2 * side + 1] > 0) {
      const Candidate apart =
          missing_against_rest({g, 0, h}, missing[2 * side], missing[2 * side + 1], cost);
      choices[side].merit = std::max(choices[side].merit, 0.f) + apart.merit;
    }
  }
}

Candidate given_gate(const Feature& number, const Slot* histogram, float centre, float width) {
  Moments moments = BinnedLeaf(number, histogram, 0, 0).moments(centre, width);
  const Slot& missing = histogram[number.slots() - 1];
  const float share = moments.solve(0).mean_share;
  moments.add(missing[0], missing[1], share);
  Candidate candidate = moments.solve(0);
  candidate.gate.centre = centre, candidate.gate.width = width, candidate.gate.missing = share;
  return candidate;
}

Candidate refine_gate(const Feature& number, const Slot* histogram, int side, int coarse_gate,
                      float cost, int direction) {
  const BinnedLeaf leaf(number, histogram, side, cost);
  const Slot& missing = histogram[number.slots() - 1];
  const float score = missing[2 * side], curvature = missing[2 * side + 1];
  Candidate best;
  if (curvature > 0) best = missing_against_rest(leaf.moments(0, 1), score, curvature, cost);
  if (number.coarse().cell_ends.empty()) return best;

  float centre = number.coarse().centres[coarse_gate], width = number.coarse().widths[coarse_gate];
  compass_search(number, leaf, direction, centre, width);
  Moments moments = leaf.moments(centre, width);
  const float gate_cost = leaf.cost(moments);
  const Candidate present = moments.solve(gate_cost);
  // Missing values go to the point of the slope that suits them; with none, to the leaf's mean.
  const float effect = (score - present.level * curvature) / (curvature + kLevelRidge);
  const float share =
      std::clamp(present.mean_share + (present.rise != 0 ? effect / present.rise : 0), 0.f, 1.f);
  moments.add(score, curvature, share);
  const Candidate sloped = moments.solve(gate_cost);
  if (sloped.merit > best.merit && sloped.rise * direction >= 0) {
    best = sloped;
    best.gate.centre = centre, best.gate.width = width, best.gate.missing = share;
  }
  return best;
}

}  // namespace distboost::trees
