// Sums over columns of floats, of any length.
#pragma once

#include "base/view.hpp"

namespace distboost::floats {

float sum(const float* a, Index rows);
float dot(const float* a, const float* b, Index rows);
float dot_square(const float* a, const float* b, Index rows);  // Of a b^2.
// out = A b
void combine(MatrixView<const float> a, const float* b, float* out);

}  // namespace distboost::floats
