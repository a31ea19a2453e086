#include "bindings/convert.hpp"
#include "likelihood/copula_likelihood.hpp"

namespace distboost {
namespace {

std::shared_ptr<Likelihood> copula_likelihood(const std::string& name,
                                              std::shared_ptr<Margin> first,
                                              std::shared_ptr<Margin> second, bool reflect_first,
                                              bool reflect_second,
                                              const Array<double>& theta_bounds) {
  return std::make_shared<CopulaLikelihood>(copulas::copula_named(name), std::array{first, second},
                                            std::array{reflect_first, reflect_second},
                                            to_bounds(theta_bounds));
}

// The columns of `points` are the two coordinates and the predictor of theta.
Array<double> copula_log_density(const std::string& name, const Array<double>& points) {
  const ConstView in = view(points);
  require(in.cols == 3, "expected two coordinates and a predictor");
  Array<double> result(in.rows);
  const View out = mutable_view(result);
  const copulas::Copula copula = copulas::copula_named(name);
  const py::gil_scoped_release released;
  copulas::log_density(copula, in, out);
  return result;
}

}  // namespace

void bind_copulas(py::module_& module) {
  module.def("copula_likelihood", &copula_likelihood);
  module.def("copula_log_density", &copula_log_density);
}

}  // namespace distboost
