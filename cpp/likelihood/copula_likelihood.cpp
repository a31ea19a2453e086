#include "likelihood/copula_likelihood.hpp"

#include <algorithm>
#include <stdexcept>

#include "likelihood/copula_side.hpp"
#include "simd/pack.hpp"

namespace distboost {
namespace {

using copulas::kMaxColumns;

// Working columns: on the stack for a block, on the heap for all the rows of a callback margin.
template <int kColumns>
class StackScratch {
 public:
  explicit StackScratch(Index rows)
      : heap_(rows > kBlockRows ? rows * kColumns : 0),
        free_(heap_.empty() ? stack_ : heap_.data()),
        rows_(rows) {}

  View take(Index columns) {
    const View view{free_, rows_, columns, rows_};
    free_ += rows_ * columns;
    return view;
  }

 private:
  alignas(64) double stack_[kColumns * kBlockRows];
  std::vector<double> heap_;
  double* free_;
  Index rows_;
};

void negate(double* values, Index rows) {
  for (Index i = 0; i < rows; ++i) values[i] = -values[i];
}

std::vector<PredictorBounds> joint_bounds(const std::array<std::shared_ptr<Margin>, 2>& margins,
                                          const std::vector<PredictorBounds>& theta_bounds) {
  std::vector<PredictorBounds> bounds;
  for (const auto& margin : margins) {
    if (!margin || margin->response_columns() != 1) {
      throw std::invalid_argument("a copula needs two margins of one response column each");
    }
    for (int k = 0; k < margin->parameters(); ++k) bounds.push_back(margin->bounds(k));
  }
  bounds.insert(bounds.end(), theta_bounds.begin(), theta_bounds.end());
  return bounds;
}

}  // namespace

CopulaLikelihood::CopulaLikelihood(const copulas::Copula& copula,
                                   const std::array<std::shared_ptr<Margin>, 2>& margins,
                                   const std::array<bool, 2>& reflected,
                                   const std::vector<PredictorBounds>& theta_bounds)
    : Likelihood(joint_bounds(margins, theta_bounds)), copula_(copula) {
  if (!copula.side.loop) throw std::invalid_argument("this copula needs observed margins");
  if (theta_bounds.size() != (copula.theta_columns > 0 ? 1u : 0u)) {
    throw std::invalid_argument("the bounds do not match the copula's parameter");
  }
  int prepared = 0, predictor = 0, cache = 0;
  for (int s = 0; s < 2; ++s) {
    sides_[s] = {margins[s], reflected[s], prepared, predictor, cache};
    prepared += margins[s]->prepared_columns();
    predictor += margins[s]->parameters();
    cache += 1 + copula.side_columns + 3 * margins[s]->parameters();
  }
  theta_cache_ = cache;
}

bool CopulaLikelihood::is_callback() const {
  return sides_[0].margin->is_callback() || sides_[1].margin->is_callback();
}

int CopulaLikelihood::prepared_columns() const {
  return sides_[1].prepared + sides_[1].margin->prepared_columns();
}

void CopulaLikelihood::prepare(ConstView response, View prepared) const {
  for (int s = 0; s < 2; ++s) {
    const Margin& margin = *sides_[s].margin;
    const View own = prepared.middle_cols(sides_[s].prepared, margin.prepared_columns());
    for_each_range(response.rows, margin.block_rows(response.rows), [&](Index first, Index count) {
      margin.prepare(response.middle_cols(s, 1).middle_rows(first, count),
                     own.middle_rows(first, count));
    });
  }
}

void CopulaLikelihood::derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                                   const RowDerivatives& out) const {
  const Index rows = eta.rows;
  StackScratch<kMaxColumns + copulas::kDerivativeColumns> scratch(rows);
  const View place = scratch.take(copula_.coordinate_columns), column = place.middle_cols(0, 1);
  const View copula = scratch.take(copulas::kDerivativeColumns);
  const SideCache<double> kept[] = {cache_of(sides_[0], cache), cache_of(sides_[1], cache)};
  for (int s = 0; s < 2; ++s) {
    if (!sides_[s].depends_on(moved)) continue;
    const View curvature = out.curvature ? kept[s].curvature : View{};
    locate(sides_[s], prepared, eta, {kept[s].log_density, kept[s].score, curvature}, place,
           kept[s].slope);
    copula_.side({place}, kept[s].transformed);
  }
  const View theta = cache.middle_cols(theta_cache_, copula_.theta_columns);
  if (theta_depends_on(moved)) transform_theta(eta, column, theta);

  copula_.derivatives({kept[0].transformed, kept[1].transformed, theta}, copula);
  for (Index i = 0; i < rows; ++i) {
    out.log_likelihood[i] = kept[0].log_density[i] + kept[1].log_density[i] + copula.data[i];
  }
  for (int s = 0; s < 2; ++s) add_margin_scores(sides_[s], cache, copula.col(1 + s), out);
  if (theta.cols > 0) write_theta_score(eta, copula.middle_cols(3, 2), out);
}

