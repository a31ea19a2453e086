#include "likelihood/univariate.hpp"

#include <algorithm>
#include <stdexcept>

#include "likelihood/links.hpp"

namespace distboost {
namespace {

using families::kMaxArguments;

// Where a density or a tail overflows, a finite stand-in keeps the sums over rows usable.
constexpr double kHuge = 1e130;

double limited(double x) { return std::isnan(x) ? 0 : std::clamp(x, -kHuge, kHuge); }

template <class T>
T coordinate_of(const math::LogTails<T>& tails, Coordinate coordinate) {
  if (value(tails.lower) < -kHuge || value(tails.upper) < -kHuge) {
    const double far = coordinate == Coordinate::kLogit ? kHuge : sqrt(2 * kHuge);
    return value(tails.lower) < -kHuge ? -far : far;
  }
  return coordinate == Coordinate::kLogit ? tails.lower - tails.upper : math::normal_score(tails);
}

// Takes predictors under any links to a margin that wants them on the natural scale.
class LinkedMargin final : public Margin {
 public:
  struct Conversion {
    int parameter;
    const Link* link;
    const Link* scale;  // The identity, the log or the logit, which their ranges tell apart.
  };

  LinkedMargin(std::shared_ptr<Margin> natural, std::vector<Conversion> conversions,
               std::vector<PredictorBounds> bounds)
      : Margin(std::move(bounds)),
        natural_(std::move(natural)),
        conversions_(std::move(conversions)) {}

  int response_columns() const override { return natural_->response_columns(); }
  int prepared_columns() const override { return natural_->prepared_columns(); }
  void prepare(ConstView response, View prepared) const override {
    natural_->prepare(response, prepared);
  }

  void locate(ConstView prepared, ConstView eta, Coordinate coordinate,
              const MarginRows& out) const override {
    double natural[kMaxArguments][kBlockRows], slopes[kMaxArguments][kBlockRows];
    for (int k = 0; k < parameters(); ++k) std::copy_n(eta.col(k), eta.rows, natural[k]);
    for (const Conversion& to : conversions_)
      convert(to, eta.rows, natural[to.parameter], slopes[to.parameter]);
    natural_->locate(prepared, {natural[0], eta.rows, parameters(), kBlockRows}, coordinate, out);
    if (!out.density.score) return;
    for (const Conversion& to : conversions_) {
      const int k = to.parameter;
      for (Index i = 0; i < eta.rows; ++i) {
        const bool free = bounds(k).lower <= eta(i, k) && eta(i, k) <= bounds(k).upper;
        const double slope = free ? slopes[k][i] : 0;
        out.density.score(i, k) *= slope;
        if (out.density.curvature) out.density.curvature(i, k) *= math::square(slopes[k][i]);
        if (out.coordinate_slope) out.coordinate_slope(i, k) *= slope;
      }
    }
  }

 private:
  void convert(const Conversion& to, Index rows, double* values, double* slopes) const {
    const PredictorBounds& limits = bounds(to.parameter);
    for (Index i = 0; i < rows; ++i) {
      const LinkedValue x = to.link->inverse(std::clamp(values[i], limits.lower, limits.upper));
      if (to.scale->lower < 0) {
        values[i] = x.parameter, slopes[i] = x.slope;
      } else {
        const double complement = to.scale->upper == 1 ? x.complement : 1;
        values[i] = log(x.parameter / complement);
        slopes[i] = x.slope / (x.parameter * complement);
      }
    }
  }

  std::shared_ptr<Margin> natural_;
  std::vector<Conversion> conversions_;
};

}  // namespace

ScalarMargin::Arguments ScalarMargin::arguments(ConstView prepared, ConstView eta,
                                                Index row) const {
  Arguments p;
  for (int k = 0; k < parameters(); ++k) {
    p.plain[k] = std::clamp(eta(row, k), bounds(k).lower, bounds(k).upper);
    p.dual[k] = Dual::variable(p.plain[k], k);
  }
  if (distribution_.arguments() > parameters()) {
    p.dual[parameters()] = p.plain[parameters()] = prepared(row, 1);
  }
  return p;
}

void ScalarMargin::locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                          const MarginRows& out) const {
  write_densities(prepared, eta, out.density);
  if (out.coordinate) write_coordinates(prepared, eta, coordinate, out);
}

void ScalarMargin::write_densities(ConstView prepared, ConstView eta,
                                   const RowDerivatives& out) const {
  for (Index i = 0; i < eta.rows; ++i) {
    const Arguments p = arguments(prepared, eta, i);
    const double y = prepared(i, 0);
    if (!out.score) {
      out.log_likelihood[i] = std::max(distribution_.log_density(p.plain, y), -kHuge);
      continue;
    }
    const Dual log_density = distribution_.log_density(p.dual, y);
    out.log_likelihood[i] = std::max(log_density.value, -kHuge);
    double curvature[kMaxArguments];
    for (int k = 0; k < parameters(); ++k) {
      const double score = limited(log_density.slope[k]);
      out.score(i, k) = p.plain[k] == eta(i, k) ? score : 0;
      curvature[k] = score * score;
    }
    if (!out.curvature) continue;
    distribution_.information(p.plain, curvature);
    for (int k = 0; k < parameters(); ++k) out.curvature(i, k) = curvature[k];
  }
}

void ScalarMargin::write_coordinates(ConstView prepared, ConstView eta, Coordinate coordinate,
                                     const MarginRows& out) const {
  for (Index i = 0; i < eta.rows; ++i) {
    const Arguments p = arguments(prepared, eta, i);
    const double y = prepared(i, 0);
    if (!out.coordinate_slope) {
      out.coordinate[i] = coordinate_of(distribution_.log_tails(p.plain, y), coordinate);
      continue;
    }
    const Dual place = coordinate_of(distribution_.log_tails(p.dual, y), coordinate);
    out.coordinate[i] = place.value;
    for (int k = 0; k < parameters(); ++k) {
      out.coordinate_slope(i, k) = p.plain[k] == eta(i, k) ? limited(place.slope[k]) : 0;
    }
  }
}

std::shared_ptr<Margin> make_margin(const std::string& family,
                                    const std::vector<std::string>& links,
                                    const std::vector<std::string>& scales,
                                    std::vector<PredictorBounds> bounds) {
  const families::Distribution& distribution = families::find_distribution(family);
  const std::size_t count = distribution.parameters();
  if (links.size() != count || scales.size() != count || bounds.size() != count) {
    throw std::invalid_argument(family + " needs a link, a scale and bounds for each parameter");
  }
  std::vector<PredictorBounds> natural_bounds = bounds;
  std::vector<LinkedMargin::Conversion> conversions;
  for (int k = 0; k < distribution.parameters(); ++k) {
    if (links[k] == scales[k]) continue;
    conversions.push_back({k, &find_link(links[k]), &find_link(scales[k])});
    natural_bounds[k].lower = -math::kInfinity;
    natural_bounds[k].upper = math::kInfinity;
  }
  std::shared_ptr<Margin> natural = make_vectorised_margin(family, natural_bounds);
  if (!natural) natural = std::make_shared<ScalarMargin>(distribution, natural_bounds);
  if (conversions.empty()) return natural;
  return std::make_shared<LinkedMargin>(natural, std::move(conversions), std::move(bounds));
}

}  // namespace distboost
