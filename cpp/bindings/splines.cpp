#include "designs/splines.hpp"

#include "bindings/convert.hpp"

namespace distboost {

void bind_splines(py::module_& module) {
  module.def("evaluate_splines",
             [](const Array<double>& x, const Array<double>& knots, int degree) {
               require(degree >= 0 && degree <= kMostDegree && knots.size() >= 2 * degree + 2,
                       "the knots do not fit the degree");
               Array<std::int32_t> starts(x.size());
               py::array_t<double> values({x.size(), py::ssize_t{degree + 1}});
               evaluate_splines(knots.data(), knots.size(), degree, x.data(), x.size(),
                                starts.mutable_data(), values.mutable_data());
               return py::make_tuple(starts, values);
             });
}

}  // namespace distboost
