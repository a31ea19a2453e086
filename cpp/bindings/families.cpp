#include "bindings/convert.hpp"
#include "families/links.hpp"
#include "families/rows.hpp"

namespace distboost {
namespace {

using families::Function;
using Numbers = const Array<double>&;

template <Function kFunction>
Array<double> each_row(const std::string& family, py::list arguments, Numbers points, bool upper) {
  const ConstView x = view(points);
  require(x.cols == 1, "the points must be a vector");
  std::vector<Array<double>> arrays;
  std::vector<ConstView> table;
  for (const py::handle argument : arguments) {
    const ConstView own = view(arrays.emplace_back(argument.cast<Array<double>>()));
    require(own.cols == 1 && (own.rows == 1 || own.rows == x.rows),
            "each point needs a row of parameters");
    table.push_back(own);
  }
  Array<double> results(x.rows);
  double* result = results.mutable_data();
  Progress progress = python_progress(Py_None);
  {
    const py::gil_scoped_release released;
    families::evaluate_rows(family, kFunction, upper, table, x, result, progress);
  }
  return results;
}

template <Function kFunction>
Array<double> each_point(const std::string& family, py::list arguments, Numbers points) {
  return each_row<kFunction>(family, arguments, points, false);
}

void bind_distributions(py::module_& module) {
  module.def("log_density", each_point<Function::kLogDensity>);
  module.def("log_tail", each_row<Function::kLogTail>);
  module.def("logit_of_cdf", each_point<Function::kLogit>);
  module.def("quantile", each_row<Function::kQuantile>);
  module.def("crps", each_point<Function::kCrps>);
}

Array<double> empty_like(Numbers values) {
  return Array<double>(std::vector<py::ssize_t>(values.shape(), values.shape() + values.ndim()));
}

void bind_links(py::module_& module) {
  module.def("link_ranges", [] {
    py::dict ranges;
    for (const Link& link : all_links()) ranges[link.name] = py::make_tuple(link.lower, link.upper);
    return ranges;
  });
  module.def("link", [](const std::string& name, const Array<double>& parameters) {
    Array<double> predictors = empty_like(parameters);
    find_link(name).predictors(parameters.size(), parameters.data(), predictors.mutable_data());
    return predictors;
  });
  module.def("inverse_link", [](const std::string& name, const Array<double>& predictors) {
    const Link& link = find_link(name);
    Array<double> parameters = empty_like(predictors);
    std::transform(predictors.data(), predictors.data() + predictors.size(),
                   parameters.mutable_data(), link.parameter);
    return parameters;
  });
}

}  // namespace

void bind_families(py::module_& module) {
  bind_distributions(module);
  bind_links(module);
}

}  // namespace distboost
