#include "fit/joint/wide/ties.hpp"

#include <algorithm>
#include <cmath>

#include "fit/joint/wide/shrinkage.hpp"

namespace distboost::joint {
namespace {

using dense::Matrix;

// A row's mean information about these locations, when the others are not known. It may be empty.
Matrix marginal_information(const dense::Places& own, const Rows& rows, const Copies& copies) {
  const int count = rows.state().parameters();
  const ParameterSet locations = rows.uncertain_locations();
  Matrix working = Matrix::Identity(count, count), observed = working;
  for (int k = 0; k < count; ++k) {
    for (int l = 0; l <= k; ++l) {
      if (!locations[k] || !locations[l]) continue;
      working(k, l) = working(l, k) = information_of(rows, k, l).sum() / copies.total;
      observed(k, l) = observed(l, k) = rows.total_observed(k, l) / copies.total;
    }
  }
  // The working one overstates what little the rows say about an effect that all locations share.
  Matrix covariance = dense::inverse(observed);
  if (covariance.size() == 0) covariance = dense::inverse(working);
  return covariance.size() > 0 ? dense::inverse(dense::block_at(covariance, own, own)) : covariance;
}

}  // namespace

dense::Places partners(const WideEffect& effect, const std::vector<WideEffect*>& effects,
                       const Rows& rows) {
  const ParameterSet locations = rows.uncertain_locations();
  dense::Places out;
  if (!rows.are_margins_joined() || !locations[effect.parameter]) return out;
  for (std::size_t e = 0; e < effects.size(); ++e) {
    if (effects[e]->design == effect.design && locations[effects[e]->parameter]) out.push_back(e);
  }
  return out;
}

void tie(const std::vector<WideEffect*>& effects, const Rows& rows, const Copies& copies) {
  for (WideEffect* effect : effects) effect->ties.resize(0);
  for (const WideEffect* first : effects) {
    const dense::Places places = partners(*first, effects, rows);
    if (first->is_tied() || places.size() < 2) continue;
    dense::Places parameters;
    for (const Index e : places) parameters.push_back(effects[e]->parameter);
    const Matrix information = marginal_information(parameters, rows, copies);
    if (information.size() == 0) continue;
    for (std::size_t a = 0; a < places.size(); ++a) {
      WideEffect& own = *effects[places[a]];
      own.ties.setZero(effects.size());
      for (std::size_t b = 0; b < places.size(); ++b) {
        own.ties[places[b]] = std::sqrt(own.ratio * effects[places[b]]->ratio) * information(a, b);
      }
      own.ridge = own.ties[places[a]];
    }
  }
}

Matrix prior_precision(const std::vector<WideEffect*>& some,
                       const std::vector<WideEffect*>& effects) {
  Matrix out = Matrix::Zero(some.size(), some.size());
  for (std::size_t b = 0; b < some.size(); ++b) {
    const Index place = std::find(effects.begin(), effects.end(), some[b]) - effects.begin();
    for (std::size_t a = 0; a < some.size(); ++a) {
      if (some[a]->is_tied()) out(a, b) = some[a]->ties[place];
    }
    out(b, b) = some[b]->ridge;
  }
  return out;
}

Matrix variance_inflation(const std::vector<WideEffect*>& effects, const Rows& rows) {
  Matrix out = Matrix::Identity(rows.state().parameters(), rows.state().parameters());
  const auto is_tied = [](const WideEffect* effect) { return effect->is_tied(); };
  const auto first = std::find_if(effects.begin(), effects.end(), is_tied);
  if (first == effects.end()) return out;
  std::vector<WideEffect*> tied;
  for (const Index e : partners(**first, effects, rows)) tied.push_back(effects[e]);
  const Matrix covariance = dense::inverse(prior_precision(tied, effects));
  for (Index a = 0; a < covariance.rows(); ++a) {
    for (Index b = 0; b < covariance.cols(); ++b) {
      out(tied[a]->parameter, tied[b]->parameter) =
          covariance(a, b) * std::sqrt(tied[a]->ridge * tied[b]->ridge);
    }
  }
  return out;
}

}  // namespace distboost::joint
