#include "likelihood/observed_copula.hpp"

#include <stdexcept>

#include "base/scratch.hpp"
#include "copulas/rectangle.hpp"
#include "likelihood/copula_side.hpp"

namespace distboost {
namespace {

using copulas::kRectangleEnds;

class ObservedCopula final : public Likelihood {
 public:
  ObservedCopula(const copulas::Copula& copula,
                 const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
                 const std::array<bool, 2>& reflected, std::vector<PredictorBounds> bounds)
      : Likelihood(std::move(bounds)),
        copula_(copula),
        table_(side_table_columns(copula)),
        sides_{CopulaSide(margins[0], reflected[0], table_, end_),
               CopulaSide(margins[1], reflected[1], table_, end_)} {}

  bool is_callback() const override {
    return sides_[0].margin().is_callback() || sides_[1].margin().is_callback();
  }
  int response_columns() const override { return sides_[0].margin().response_columns(); }
  int prepared_columns() const override { return end_.prepared; }
  int cache_columns() const override { return end_.cache + copula_.theta_columns; }

  void prepare(ConstView response, View prepared) const override {
    for (const CopulaSide& side : sides_) side.prepare(response, prepared);
  }

  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override {
    Scratch scratch;
    const View own = clamped(eta, scratch);
    const View theta = cache.middle_cols(end_.cache, copula_.theta_columns);
    if (theta_moves(moved)) copula_.theta({own}, theta);
    const SideCache<double> kept[] = {sides_[0].cache_of(cache), sides_[1].cache_of(cache)};
    for (int s = 0; s < 2; ++s) {
      if (sides_[s].moves(moved)) sides_[s].span(prepared, eta, kept[s].wanted_by(out));
      if (sides_[s].moves(moved) || shape_moves(moved))
        transform_side(copula_, theta, kept[s].table);
    }
    const View mean = scratch.take(eta.rows, 1 + kRectangleEnds + own.cols);
    log_mean_density(copula_, kept[0].table, kept[1].table, own, theta, mean);
    add(kept[0].own, kept[1].own, mean, out.log_likelihood);
    for (int s = 0; s < 2; ++s) {
      sides_[s].write_scores(kept[s], mean.middle_cols(1 + 2 * s, 2), out);
    }
    write_dependence_scores(eta, own, mean.middle_cols(1 + kRectangleEnds, own.cols), out);
  }

  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override {
    Scratch scratch;
    const View own = clamped(eta, scratch);
    ConstView theta = cache.middle_cols(end_.cache, copula_.theta_columns), tables[2];
    if (theta_moves(moved)) {
      const View fresh = scratch.take(eta.rows, copula_.theta_columns);
      copula_.theta({own}, fresh);
      theta = fresh;
    }
    const double* margins[2];
    for (int s = 0; s < 2; ++s) {
      if (!sides_[s].moves(moved) && !shape_moves(moved)) {
        const SideCache<const double> kept = sides_[s].cache_of(cache);
        tables[s] = kept.table, margins[s] = kept.own;
        continue;
      }
      const SideCache<double> fresh{
          scratch.take(eta.rows, table_), scratch.take(eta.rows, 1).data, {}, {}, {}, {}};
      sides_[s].span(prepared, eta, fresh);
      transform_side(copula_, theta, fresh.table);
      tables[s] = fresh.table, margins[s] = fresh.own;
    }
    const View mean = scratch.take(eta.rows, 1 + kRectangleEnds + own.cols);
    log_mean_density(copula_, tables[0], tables[1], own, theta, mean);
    add(margins[0], margins[1], mean, out);
  }

 private:
  bool theta_moves(int moved) const { return moved == kAllMoved || moved >= end_.predictor; }
  bool shape_moves(int moved) const { return moved > end_.predictor; }

  View clamped(ConstView eta, Scratch& scratch) const {
    const View own = scratch.take(eta.rows, copula_.predictors);
    clamp_dependence(*this, eta, own);
    return own;
  }

  static void add(const double* first, const double* second, ConstView mean, double* out) {
    for (Index i = 0; i < mean.rows; ++i) out[i] = first[i] + second[i] + mean.data[i];
  }

  copulas::Copula copula_;
  int table_;
  SideColumns end_;
  std::array<CopulaSide, 2> sides_;
};

}  // namespace

std::shared_ptr<Likelihood> make_observed_copula(
    const copulas::Copula& copula, const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
    const std::array<bool, 2>& reflected, const std::vector<PredictorBounds>& copula_bounds) {
  if (static_cast<int>(copula_bounds.size()) != copula.predictors) {
    throw std::invalid_argument("the bounds do not match the copula's parameters");
  }
  return std::make_shared<ObservedCopula>(copula, margins, reflected,
                                          joined_bounds({margins[0], margins[1]}, copula_bounds));
}

}  // namespace distboost
