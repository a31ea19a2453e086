// A native family as a margin, under any links.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "likelihood/margin.hpp"

namespace distboost {

// `scales` names the link on whose scale the family takes each parameter: identity, log, logit
// or logit1to2.
std::shared_ptr<Margin> make_margin(const std::string& family,
                                    const std::vector<std::string>& links,
                                    const std::vector<std::string>& scales,
                                    std::vector<PredictorBounds> bounds);

}  // namespace distboost
