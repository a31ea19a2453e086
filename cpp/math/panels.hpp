// Adaptive Gauss rules for integrals, and for sums over more counts than can be visited.
#pragma once

#include <array>
#include <functional>

namespace distboost::math {

inline constexpr int kNodes = 16;
using NodeValues = std::array<double, kNodes>;
// Replaces the first `count` points by the values of a function there.
using NodeFunction = std::function<void(NodeValues& points, int count)>;

// The Gauss rule for the mean over (0, 1), or over equally spaced points there.
struct GaussRule {
  NodeValues node;
  NodeValues weight;
  // Weights for the two highest coefficients of the polynomial through the nodes.
  std::array<NodeValues, 2> highest;
  // Row i weighs the part of the mean up to and including node i.
  std::array<NodeValues, kNodes> running;
};

const GaussRule& legendre_rule();

// The integral of f over [start, start + width] by one Gauss-Legendre rule.
template <class T, class Function>
T gauss_legendre(T start, T width, Function f) {
  const GaussRule& rule = legendre_rule();
  T mean = 0.0;
  for (int i = 0; i < kNodes; ++i) mean += rule.weight[i] * f(start + width * rule.node[i]);
  return mean * width;
}

// Sums integrals of functions that are never negative and, far out, change exponentially or faster.
class Integral {
 public:
  // `width` is that of the first panel. Errors are `tolerance` times the total, or times `floor`.
  Integral(double width, double floor, double tolerance)
      : width_(width), floor_(floor), tolerance_(tolerance) {}

  // Adds the area between `from` and `to`, which may be infinite and may be the smaller. A tail
  // that falls to a millionth of the total and only then diverges is cut off there.
  void add(const NodeFunction& f, double from, double to);
  double total() const { return total_; }

 private:
  double width_;
  double floor_;
  double tolerance_;
  double total_ = 0;
};

// A run of counts, by its masses at up to kNodes real points in the order of the walk.
struct CountPanel {
  double first;
  int direction;
  double counts;
  int nodes;
  NodeValues mass;
  const GaussRule* rule;  // Null if the nodes are the counts themselves.
  double sum;

  double position(int node) const {
    return first + direction * (rule ? counts * rule->node[node] - 0.5 : node);
  }
  // The counts that a node stands for, and the mass up to and including it.
  double weight(int node) const { return rule ? counts * rule->weight[node] : 1; }
  double running(int node) const;
};

// Steps through the counts in panels as wide as a mass function's smoothness allows.
// Below 32 the function is called at whole numbers only.
class CountWalk {
 public:
  CountWalk(NodeFunction mass, double first, int direction)
      : mass_(std::move(mass)), position_(first), direction_(direction) {}

  // The first count not yet passed.
  double position() const { return position_; }

  // Goes no further than `last`. Errors are small beside the panel's sum plus `floor`.
  CountPanel next(double last, double floor);

 private:
  NodeFunction mass_;
  double position_;
  int direction_;
  double width_ = kNodes;
};

}  // namespace distboost::math