void CopulaLikelihood::log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                                      double* out) const {
  const Index rows = eta.rows;
  StackScratch<2 + 4 * kMaxColumns> scratch(rows);
  const View place = scratch.take(copula_.coordinate_columns), column = place.middle_cols(0, 1);
  const double* log_density[2];
  ConstView transformed[2];
  for (int s = 0; s < 2; ++s) {
    if (sides_[s].depends_on(moved)) {
      const View density = scratch.take(1), values = scratch.take(copula_.side_columns);
      locate(sides_[s], prepared, eta, {density.data, {}, {}}, place, {});
      copula_.side_values({place}, values);
      log_density[s] = density.data;
      transformed[s] = values;
    } else {
      const SideCache<const double> kept = cache_of(sides_[s], cache);
      log_density[s] = kept.log_density;
      transformed[s] = kept.transformed;
    }
  }
  ConstView theta = cache.middle_cols(theta_cache_, copula_.theta_columns);
  if (theta_depends_on(moved)) {
    const View values = scratch.take(copula_.theta_columns);
    transform_theta(eta, column, values);
    theta = values;
  }
  copula_.log_density({transformed[0], transformed[1], theta}, column);
  for (Index i = 0; i < rows; ++i) out[i] = log_density[0][i] + log_density[1][i] + column.data[i];
}

bool CopulaLikelihood::Side::depends_on(int moved) const {
  return moved == kAllMoved || (predictor <= moved && moved < predictor + margin->parameters());
}

bool CopulaLikelihood::theta_depends_on(int moved) const {
  return copula_.theta_columns > 0 && (moved == kAllMoved || moved == parameters() - 1);
}

template <class T>
CopulaLikelihood::SideCache<T> CopulaLikelihood::cache_of(const Side& side,
                                                          MatrixView<T> cache) const {
  const int count = side.margin->parameters(), scores = side.cache + 1 + copula_.side_columns;
  return {cache.col(side.cache), cache.middle_cols(side.cache + 1, copula_.side_columns),
          cache.middle_cols(scores, count), cache.middle_cols(scores + count, count),
          cache.middle_cols(scores + 2 * count, count)};
}

void CopulaLikelihood::locate(const Side& side, ConstView prepared, ConstView eta,
                              const RowDerivatives& density, View place, View slope) const {
  const Margin& margin = *side.margin;
  const ConstView response = prepared.middle_cols(side.prepared, margin.prepared_columns());
  const ConstView predictors = eta.middle_cols(side.predictor, margin.parameters());
  const View odds = place.cols > 1 ? place.middle_cols(1, 2) : View{};
  const View own_odds = margin.writes_odds() ? odds : View{};
  for_each_range(eta.rows, margin.block_rows(eta.rows), [&](Index first, Index count) {
    const auto run = [&](auto view) { return view.middle_rows(first, count); };
    margin.locate(run(response), run(predictors), copula_.coordinate,
                  {{density.log_likelihood + first, run(density.score), run(density.curvature)},
                   place.data + first,
                   run(slope),
                   {},
                   run(own_odds)});
  });
  if (odds && !own_odds) copulas::kOddsOfLogit({place.middle_cols(0, 1)}, odds);
  if (!side.reflected) return;
  negate(place.data, eta.rows);
  for (Index k = 0; k < slope.cols; ++k) negate(slope.col(k), eta.rows);
}

void CopulaLikelihood::transform_theta(ConstView eta, View clamped, View out) const {
  clamp_dependence(*this, eta, clamped);
  copula_.theta({clamped}, out);
}

// The copula's part of a score has mean zero given this margin's response, so it is uncorrelated
// with the margin's own part, and the two informations add.
void CopulaLikelihood::add_margin_scores(const Side& side, ConstView cache,
                                         const double* copula_slope,
                                         const RowDerivatives& out) const {
  const SideCache<const double> kept = cache_of(side, cache);
  for (int k = 0; k < side.margin->parameters(); ++k) {
    const double *own_score = kept.score.col(k), *own_curvature = kept.curvature.col(k);
    const double* slope = kept.slope.col(k);
    double* score = out.score.col(side.predictor + k);
    double* curvature = out.curvature ? out.curvature.col(side.predictor + k) : nullptr;
    simd::for_each_pack(cache.rows, [=](auto at) {
      const simd::Pack part = at.load(copula_slope) * at.load(slope);
      at.store(score, at.load(own_score) + part);
      if (curvature) at.store(curvature, at.load(own_curvature) + part * part);
    });
  }
}

// The columns of `copula` are the score and the curvature.
void CopulaLikelihood::write_theta_score(ConstView eta, ConstView copula,
                                         const RowDerivatives& out) const {
  const int theta = parameters() - 1;
  const PredictorBounds limits = bounds(theta);
  const double* predictor = eta.col(theta);
  double* score = out.score.col(theta);
  simd::for_each_pack(eta.rows, [=](auto at) {
    const simd::Pack x = at.load(predictor);
    at.store(score,
             simd::select((x < limits.lower) | (x > limits.upper), 0.0, at.load(copula.data)));
  });
  if (out.curvature) std::copy_n(copula.col(1), eta.rows, out.curvature.col(theta));
}

}  // namespace distboost
