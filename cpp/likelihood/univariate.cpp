#include "likelihood/univariate.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/scratch.hpp"
#include "likelihood/links.hpp"

namespace distboost {
namespace {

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
    const Link* scale;  // The identity, the log or a logit, which their ranges tell apart.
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
    Scratch scratch;
    const View natural = scratch.take(eta.rows, eta.cols),
               slopes = scratch.take(eta.rows, eta.cols);
    copy(eta, natural);
    for (const Conversion& to : conversions_)
      convert(to, eta.rows, natural.col(to.parameter), slopes.col(to.parameter));
    natural_->locate(prepared, natural, coordinate, out);
    if (!out.density.score) return;
    for (const Conversion& to : conversions_) {
      const int k = to.parameter;
      for (Index i = 0; i < eta.rows; ++i) {
        const bool free = bounds(k).lower <= eta(i, k) && eta(i, k) <= bounds(k).upper;
        const double slope = free ? slopes(i, k) : 0;
        out.density.score(i, k) *= slope;
        if (out.density.curvature) out.density.curvature(i, k) *= math::square(slopes(i, k));
        if (out.coordinate_slope) out.coordinate_slope(i, k) *= slope;
      }
    }
  }

 private:
  void convert(const Conversion& to, Index rows, double* values, double* slopes) const {
    const PredictorBounds& limits = bounds(to.parameter);
    for (Index i = 0; i < rows; ++i) values[i] = std::clamp(values[i], limits.lower, limits.upper);
    if (to.link->to_logits && to.scale->upper == 1) return to.link->to_logits(rows, values, slopes);
    for (Index i = 0; i < rows; ++i) {
      const LinkedValue x = to.link->inverse(values[i]);
      if (to.scale->lower < 0) {
        values[i] = x.parameter, slopes[i] = x.slope;
      } else {
        const double above = x.parameter - to.scale->lower, upper = to.scale->upper;
        const double below = upper == math::kInfinity ? 1 : upper - 1 + x.complement;
        values[i] = log(above / below);
        slopes[i] = x.slope / (above * below);
      }
    }
  }

  std::shared_ptr<Margin> natural_;
  std::vector<Conversion> conversions_;
};

// One row's predictors within their bounds, and then its trials.
class Arguments {
 public:
  Arguments(const Likelihood& likelihood, int count)
      : likelihood_(likelihood),
        parameters_(likelihood.parameters()),
        plain_(count),
        dual_(count) {}

  const double* read(ConstView prepared, ConstView eta, Index row) {
    for (int k = 0; k < parameters_; ++k) {
      const PredictorBounds& bounds = likelihood_.bounds(k);
      plain_[k] = std::clamp(eta(row, k), bounds.lower, bounds.upper);
    }
    if (static_cast<int>(plain_.size()) > parameters_) plain_[parameters_] = prepared(row, 1);
    return plain_.data();
  }

  // Returns `function` of the row last read, and gives each slope to `take(k, slope)`. A Dual is as
  // wide as a register, so a family with more parameters is evaluated once for each group of them.
  template <class Function, class Take>
  double differentiate(Function function, Take take) {
    for (int first = 0;; first += Dual::kSlopes) {
      const int last = std::min(first + Dual::kSlopes, parameters_);
      if (first != seeded_) seed(first, last);
      for (std::size_t k = 0; k < plain_.size(); ++k) dual_[k].value = plain_[k];
      const Dual result = function(dual_.data());
      for (int k = first; k < last; ++k) take(k, limited(result.slope[k - first]));
      if (last == parameters_) return result.value;
    }
  }

 private:
  void seed(int first, int last) {
    std::fill(dual_.begin(), dual_.end(), 0.0);
    for (int k = first; k < last; ++k) dual_[k].slope[k - first] = 1;
    seeded_ = first;
  }

  const Likelihood& likelihood_;
  int parameters_, seeded_ = -1;
  std::vector<double> plain_;
  std::vector<Dual> dual_;
};

}  // namespace

void ScalarMargin::locate(ConstView prepared, ConstView eta, Coordinate coordinate,
                          const MarginRows& out) const {
  write_densities(prepared, eta, out.density);
  if (out.coordinate) write_coordinates(prepared, eta, coordinate, out);
}

void ScalarMargin::write_densities(ConstView prepared, ConstView eta,
                                   const RowDerivatives& out) const {
  Arguments arguments(*this, distribution_.arguments());
  std::vector<double> curvature(parameters());
  for (Index i = 0; i < eta.rows; ++i) {
    const double *p = arguments.read(prepared, eta, i), y = prepared(i, 0);
    const auto density = [&](const auto* at) { return distribution_.log_density(at, y); };
    const auto take = [&](int k, double score) {
      out.score(i, k) = p[k] == eta(i, k) ? score : 0;
      curvature[k] = score * score;
    };
    out.log_likelihood[i] =
        std::max(out.score ? arguments.differentiate(density, take) : density(p), -kHuge);
    if (!out.score || !out.curvature) continue;
    distribution_.information(p, curvature.data());
    for (int k = 0; k < parameters(); ++k) out.curvature(i, k) = curvature[k];
  }
}

void ScalarMargin::write_coordinates(ConstView prepared, ConstView eta, Coordinate coordinate,
                                     const MarginRows& out) const {
  Arguments arguments(*this, distribution_.arguments());
  for (Index i = 0; i < eta.rows; ++i) {
    const double *p = arguments.read(prepared, eta, i), y = prepared(i, 0);
    const auto place = [&](const auto* at) {
      return coordinate_of(distribution_.log_tails(at, y), coordinate);
    };
    const auto take = [&](int k, double slope) {
      out.coordinate_slope(i, k) = p[k] == eta(i, k) ? slope : 0;
    };
    out.coordinate[i] = out.coordinate_slope ? arguments.differentiate(place, take) : place(p);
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
