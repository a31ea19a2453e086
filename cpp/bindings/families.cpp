#include "bindings/convert.hpp"
#include "families/distribution.hpp"
#include "likelihood/links.hpp"

namespace distboost {
namespace {

using families::Frozen;

// `function(frozen, x)` for each row of `arguments` and of `points`; NaN if any is NaN.
template <class Function>
Array<double> each_row(const std::string& family, const Array<double>& arguments,
                       const Array<double>& points, Function function) {
  const families::Distribution& distribution = families::find_distribution(family);
  const ConstView table = view(arguments), x = view(points);
  require(table.cols == distribution.arguments(), "wrong number of parameters");
  require(x.cols == 1 && x.rows == table.rows, "each point needs a row of parameters");
  Array<double> results(x.rows);
  double* result = results.mutable_data();
  std::vector<double> p(table.cols);
  Progress progress = python_progress(Py_None);
  {
    const py::gil_scoped_release released;
    for (Index i = 0; i < x.rows; ++i) {
      bool known = !std::isnan(x(i, 0));
      for (int k = 0; k < table.cols; ++k) known &= std::isfinite(p[k] = table(i, k));
      result[i] = known ? function(*distribution.freeze(p.data()), x(i, 0)) : math::kNaN;
      if (i % 16 == 0) progress.poll();
    }
  }
  return results;
}

void bind_distributions(py::module_& module) {
  using Rows = const Array<double>&;
  module.def("log_density", [](const std::string& family, Rows arguments, Rows y) {
    return each_row(family, arguments, y,
                    [](const Frozen& frozen, double x) { return frozen.log_density(x); });
  });
  module.def("log_tail", [](const std::string& family, Rows arguments, Rows y, bool upper) {
    return each_row(family, arguments, y, [=](const Frozen& frozen, double x) {
      const math::LogTails<double> tails = frozen.log_tails(x);
      return upper ? tails.upper : tails.lower;
    });
  });
  module.def("quantile", [](const std::string& family, Rows arguments, Rows q, bool upper) {
    return each_row(family, arguments, q, [=](const Frozen& frozen, double x) {
      return families::quantile(frozen, x, upper);
    });
  });
  module.def("crps", [](const std::string& family, Rows arguments, Rows y) {
    return each_row(family, arguments, y, families::crps);
  });
}

template <class Function>
Array<double> each_value(const Array<double>& values, Function function) {
  Array<double> results(std::vector<py::ssize_t>(values.shape(), values.shape() + values.ndim()));
  std::transform(values.data(), values.data() + values.size(), results.mutable_data(), function);
  return results;
}

void bind_links(py::module_& module) {
  module.def("link_ranges", [] {
    py::dict ranges;
    for (const Link& link : all_links()) ranges[link.name] = py::make_tuple(link.lower, link.upper);
    return ranges;
  });
  module.def("link", [](const std::string& name, const Array<double>& parameters) {
    return each_value(parameters, find_link(name).predictor);
  });
  module.def("inverse_link", [](const std::string& name, const Array<double>& predictors) {
    const Link& link = find_link(name);
    return each_value(predictors, [&](double eta) { return link.inverse(eta).parameter; });
  });
}

}  // namespace

void bind_families(py::module_& module) {
  bind_distributions(module);
  bind_links(module);
}

}  // namespace distboost
