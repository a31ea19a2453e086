#include "likelihood/observed_copula.hpp"

#include <stdexcept>

#include "base/scratch.hpp"
#include "copulas/rectangle.hpp"

namespace distboost {
namespace {

using copulas::kRectangleEnds;
using simd::Pack;

class ObservedCopula final : public Likelihood {
 public:
  ObservedCopula(const copulas::Copula& copula,
                 const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
                 const std::array<bool, 2>& reflected, std::vector<PredictorBounds> bounds)
      : Likelihood(std::move(bounds)), copula_(copula), table_(side_table_columns(copula)) {
    for (int s = 0; s < 2; ++s) {
      sides_[s] = {margins[s], reflected[s], prepared_, first_own_, theta_cache_};
      prepared_ += margins[s]->prepared_columns();
      first_own_ += margins[s]->parameters();
      theta_cache_ += table_ + 1 + 4 * margins[s]->parameters();
    }
  }

  bool is_callback() const override {
    return sides_[0].margin->is_callback() || sides_[1].margin->is_callback();
  }
  int response_columns() const override { return sides_[0].margin->response_columns(); }
  int prepared_columns() const override { return prepared_; }
  int cache_columns() const override { return theta_cache_ + copula_.theta_columns; }

  void prepare(ConstView response, View prepared) const override {
    for (const Side& side : sides_) {
      const View own = prepared.middle_cols(side.prepared, side.margin->prepared_columns());
      side.in_blocks(response.rows,
                     [&](auto run) { side.margin->prepare(run(response), run(own)); });
    }
  }

  void derivatives(ConstView prepared, ConstView eta, int moved, View cache,
                   const RowDerivatives& out) const override {
    Scratch scratch;
    const View own = clamped(eta, scratch);
    const View theta = cache.middle_cols(theta_cache_, copula_.theta_columns);
    if (theta_moves(moved)) copula_.theta({own}, theta);
    const SideCache<double> kept[] = {cache_of(sides_[0], cache), cache_of(sides_[1], cache)};
    for (int s = 0; s < 2; ++s) {
      // The curvature is always kept, as a later call may want it while this margin rests.
      if (sides_[s].moves(moved)) span(sides_[s], prepared, eta, kept[s]);
      if (sides_[s].moves(moved) || shape_moves(moved))
        transform_side(copula_, theta, kept[s].table);
    }
    const View mean = scratch.take(eta.rows, 1 + kRectangleEnds + own.cols);
    log_mean_density(copula_, kept[0].table, kept[1].table, own, theta, mean);
    add(kept[0].own, kept[1].own, mean, out.log_likelihood);
    for (int s = 0; s < 2; ++s) {
      write_margin_scores(sides_[s], kept[s], mean.middle_cols(1 + 2 * s, 2), out);
    }
    for (int k = 0; k < own.cols; ++k) {
      const int column = first_own_ + k;
      simd::for_each_pack(eta.rows, [&](auto at) {
        const Pack score = at.load(mean.col(1 + kRectangleEnds + k));
        const simd::Mask is_free = at.load(eta.col(column)) == at.load(own.col(k));
        at.store(out.score.col(column), select(is_free, score, 0.0));
        if (out.curvature) at.store(out.curvature.col(column), score * score);
      });
    }
  }

  void log_likelihood(ConstView prepared, ConstView eta, int moved, ConstView cache,
                      double* out) const override {
    Scratch scratch;
    const View own = clamped(eta, scratch);
    ConstView theta = cache.middle_cols(theta_cache_, copula_.theta_columns), tables[2];
    if (theta_moves(moved)) {
      const View fresh = scratch.take(eta.rows, copula_.theta_columns);
      copula_.theta({own}, fresh);
      theta = fresh;
    }
    const double* margins[2];
    for (int s = 0; s < 2; ++s) {
      if (!sides_[s].moves(moved) && !shape_moves(moved)) {
        const SideCache<const double> kept = cache_of(sides_[s], cache);
        tables[s] = kept.table, margins[s] = kept.own;
        continue;
      }
      const SideCache<double> fresh{
          scratch.take(eta.rows, table_), scratch.take(eta.rows, 1).data, {}, {}, {}, {}};
      span(sides_[s], prepared, eta, fresh);
      transform_side(copula_, theta, fresh.table);
      tables[s] = fresh.table, margins[s] = fresh.own;
    }
    const View mean = scratch.take(eta.rows, 1 + kRectangleEnds + own.cols);
    log_mean_density(copula_, tables[0], tables[1], own, theta, mean);
    add(margins[0], margins[1], mean, out);
  }

 private:
  // A margin, and the first of its columns in the prepared response, the predictors and the cache.
  struct Side {
    std::shared_ptr<const ObservedMargin> margin;
    bool reflected;
    int prepared, predictor, cache;

