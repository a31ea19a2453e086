#include "likelihood/linked_margin.hpp"

#include <stdexcept>

#include "base/scratch.hpp"
#include "families/links.hpp"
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
      simd::for_each_costly_pack(eta.rows, [&](simd::AnyPack at) {
        const auto scale = [&](View all, Pack by) {
          if (all) at.store(all.col(k), at.load(all.col(k)) * by);
        };
        const Pack x = at.load(eta.col(k)), slope = at.load(slopes.col(k));
        const Pack if_free = select((x >= bounds(k).lower) & (x <= bounds(k).upper), slope, 0.0);
        scale(out.density.score, if_free), scale(out.coordinate_slope, if_free);
        scale(out.density.curvature, slope * slope);
      });
    }
  }

 private:
  void convert(const Conversion& to, Index rows, double* values, double* slopes) const {
    const PredictorBounds limits = bounds(to.parameter);
    simd::for_each_costly_pack(rows, [&](simd::AnyPack at) {
      at.store(values, simd::clamp(at.load(values), limits.lower, limits.upper));
    });
    if (to.link->to_logits && to.scale->upper == 1) return to.link->to_logits(rows, values, slopes);
    Scratch scratch;
    const View linked = scratch.take(rows, kLinkedColumns);
    to.link->inverse(values, linked);
    const double lower = to.scale->lower, upper = to.scale->upper;
    simd::for_each_costly_pack(rows, [&](simd::AnyPack at) {
      Pack x = at.load(linked.col(kParameter)), slope = at.load(linked.col(kSlope));
      if (lower >= 0) {
        const Pack above = x - lower;
        const Pack below =
            upper == math::kInfinity ? 1 : at.load(linked.col(kComplement)) + (upper - 1);
        x = log(above / below), slope = slope / (above * below);
      }
      at.store(values, x), at.store(slopes, slope);
    });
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
