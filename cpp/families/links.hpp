// Link functions, by their gamlss.dist names.
#pragma once

#include <string>
#include <vector>

#include "base/view.hpp"

namespace distboost {

// What an inverse link gives: the parameter, its first two derivatives in the predictor, and
// 1 - parameter, which is exact also where the parameter rounds to one.
enum LinkedColumn { kParameter, kSlope, kBend, kComplement, kLinkedColumns };

struct Link {
  const char* name;
  // The open interval of parameters that it can give.
  double lower;
  double upper;
  void (*predictors)(Index rows, const double* parameters, double* out);
  // By the C library, so that predictions have the same bits on every build.
  double (*parameter)(double predictor);
  // The same formula in packs, for fits. `out` has the LinkedColumns.
  void (*inverse)(const double* predictors, View out);
  // If not null, turns predictors into the logits of their parameters, with the slopes of those.
  void (*to_logits)(Index rows, double* values, double* slopes) = nullptr;
};

const std::vector<Link>& all_links();

// Throws std::invalid_argument for an unknown name.
const Link& find_link(const std::string& name);

}  // namespace distboost
