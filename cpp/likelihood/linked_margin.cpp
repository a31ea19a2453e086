#include "likelihood/linked_margin.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/scratch.hpp"
#include "likelihood/links.hpp"
#include "likelihood/native_margin.hpp"

namespace distboost {
namespace {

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

}  // namespace

std::shared_ptr<Margin> make_margin(const std::string& family,
                                    const std::vector<std::string>& links,
                                    const std::vector<std::string>& scales,
                                    std::vector<PredictorBounds> bounds) {
  const families::Distribution& distribution = families::find_distribution(family, false);
  const std::size_t count = distribution.parameters;
  if (links.size() != count || scales.size() != count || bounds.size() != count) {
    throw std::invalid_argument(family + " needs a link, a scale and bounds for each parameter");
  }
  std::vector<PredictorBounds> natural_bounds = bounds;
  std::vector<LinkedMargin::Conversion> conversions;
  for (int k = 0; k < distribution.parameters; ++k) {
    if (links[k] == scales[k]) continue;
    conversions.push_back({k, &find_link(links[k]), &find_link(scales[k])});
    natural_bounds[k].lower = -math::kInfinity;
    natural_bounds[k].upper = math::kInfinity;
  }
  const auto natural = std::make_shared<NativeMargin>(distribution, natural_bounds);
  if (conversions.empty()) return natural;
  return std::make_shared<LinkedMargin>(natural, std::move(conversions), std::move(bounds));
}

}  // namespace distboost