    bool moves(int moved) const {
      return moved == kAllMoved || (predictor <= moved && moved < predictor + margin->parameters());
    }
    // Beside a callback margin, a native one still takes only a block at a time.
    template <class Work>
    void in_blocks(Index rows, Work work) const {
      for_each_range(rows, margin->block_rows(rows), [&](Index first, Index count) {
        work([=](auto view) { return view.middle_rows(first, count); });
      });
    }
  };

  // The table has the logits as the copula sees them, and the slopes are of the margin's own.
  template <class T>
  struct SideCache {
    MatrixView<T> table;
    T* own;
    MatrixView<T> score, curvature, lower_slope, upper_slope;
  };

  template <class T>
  SideCache<T> cache_of(const Side& side, MatrixView<T> cache) const {
    const int count = side.margin->parameters(), own = side.cache + table_;
    const auto part = [&](int n) { return cache.middle_cols(own + 1 + n * count, count); };
    return {
        cache.middle_cols(side.cache, table_), cache.col(own), part(0), part(1), part(2), part(3)};
  }

  bool theta_moves(int moved) const { return moved == kAllMoved || moved >= first_own_; }
  bool shape_moves(int moved) const { return moved > first_own_; }

  View clamped(ConstView eta, Scratch& scratch) const {
    const View own = scratch.take(eta.rows, copula_.predictors);
    for (int k = 0; k < own.cols; ++k) {
      const PredictorBounds limits = bounds(first_own_ + k);
      simd::for_each_pack(eta.rows, [&](auto at) {
        at.store(own.col(k), clamp(at.load(eta.col(first_own_ + k)), limits.lower, limits.upper));
      });
    }
    return own;
  }

  static void span(const Side& side, ConstView prepared, ConstView eta,
                   const SideCache<double>& out) {
    const ObservedMargin& margin = *side.margin;
    side.in_blocks(eta.rows, [&](auto run) {
      const View table = run(out.table);
      margin.span(run(prepared.middle_cols(side.prepared, margin.prepared_columns())),
                  run(eta.middle_cols(side.predictor, margin.parameters())),
                  {{out.own + (table.data - out.table.data), run(out.score), run(out.curvature)},
                   table.col(side.reflected),
                   table.col(!side.reflected),
                   run(out.lower_slope),
                   run(out.upper_slope)});
    });
    for (int j = 0; side.reflected && j < 2; ++j) {
      double* logits = out.table.col(j);
      for (Index i = 0; i < eta.rows; ++i) logits[i] = -logits[i];
    }
  }

  static void add(const double* first, const double* second, ConstView mean, double* out) {
    for (Index i = 0; i < mean.rows; ++i) out[i] = first[i] + second[i] + mean.data[i];
  }

  // The copula's part of a score has mean zero given this margin's observation, so it is
  // uncorrelated with the margin's own part, and the two informations add.
  static void write_margin_scores(const Side& side, const SideCache<double>& kept,
                                  ConstView by_ends, const RowDerivatives& out) {
    const double *by_lower = by_ends.col(side.reflected), *by_upper = by_ends.col(!side.reflected);
    const double sign = side.reflected ? -1 : 1;
    for (int k = 0; k < side.margin->parameters(); ++k) {
      const double *lower = kept.lower_slope.col(k), *upper = kept.upper_slope.col(k);
      const double *own_score = kept.score.col(k), *own_curvature = kept.curvature.col(k);
      double* score = out.score.col(side.predictor + k);
      double* curvature = out.curvature ? out.curvature.col(side.predictor + k) : nullptr;
      simd::for_each_pack(by_ends.rows, [=](auto at) {
        const Pack part = at.load(by_lower) * at.load(lower) + at.load(by_upper) * at.load(upper);
        at.store(score, fma(sign, part, at.load(own_score)));
        if (curvature) at.store(curvature, fma(part, part, at.load(own_curvature)));
      });
    }
  }

  copulas::Copula copula_;
  int table_;
  std::array<Side, 2> sides_;
  int prepared_ = 0, first_own_ = 0, theta_cache_ = 0;
};

}  // namespace

std::shared_ptr<Likelihood> make_observed_copula(
    const copulas::Copula& copula, const std::array<std::shared_ptr<ObservedMargin>, 2>& margins,
    const std::array<bool, 2>& reflected, const std::vector<PredictorBounds>& copula_bounds) {
  if (!margins[0] || !margins[1] ||
      margins[0]->response_columns() != margins[1]->response_columns()) {
    throw std::invalid_argument("a copula needs two margins that read the same response");
  }
  if (static_cast<int>(copula_bounds.size()) != copula.predictors) {
    throw std::invalid_argument("the bounds do not match the copula's parameters");
  }
  std::vector<PredictorBounds> bounds;
  for (const auto& own : {bounds_of(*margins[0]), bounds_of(*margins[1]), copula_bounds}) {
    bounds.insert(bounds.end(), own.begin(), own.end());
  }
  return std::make_shared<ObservedCopula>(copula, margins, reflected, std::move(bounds));
}

}  // namespace distboost
