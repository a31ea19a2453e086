#include "fit/adaptive/tree.hpp"

#include <utility>

#include "simd/logistic.hpp"
#include "simd/pack.hpp"

namespace distboost::adaptive {
namespace {

// Paths stay above this, as subnormal numbers are slow.
constexpr float kLeastPath = 1e-12f;

void make_room(Column& values, Index columns) {
  values.resize(std::max<Index>(values.size(), columns * kBlockRows));
}

void divide(const float* __restrict parent, const float* __restrict gate, Index rows,
            float* __restrict left, float* __restrict right) {
  for (Index i = 0; i < rows; ++i) {
    left[i] = parent[i] * (1 - gate[i]) + kLeastPath;
    right[i] = parent[i] * gate[i] + kLeastPath;
  }
}

// `left` and `right` are what the splits below each child add to a row that reaches it.
void climb(const float* __restrict left, const float* __restrict right, float value,
           const float* __restrict left_path, Index rows, float* __restrict gate,
           float* __restrict parent) {
  for (Index i = 0; i < rows; ++i) {
    const float rise = gate[i] * (right[i] + value - left[i]);
    parent[i] += left[i] + rise;
    gate[i] = left_path[i] * rise;
  }
}

}  // namespace

Index Tree::coefficients() const {
  Index count = values.size();
  for (const Split& split : splits) count += split.gate.size();
  return count;
}

Tree Tree::with_split(Split split) const {
  Tree tree = *this;
  tree.splits.push_back(std::move(split));
  tree.values.push_back(0);
  return tree;
}

Tree Tree::moved_by(const std::vector<double>& step) const {
  Tree tree = *this;
  const double* next = step.data();
  for (double& value : tree.values) value += *next++;
  for (Split& split : tree.splits) {
    for (Weight& weight : split.gate) weight.value += *next++;
  }
  return tree;
}

void combine(const Gate& gate, const Inputs& inputs, Index first, Index rows,
             float* __restrict out) {
  std::fill_n(out, rows, static_cast<float>(gate[0].value));
  in_groups<4>(static_cast<int>(gate.size()) - 1, [&](int done, auto width) {
    constexpr int kWidth = decltype(width)::value;
    const float* x[kWidth];
    float weight[kWidth];
    for (int j = 0; j < kWidth; ++j) {
      x[j] = inputs.at(first, gate[1 + done + j].input);
      weight[j] = static_cast<float>(gate[1 + done + j].value);
    }
    for (Index i = 0; i < rows; ++i) {
      float sum = out[i];
      for (int j = 0; j < kWidth; ++j) sum += weight[j] * x[j][i];
      out[i] = sum;
    }
  });
}

void Flow::run(const Tree& tree, const Inputs& inputs, Index first, Index rows, const float* root) {
  rows_ = rows;
  make_room(gates_, tree.size());
  make_room(paths_, tree.nodes());
  std::copy_n(root, rows, paths_.data());
  for (Index j = 0; j < tree.size(); ++j) {
    float *gate = &gates_[j * kBlockRows], *left = &paths_[(2 * j + 1) * kBlockRows];
    combine(tree.splits[j].gate, inputs, first, rows, gate);
    for (size_t w = 1; w < tree.splits[j].gate.size() && first + kBlockRows < inputs.rows(); ++w) {
      simd::prefetch<2>(inputs.at(first + kBlockRows, tree.splits[j].gate[w].input),
                        kBlockRows * sizeof(float));
    }
    simd::logistic(gate, rows, 0, 1, 0, gate);
    divide(path(tree.splits[j].parent), gate, rows, left, left + kBlockRows);
  }
}

void Flow::predict(const Tree& tree, float* __restrict out) const {
  std::fill_n(out, rows_, 0.f);
  // The root comes last, so that a small change in its value is not rounded away early.
  for (Index j = tree.size(); j >= 0; --j) {
    const float value = static_cast<float>(tree.values[j]), *own = path(2 * j);
    for (Index i = 0; i < rows_; ++i) out[i] += value * own[i];
  }
}

void Flow::differentiate(const Tree& tree) {
  make_room(below_, tree.nodes() + 1);
  // Nodes without a split share one column of zeros.
  float* zeros = &below_[tree.nodes() * kBlockRows];
  std::fill_n(zeros, rows_, 0.f);
  sums_.assign(tree.nodes(), zeros);
  for (Index j = tree.size() - 1; j >= 0; --j) {
    const int parent = tree.splits[j].parent;
    float* own = &below_[parent * kBlockRows];
    if (std::exchange(sums_[parent], own) == zeros) std::fill_n(own, rows_, 0.f);
    climb(sums_[2 * j + 1], sums_[2 * j + 2], static_cast<float>(tree.values[j + 1]),
          path(2 * j + 1), rows_, &gates_[j * kBlockRows], own);
  }
}

}  // namespace distboost::adaptive
