// The margins of a response that is one of the classes 0, 1, ..., however many there are.
#pragma once

#include <memory>

#include "likelihood/margin.hpp"

namespace distboost {

// P(Y <= y) = F(c[y] - eta[0]), with F logistic or normal. The first cutpoint c[0] is zero, and
// predictor j is the log of c[j] - c[j - 1], so the cutpoints are ordered in every row.
// The response has the classes as their increasing `values`.
std::shared_ptr<Margin> make_ordinal_margin(bool probit, std::vector<double> values,
                                            std::vector<PredictorBounds> bounds);

// Predictor k is the log odds of class k + 1 against class 0. If `symmetric`, class 0 has a
// predictor too, the last, and only their differences count. It has no coordinates.
std::shared_ptr<Margin> make_multinomial_margin(bool symmetric,
                                                std::vector<PredictorBounds> bounds);

// The log probability of each class, a column for each. `parameters` has eta[0] and then the gaps
// themselves.
void ordinal_log_probabilities(bool probit, ConstView parameters, View out);
void multinomial_log_probabilities(ConstView eta, View out);

}  // namespace distboost
