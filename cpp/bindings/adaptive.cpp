#include <pybind11/stl.h>

#include <cmath>

#include "bindings/convert.hpp"
#include "fit/adaptive/growth.hpp"

namespace distboost {
namespace {

// The fields of a Tree of records/soft_tree.py.
py::tuple write_adaptive_tree(const adaptive::Tree& tree, Index inputs, double ridge) {
  std::vector<std::int64_t> parents;
  std::vector<double> weights(tree.size() * inputs), values = tree.values;
  for (const adaptive::Split& split : tree.splits) {
    for (const auto [input, value] : split.gate) weights[parents.size() * inputs + input] = value;
    parents.push_back(split.parent);
  }
  for (double& value : values) value /= std::sqrt(ridge);
  return py::make_tuple(to_array(parents), to_array(weights).reshape({tree.size(), inputs}),
                        to_array(values));
}

Array<double> predict_adaptive_tree(const std::vector<int>& parents, const Array<double>& weights,
                                    const std::vector<double>& values, const Array<double>& inputs,
                                    int threads) {
  const ConstView table = view(weights), columns = view(inputs);
  require(table.cols == columns.cols && table.rows == static_cast<Index>(parents.size()) &&
              values.size() == parents.size() + 1,
          "the tree's arrays do not match");
  adaptive::Tree tree{{}, values};
  for (Index j = 0; j < table.rows; ++j) {
    require(parents[j] >= 0 && parents[j] <= 2 * j, "an index in the tree is out of range");
    adaptive::Gate gate;
    for (int input = 0; input < table.cols; ++input) {
      if (table(j, input) != 0) gate.push_back({input, table(j, input)});
    }
    tree.splits.push_back({parents[j], std::move(gate)});
  }
  Array<double> result(columns.rows);
  double* out = result.mutable_data();
  Progress progress = python_progress(py::none());
  {
    const py::gil_scoped_release release;
    ThreadPool pool(threads, progress);
    adaptive::predict(tree, columns, out, pool);
  }
  return result;
}

std::vector<adaptive::Plan> read_adaptive_plans(const py::list& plans, Index inputs) {
  std::vector<adaptive::Plan> read;
  for (const py::handle plan : plans) {
    read.push_back({to_vector<int>(plan.attr("usable")), plan.attr("ridge").cast<double>(),
                    plan.attr("is_shape").cast<bool>(), plan.attr("is_linked").cast<bool>(),
                    plan.attr("follows_its_like").cast<bool>()});
    require(read.back().ridge > 0 && std::isfinite(read.back().ridge), "a ridge must be positive");
    for (const int j : read.back().usable) require(j > 0 && j < inputs, "an input is out of range");
  }
  return read;
}

// For each stage: its parameter, its risk, and its trees. `order` lists the rows of `inputs`.
py::list grow_adaptive_trees(const Likelihood& likelihood, const Array<double>& response,
                             const Array<double>& weights, const Array<double>& eta, double floor,
                             const Array<float>& inputs, const Array<Index>& order,
                             const py::list& plans, const std::vector<int>& turns,
                             const std::array<Index, 3>& limits, int threads,
                             const py::object& listener) {
  const Sample sample = read_sample(likelihood, response, weights, eta);
  const MatrixView<const float> columns = view(inputs);
  const ConstView start = view(eta);
  const std::vector<Index> rows = to_vector<Index>(order);
  const std::vector<adaptive::Plan> read = read_adaptive_plans(plans, columns.cols);
  const auto [sample_rows, most_tree_splits, most_splits] = limits;
  require(start.rows > 0 && order.size() == start.rows && columns.cols > 0,
          "expected inputs for each row");
  require(static_cast<Index>(read.size()) == start.cols && !turns.empty(),
          "expected a plan for each parameter");
  require(sample_rows > 0 && most_splits >= 0, "a limit is out of range");
  for (const Index row : rows) require(row >= 0 && row < columns.rows, "a row is out of range");
  for (const int k : turns) {
    require(k >= 0 && k < start.cols && !read[k].is_linked, "a turn is out of range");
  }
  Progress progress = python_progress(listener);
  std::vector<adaptive::Stage> stages;
  {
    const py::gil_scoped_release release;
    ThreadPool pool(threads, progress);
    const adaptive::Inputs own(columns, rows);
    stages = adaptive::grow({likelihood, sample, start, floor, own, read, turns, sample_rows,
                             most_tree_splits, most_splits},
                            pool);
    progress.flush();
  }
  py::list result;
  for (const adaptive::Stage& stage : stages) {
    py::list trees;
    for (size_t k = 0; k < read.size(); ++k) {
      trees.append(write_adaptive_tree(*stage.trees[k], columns.cols, read[k].ridge));
    }
    result.append(py::make_tuple(stage.parameter, stage.risk, trees));
  }
  return result;
}

}  // namespace

void bind_adaptive(py::module_& module) {
  module.def("grow_adaptive_trees", &grow_adaptive_trees);
  module.def("predict_adaptive_tree", &predict_adaptive_tree);
}

}  // namespace distboost
