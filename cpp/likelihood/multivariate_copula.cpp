#include "likelihood/multivariate_copula.hpp"

#include <stdexcept>

#include "base/scratch.hpp"
#include "copulas/multivariate_gaussian.hpp"
#include "likelihood/copula_side.hpp"
#include "math/normal.hpp"

namespace distboost {
namespace {

using simd::Pack;

// In place of the two logits, and of their slopes.
void to_normal_scores(const SideCache<double>& side) {
  simd::for_each_costly_pack(side.table.rows, [&](auto at) {
    const Pack logits[] = {at.load(side.table.col(0)), at.load(side.table.col(1))};
    Sloped score;
    for (int end = 0; end < 2; ++end) {
      const simd::Mask is_finite = abs(logits[end]) < math::kInfinity;
      if (end == 0 || !all(logits[0] == logits[1])) {
        score = math::normal_score_of_logit(select(is_finite, logits[end], 0.0));
      }
      at.store(side.table.col(end), select(is_finite, score.value, logits[end]));
      const View slopes = end == 0 ? side.lower_slope : side.upper_slope;
      for (Index k = 0; k < slopes.cols; ++k) {
        at.store(slopes.col(k), at.load(slopes.col(k)) * score.slope);
      }
    }
  });
}

class MultivariateCopula final : public Likelihood {
 public:
  MultivariateCopula(const std::vector<std::shared_ptr<ObservedMargin>>& margins,
                     std::vector<PredictorBounds> bounds)
      : Likelihood(std::move(bounds)) {
    for (const auto& margin : margins) sides_.emplace_back(margin, false, 2, end_);
  }

  bool is_callback() const override {
    const auto calls_back = [](const CopulaSide& side) { return side.margin().is_callback(); };
    return std::any_of(sides_.begin(), sides_.end(), calls_back);
  }
  int response_columns() const override { return sides_[0].margin().response_columns(); }
  int prepared_columns() const override { return end_.prepared; }
  int cache_columns() const override { return end_.cache; }

  void prepare(ConstView response, View prepared) const override {
    for (const CopulaSide& side : sides_) side.prepare(response, prepared);
  }

  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override {
    Scratch scratch;
    const int ends = 2 * sides_.size(), count = parameters() - end_.predictor;
    const View boxes = scratch.take(eta.rows, ends + count);
    const View mean = scratch.take(eta.rows, 1 + boxes.cols);
    std::fill_n(out.log_likelihood, eta.rows, 0.0);
    for (std::size_t s = 0; s < sides_.size(); ++s) {
      const SideCache<double> kept = sides_[s].cache_of(cache);
      if (sides_[s].moves(moved)) {
        sides_[s].span(prepared, eta, kept.wanted_by(out));
        to_normal_scores(kept);
      }
      copy(kept.table, boxes.middle_cols(2 * s, 2));
      for (Index i = 0; i < eta.rows; ++i) out.log_likelihood[i] += kept.own[i];
    }
    clamp_dependence(*this, eta, boxes.middle_cols(ends, count));
    copulas::log_mean_gaussian_density(sides_.size(), boxes, mean);
    for (Index i = 0; i < eta.rows; ++i) out.log_likelihood[i] += mean.data[i];
    if (!out.score) return;
    for (std::size_t s = 0; s < sides_.size(); ++s) {
      sides_[s].write_scores(sides_[s].cache_of(cache), mean.middle_cols(1 + 2 * s, 2), out);
    }
    write_dependence_scores(eta, boxes.middle_cols(ends, count), mean.middle_cols(1 + ends, count),
                            out);
  }

  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override {
    Scratch scratch;
    const View trial = scratch.take(eta.rows, cache_columns());
    if (moved != kAllMoved) copy(cache, trial);
    derivatives(prepared, eta, moved, trial, {out, {}, {}});
  }

 private:
  std::vector<CopulaSide> sides_;
  SideColumns end_;
};

}  // namespace

std::shared_ptr<Likelihood> make_multivariate_copula(
    const std::vector<std::shared_ptr<ObservedMargin>>& margins,
    const std::vector<PredictorBounds>& copula_bounds) {
  const int count = copula_bounds.size();
  if (margins.size() < 2 || count != copulas::correlation_count(margins.size())) {
    throw std::invalid_argument("the bounds do not match the copula's parameters");
  }
  return std::make_shared<MultivariateCopula>(margins, joined_bounds(margins, copula_bounds));
}

}  // namespace distboost
