// Student's copula, with correlation tanh(eta) and exp(shape) degrees of freedom.
#pragma once

#include "copulas/copula.hpp"

namespace distboost::copulas {

Copula student();

}  // namespace distboost::copulas
