#include "likelihood/classes.hpp"

#include "bindings/convert.hpp"

namespace distboost {

void bind_classes(py::module_& module) {
  const auto read = [](const Array<double>& bounds) {
    require(view(bounds).rows > 0, "there must be two classes or more");
    return to_bounds(bounds);
  };
  module.def("ordinal_margin",
             [read](bool probit, const Array<double>& values, const Array<double>& bounds) {
               return make_ordinal_margin(probit, to_vector<double>(values), read(bounds));
             });
  module.def("multinomial_margin", [read](bool symmetric, const Array<double>& bounds) {
    return make_multinomial_margin(symmetric, read(bounds));
  });
}

}  // namespace distboost
