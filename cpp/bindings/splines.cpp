#include "designs/splines.hpp"

#include "bindings/convert.hpp"

namespace distboost {

void bind_splines(py::module_& module) {
  module.def("evaluate_splines", [](const Array<double>& x, const Array<double>& knots, int degree,
                                    bool with_values) {
    require(degree >= 0 && degree <= kMostDegree && knots.size() >= 2 * degree + 2,
            "the knots do not fit the degree");
    Array<std::int32_t> starts(x.size());
    py::array_t<double> values({x.size() * with_values, py::ssize_t{degree + 1}});
    evaluate_splines(knots.data(), knots.size(), degree, x.data(), x.size(), starts.mutable_data(),
                     with_values ? values.mutable_data() : nullptr);
    return py::make_tuple(starts, values);
  });
}

}  // namespace distboost
