#include "math/panels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "math/constants.hpp"

namespace distboost::math {
namespace {

using std::abs, std::log, std::exp, std::sqrt;

// Beyond 2^kWidest counts a sum is an integral, to rounding.
constexpr int kWidest = 53;

double dot(const NodeValues& a, const NodeValues& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double roughness(const GaussRule& rule, const NodeValues& values) {
  return abs(dot(rule.highest[0], values)) + abs(dot(rule.highest[1], values));
}

// Gram's orthonormal polynomials on `count` equally spaced points of (-1, 1), which tend to
// Legendre's: their values at x, and their divided differences from x to x + step.
struct Gram {
  double value[kNodes + 1] = {1};
  double difference[kNodes + 1] = {0};

  Gram(double count, double x, double step) {
    double below = 0;
    for (int m = 0; m < kNodes; ++m) {
      const double n = m + 1, above = n * sqrt((1 - n * n / (count * count)) / (4 * n * n - 1));
      const int previous = std::max(m - 1, 0);
      value[m + 1] = (x * value[m] - below * value[previous]) / above;
      difference[m + 1] =
          (value[m] + (x + step) * difference[m] - below * difference[previous]) / above;
      below = above;
    }
  }
};

GaussRule make_rule(double count) {
  GaussRule rule{};
  std::vector<Gram> at_node;
  NodeValues root;
  for (int i = 0; i < kNodes; ++i) {
    // Newton's method reaches the least root from the left, once those found are divided out.
    double x = -1;
    for (double step = 1; abs(step) > 1e-15; x -= step) {
      const Gram p(count, x, 0);
      double found = 0;
      for (int j = 0; j < i; ++j) found += 1 / (x - root[j]);
      step = p.value[kNodes] / (p.difference[kNodes] - p.value[kNodes] * found);
    }
    root[i] = x;
    const Gram& p = at_node.emplace_back(count, x, 2 / count);
    rule.node[i] = (1 + x) / 2;
    rule.weight[i] = 1 / std::inner_product(p.value, p.value + kNodes, p.value, 0.0);
    for (int k = 0; k < 2; ++k) rule.highest[k][i] = rule.weight[i] * p.value[kNodes - 1 - k];
  }
  for (int i = 0; i < kNodes; ++i) {
    const double edge = root[i] + 1 / count;
    for (int j = 0; j < kNodes; ++j) {
      // The polynomials' difference equation gives their partial sums.
      double sum = (edge + 1) / 2;
      for (int m = 1; m < kNodes; ++m) {
        sum +=
            (edge * edge - 1) / (2 * m * (m + 1)) * at_node[i].difference[m] * at_node[j].value[m];
      }
      rule.running[i][j] = rule.weight[j] * sum;
    }
  }
  return rule;
}

// For a power of two above kNodes.
const GaussRule& summation_rule(double count) {
  static const std::vector<GaussRule> rules = [] {
    std::vector<GaussRule> all;
    for (double n = 2 * kNodes; std::ilogb(n) <= kWidest; n *= 2) all.push_back(make_rule(n));
    return all;
  }();
  return rules[std::min(std::ilogb(count), kWidest) - std::ilogb(2.0 * kNodes)];
}

}  // namespace

const GaussRule& legendre_rule() {
  static const GaussRule rule = make_rule(kInfinity);
  return rule;
}

void Integral::add(const NodeFunction& f, double from, double to) {
  // By this distance every tail is exponential to rounding, and nothing has overflowed yet.
  constexpr double kFar = 200, kWidestPanel = 50;
  constexpr int kMostPanels = 2000;
  const GaussRule& rule = legendre_rule();
  const double direction = to < from ? -1 : 1, span = abs(to - from);
  double width = std::min(width_, kWidestPanel), covered = 0;
  for (int panels = 0; covered < span && panels < kMostPanels; ++panels) {
    width = std::min(width, span - covered);
    NodeValues values;
    for (int i = 0; i < kNodes; ++i)
      values[i] = from + direction * (covered + width * rule.node[i]);
    f(values, kNodes);
    const double area = width * dot(rule.weight, values), error = width * roughness(rule, values);
    const double allowed = tolerance_ * std::max(total_ + area, floor_);
    if (error > allowed && width > 1e-9 * width_) {
      width /= error > 1e4 * allowed ? 3 : 2;
      continue;
    }
    total_ += area;
    covered += width;
    if (!std::isfinite(total_)) return;
    if (span == kInfinity) {
      const double level = values[kNodes - 1], last = rule.node[kNodes - 1];
      if (level == 0) return;
      const double rate =
          log(values[kNodes - 2] / level) / (width * (last - rule.node[kNodes - 2]));
      if (rate > 1e-9) {
        const double rest = level * exp(-rate * width * (1 - last)) / rate;
        if (rest < 0.01 * allowed || covered > kFar) return void(total_ += rest);
      } else if (level < 1e-6 * total_) {
        return;
      } else if (covered > kFar) {
        return void(total_ = kInfinity);
      }
    }
    if (error < 0.02 * allowed) width = std::min(2 * width, kWidestPanel);
  }
}

double CountPanel::running(int node) const {
  if (rule) return counts * dot(rule->running[node], mass);
  return std::accumulate(mass.begin(), mass.begin() + node + 1, 0.0);
}

CountPanel CountWalk::next(double last, double floor) {
  // A Gauss sum is exact to about the square of this.
  constexpr double kRoughness = 1e-7;
  const double left = abs(last - position_) + 1;
  // No panel is wider than its distance from zero, where mass functions are least smooth.
  const double room = std::min(left, direction_ > 0 ? position_ : (position_ + 1) / 2);
  // Past 2^53 a narrow panel would not move the position.
  const double narrowest = 4 * kEpsilon * position_;
  width_ = std::max(width_, 2 * narrowest);
  CountPanel panel;
  panel.first = position_, panel.direction = direction_;
  for (;; width_ = panel.counts / 2) {
    panel.counts = std::ldexp(1, std::ilogb(std::max(std::min(width_, room), 1.0 * kNodes)));
    panel.rule = panel.counts > kNodes ? &summation_rule(panel.counts) : nullptr;
    if (!panel.rule) panel.counts = std::min(panel.counts, left);
    panel.nodes = panel.rule ? kNodes : static_cast<int>(panel.counts);
    panel.sum = 0;
    for (int i = 0; i < panel.nodes; ++i) panel.mass[i] = panel.position(i);
    mass_(panel.mass, panel.nodes);
    for (int i = 0; i < panel.nodes; ++i) panel.sum += panel.weight(i) * panel.mass[i];
    const double error = panel.rule ? panel.counts * roughness(*panel.rule, panel.mass) : 0;
    // The rounding error of a log mass grows with the count, and is not roughness.
    const double allowed = (kRoughness + 8 * narrowest) * (panel.sum + floor);
    if (error > allowed && panel.counts > 4 * narrowest) continue;
    if (error < 0.02 * allowed) width_ = std::max(width_, 2 * panel.counts);
    position_ += direction_ * panel.counts;
    return panel;
  }
}

}  // namespace distboost::math
