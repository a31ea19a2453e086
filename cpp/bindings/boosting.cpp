#include "bindings/convert.hpp"

namespace distboost {

void bind_boosting(py::module_&) {}

}  // namespace distboost
