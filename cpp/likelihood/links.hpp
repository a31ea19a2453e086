// Link functions, by their gamlss.dist names.
#pragma once

#include <string>
#include <vector>

#include "base/view.hpp"

namespace distboost {

struct LinkedValue {
  double parameter;
  double slope;       // d parameter / d predictor
  double complement;  // 1 - parameter, exact also where the parameter rounds to one.
};

struct Link {
  const char* name;
  // The open interval of parameters that it can give.
  double lower;
  double upper;
  void (*predictors)(Index rows, const double* parameters, double* out);
  // By the C library, so that predictions have the same bits on every build.
  LinkedValue (*inverse)(double predictor);
  // If not null, turns predictors into the logits of their parameters, with the slopes of those.
  void (*to_logits)(Index rows, double* values, double* slopes) = nullptr;
};

const std::vector<Link>& all_links();

// Throws std::invalid_argument for an unknown name.
const Link& find_link(const std::string& name);

}  // namespace distboost
