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
  module.def("class_log_probabilities",
             [](bool is_ordinal, bool probit, const Array<double>& parameters) {
               const ConstView in = view(parameters);
               require(in.cols > 0, "there must be two classes or more");
               Array<double> logs({in.rows, in.cols + 1});
               is_ordinal ? ordinal_log_probabilities(probit, in, mutable_view(logs))
                          : multinomial_log_probabilities(in, mutable_view(logs));
               return logs;
             });
}

}  // namespace distboost
