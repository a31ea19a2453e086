// The functions of a frozen distribution, for rows with parameters of their own.
#pragma once

#include <string>
#include <vector>

#include "base/progress.hpp"
#include "base/view.hpp"

namespace distboost::families {

enum class Function { kLogDensity, kLogTail, kLogit, kQuantile, kCrps };

// `arguments` are the parameters on their natural scale, and then the trials. Each has a value for
// every point, or one for all. A row gives NaN if one is not finite, or its point is NaN. With
// `upper`, tails and quantiles are the upper ones.
void evaluate_rows(const std::string& family, Function function, bool upper,
                   const std::vector<ConstView>& arguments, ConstView points, double* out,
                   Progress& progress);

}  // namespace distboost::families
