#include "bindings/convert.hpp"

namespace distboost {

void bind_families(py::module_&) {}

}  // namespace distboost
