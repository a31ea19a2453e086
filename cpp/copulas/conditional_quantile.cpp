// Inverts any copula's conditional distribution, by Newton's method within a bracket.
#include "copulas/ends.hpp"
#include "copulas/rectangle.hpp"
#include "math/constants.hpp"

namespace distboost::copulas {
namespace {

constexpr int kMostSteps = 200;

// One row's search. It ignores the steps that its neighbours still need.
struct Search {
  double below = -math::kInfinity, above = math::kInfinity, last_move = math::kInfinity;
  bool done = false;

  double next(double v, double miss, double slope, double reach) {
    if (done) return v;
    (miss < 0 ? below : above) = v;
    const double move = std::clamp(-miss / slope, -reach, reach), middle = 0.5 * (below + above);
    // The step from so near the root squares the error.
    done = !(std::abs(miss) > 1e-8 && above - below > 1e-15 * std::abs(v));
    if (done) return std::isnan(miss) ? miss : std::abs(move) < 1e-3 ? v + move : v;
    const bool is_fast = below < v + move && v + move < above && 2 * std::abs(move) < last_move;
    const double to = is_fast || !std::isfinite(middle) ? v + move : middle;
    last_move = std::abs(to - v);
    return to;
  }
};

}  // namespace

void conditional_quantile(const Copula& copula, ConstView in, double* out) {
  if (copula.predictors == 0) {
    std::copy_n(in.col(1), in.rows, out);
    return;
  }
  for_each_range(in.rows, kArrayRows, [&](Index first, Index count) {
    const ConstView rows = in.middle_rows(first, count);
    const ArrayRows at{nullptr, 0, count};
    double columns[kMaxColumns][kArrayRows], value[kArrayRows], slope[kArrayRows];
    const View table{columns[0], count, copula.theta_columns, kArrayRows};
    copula.theta({rows.middle_cols(2, copula.predictors)}, table);
    Theta theta;
    at.load(table, theta);
    End u, trial;
    at.load(rows.col(0), u.logit);
    copula.ends.complete(theta, u);
    Search searches[kArrayRows];
    double* v = out + first;
    for (Index i = 0; i < count; ++i) v[i] = rows(i, 1), searches[i].done = std::isinf(v[i]);
    bool done = false;
    for (int step = 0; step < kMostSteps && !done; ++step) {
      at.load(v, trial.logit);
      copula.ends.complete(theta, trial);
      const Differentiated h = copula.ends.conditional(u, trial, theta);
      store(value, h.value), store(slope, h.second);
      done = true;
      for (Index i = 0; i < count; ++i) {
        const double reach = 4 + std::abs(v[i]) + std::abs(rows(i, 0));
        v[i] = searches[i].next(v[i], value[i] - rows(i, 1), std::abs(slope[i]), reach);
        done &= searches[i].done;
      }
    }
  });
}

}  // namespace distboost::copulas
