#include "likelihood/observed.hpp"

#include <array>
#include <cmath>
#include <stdexcept>

#include "base/scratch.hpp"
#include "math/constants.hpp"
#include "simd/pack.hpp"

namespace distboost {
namespace {

using math::kInfinity;
using simd::Pack;

// A count's lower end is F(y) less its mass, unless that leaves less than this share.
constexpr double kLeastRemainder = 1e-3;
// Below these gaps, in the logits and the log densities, the trapezoid is better than the tails.
constexpr double kNarrow = 1e-5, kFlat = 1e-4, kUnresolved = 1e-13;

View column(double* values, Index rows) { return {values, rows, 1, rows}; }

void fill(View view, double value) {
  for (Index j = 0; view && j < view.cols; ++j) std::fill_n(view.col(j), view.rows, value);
}

ConstView gather(ConstView from, const Index* rows, Index count, Scratch& scratch) {
  if (count == from.rows) return from;
  const View to = scratch.take(count, from.cols);
  for (Index j = 0; j < from.cols; ++j) {
    const double* values = from.col(j);
    double* out = to.col(j);
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) out[i] = values[rows[i]];
  }
  return to;
}

void scatter(ConstView from, const Index* rows, View to) {
  for (Index j = 0; to && j < to.cols; ++j) {
    const double* values = from.col(j);
    double* out = to.col(j);
#pragma GCC unroll 4
    for (Index i = 0; i < from.rows; ++i) out[rows[i]] = values[i];
  }
}

std::array<View, 7> views_of(const SpanRows& out, Index rows) {
  return {column(out.own.log_likelihood, rows),
          out.own.score,
          out.own.curvature,
          column(out.lower, rows),
          column(out.upper, rows),
          out.lower_slope,
          out.upper_slope};
}

// The squared score vanishes for a row that the fit makes likely. There this is the information of
// the event that the row is censored.
Pack tail_curvature(Pack log_tail, Pack score) {
  return score * score / simd::clamp(-log_tail, 1e-300, 1.0);
}

// The probability with a given logit.
struct Share {
  Pack value, complement, odds;

  explicit Share(Pack logit) : odds(exp(-min(abs(logit), kFarLogit))) {
    const Pack larger = 1.0 / (1.0 + odds), smaller = odds * larger;
    value = select(logit < 0.0, smaller, larger), complement = select(logit < 0.0, larger, smaller);
  }
  Pack log(Pack logit) const { return min(logit, 0.0) - log1p(odds); }
};

}  // namespace

// Rows of one kind, side by side, so that the margin's kernel and these stay vectorised.
class ObservedMargin::Group {
 public:
  Group(const Margin& margin, ConstView ends, ConstView eta, const SpanRows& out, Scratch& scratch)
      : margin_(margin),
        ends_(ends),
        eta_(eta),
        out_(out),
        scratch_(scratch),
        rows_(eta.rows),
        slopes_(out.own.score ? eta.cols : 0) {}

  void evaluate(Kind kind, bool is_discrete) {
    const bool wants_ends = out_.lower != nullptr;
    if (kind <= kCount && !wants_ends) return locate(0, out_.own, nullptr, {});
    if (!wants_ends) {
      out_.lower = scratch_.take(rows_, 1).data, out_.upper = scratch_.take(rows_, 1).data;
      out_.lower_slope = scratch_.take_like(out_.own.score, rows_);
      out_.upper_slope = scratch_.take_like(out_.own.score, rows_);
    }
    const End lower{out_.lower, out_.lower_slope, -1}, upper{out_.upper, out_.upper_slope, 1};
    if (kind == kPoint || kind == kCount) {
      locate(0, out_.own, upper.logit, upper.slope);
      return kind == kPoint ? repeat_upper_end() : step_down();
    }
    if (kind == kBetween) return between(is_discrete);
    const bool is_below = kind == kLeast || kind == kBelow;
    if (wants_ends) open(is_below ? lower : upper);
    if (kind <= kGreatest) return end_of_mass(is_below ? upper : lower);
    if (kind <= kAbove) return one_sided(is_below ? upper : lower);
    open(lower);
    fill(column(out_.own.log_likelihood, rows_), kind == kMissing ? 0 : kImpossibleRow);
    fill(out_.own.score, 0), fill(out_.own.curvature, 0);
  }

 private:
  struct End {
    double* logit;
    View slope;
    double sign;  // Of the interval's mass in this end.
  };

  ConstView end_columns(int end) const {
    return ends_.middle_cols(end * margin_.prepared_columns(), margin_.prepared_columns());
  }

  void locate(int end, const RowDerivatives& density, double* logit, View slope) const {
    margin_.locate(end_columns(end), eta_, Coordinate::kLogit, {density, logit, slope});
  }

  RowDerivatives spare_density(Index rows) {
    return {scratch_.take(rows, 1).data, scratch_.take_like(out_.own.score, rows), {}};
  }

  void open(const End& end) const {
    fill(column(end.logit, rows_), end.sign * kInfinity);
    fill(end.slope, 0);
  }

  void repeat_upper_end() const {
    std::copy_n(out_.upper, rows_, out_.lower);
    copy(out_.upper_slope, out_.lower_slope);
  }

  // A mass at an end of the support is a whole tail.
  void end_of_mass(const End& end) const {
    locate(0, out_.own, nullptr, {});
    simd::for_each_costly_pack(rows_, [&](auto at) {
      const Pack log_mass = at.load(out_.own.log_likelihood);
      const Pack rest = max(-expm1(max(log_mass, -kFarLogit)), 1e-300), factor = end.sign / rest;
      at.store(end.logit, (log_mass - log(rest)) * end.sign);
      for (Index k = 0; k < slopes_; ++k) {
        at.store(end.slope.col(k), at.load(out_.own.score.col(k)) * factor);
      }
    });
  }

  // F(y - 1) and its complement, from those at y and the mass.
  void step_down() {
    double* remainders = scratch_.take(rows_, 1).data;
    simd::for_each_costly_pack(rows_, [&](auto at) {
      const Pack logit = at.load(out_.upper);
      const Share upper(logit);
      const Pack mass = exp(max(at.load(out_.own.log_likelihood), -kFarLogit));
      const Pack below = upper.value - mass, above = upper.complement + mass;
      const simd::Mask holds = (below > kLeastRemainder * upper.value) & (abs(logit) < 300.0);
      const Pack kept = select(holds, below, 1.0), inverse = 1.0 / (kept * above);
      at.store(remainders, select(holds, 1.0, 0.0));
      at.store(out_.lower, log(kept * kept * inverse));
      for (Index k = 0; k < slopes_; ++k) {
        const Pack rise = upper.value * upper.complement * at.load(out_.upper_slope.col(k));
        at.store(out_.lower_slope.col(k), (rise - mass * at.load(out_.own.score.col(k))) * inverse);
      }
    });
    std::vector<Index> lost;
    for (Index i = 0; i < rows_; ++i) {
      if (remainders[i] == 0) lost.push_back(i);
    }
    const Index count = lost.size();
    if (count == 0) return;
    const View logit = scratch_.take(count, 1), slope = scratch_.take_like(out_.own.score, count);
    margin_.locate(gather(end_columns(1), lost.data(), count, scratch_),
                   gather(eta_, lost.data(), count, scratch_), Coordinate::kLogit,
                   {spare_density(count), logit.data, slope});
    scatter(logit, lost.data(), column(out_.lower, rows_));
    scatter(slope, lost.data(), out_.lower_slope);
  }

  void one_sided(const End& end) {
    locate(0, spare_density(rows_), end.logit, end.slope);
    simd::for_each_costly_pack(rows_, [&](auto at) {
      const Pack logit = at.load(end.logit) * end.sign;
      const Share mass(logit);
      const Pack value = mass.log(logit);
      at.store(out_.own.log_likelihood, value);
      for (Index k = 0; k < slopes_; ++k) {
        const Pack score = mass.complement * at.load(end.slope.col(k)) * end.sign;
        at.store(out_.own.score.col(k), score);
        if (out_.own.curvature) at.store(out_.own.curvature.col(k), tail_curvature(value, score));
      }
    });
  }

  // F(b) - F(a) = F(b) (1 - F(a)) (1 - exp(-gap)), with the gap between their logits.
  void between(bool is_discrete) {
    const RowDerivatives high = spare_density(rows_), low = spare_density(rows_);
    locate(0, high, out_.upper, out_.upper_slope);
    locate(1, low, out_.lower, out_.lower_slope);
    simd::for_each_costly_pack(rows_, [&](auto at) {
      const Pack a = at.load(out_.lower), b = at.load(out_.upper), gap = b - a;
      const Share above(-a), below(b);
      const Pack rest = -expm1(-simd::clamp(gap, kUnresolved, kFarLogit));
      const Pack pull = (1.0 - rest) / rest;
      const Pack at_a = at.load(low.log_likelihood), at_b = at.load(high.log_likelihood);
      const simd::Mask is_flat = abs(at_a - at_b) < (is_discrete ? 0 : kFlat);
      const simd::Mask is_narrow = ((gap < kNarrow) & is_flat) | (gap <= kUnresolved);
      const auto mean = [&](Pack x, Pack y) { return select(is_flat, 0.5 * (x + y), y); };
      at.store(out_.own.log_likelihood,
               select(is_narrow, mean(at_a, at_b) + at.load(ends_.col(ends_.cols - 1)),
                      above.log(-a) + below.log(b) + log(rest)));
      for (Index k = 0; k < slopes_; ++k) {
        const Pack by_a = at.load(out_.lower_slope.col(k)), by_b = at.load(out_.upper_slope.col(k));
        const Pack rise = below.complement * by_b, fall = above.complement * by_a;
        const Pack widening = pull * (by_b - by_a);
        const Pack score =
            select(is_narrow, mean(at.load(low.score.col(k)), at.load(high.score.col(k))),
                   rise - fall + widening);
        at.store(out_.own.score.col(k), score);
        if (!out_.own.curvature) continue;
        const Pack in_logits = rise * by_b * below.value + fall * by_a * above.value +
                               select(is_narrow, 0.0, widening * (by_b - by_a) / rest);
        at.store(out_.own.curvature.col(k), max(in_logits, score * score));
      }
    });
  }

  const Margin& margin_;
  ConstView ends_, eta_;
  SpanRows out_;
  Scratch& scratch_;
  Index rows_, slopes_;
};

ObservedMargin::ObservedMargin(std::shared_ptr<const Margin> margin, Range range,
                               ResponseColumns columns)
    : Likelihood(bounds_of(*margin)),
      margin_(std::move(margin)),
      range_(range),
      columns_(columns),
      ends_(range.is_discrete || columns.lower != columns.upper ? 2 : 1) {
  if (std::max({columns.lower, columns.upper, columns.trials}) >= columns.total) {
    throw std::invalid_argument("a margin's columns must be among those of the response");
  }
}

ObservedMargin::Interval ObservedMargin::classify(double lower, double upper,
                                                  double greatest) const {
  const bool is_exact = !(lower < upper), is_discrete = range_.is_discrete;
  if (is_discrete) {
    upper = std::min(std::floor(upper), greatest);
    lower = is_exact ? upper - 1 : std::max(std::floor(lower), range_.least - 1);
  }
  const bool starts = range_.has_mass_at_least ? lower < range_.least : lower <= range_.least;
  const bool ends = upper >= greatest;
  if (starts && ends) return {kMissing, upper, upper};
  if (upper == range_.least && range_.has_mass_at_least && (is_exact || starts)) {
    return {kLeast, upper, upper};
  }
  if (is_exact || (is_discrete && upper - lower == 1)) {
    const Kind inner = is_discrete ? kCount : kPoint;
    return {ends && range_.has_mass_at_greatest ? kGreatest : inner, upper, lower};
  }
  if (upper <= std::max(lower, range_.least) || lower >= greatest) return {kImpossible, 0, 0};
  if (starts) return {kBelow, upper, upper};
  return ends ? Interval{kAbove, lower, lower} : Interval{kBetween, upper, lower};
}

void ObservedMargin::prepare(ConstView response, View prepared) const {
  const Index rows = response.rows;
  const int width = margin_->prepared_columns();
  const bool has_trials = margin_->response_columns() > 1;
  bool has_second = false;
  Scratch scratch;
  const View ends[] = {scratch.take(rows, 1 + has_trials), scratch.take(rows, 1 + has_trials)};
  for (Index i = 0; i < rows; ++i) {
    const auto read = [&](int j, double absent) { return j < 0 ? absent : response(i, j); };
    const double trials = read(columns_.trials, 1);
    const Interval own = classify(read(columns_.lower, -kInfinity), read(columns_.upper, kInfinity),
                                  has_trials ? trials : range_.greatest);
    prepared(i, 0) = own.kind;
    has_second |= own.kind == kBetween || own.kind == kCount;
    if (own.kind == kBetween) prepared(i, 1 + 2 * width) = std::log(own.first - own.second);
    ends[0](i, 0) = own.first, ends[1](i, 0) = own.second;
    if (has_trials) ends[0](i, 1) = ends[1](i, 1) = trials;
  }
  if (!has_second && ends_ > 1) fill(prepared.middle_cols(1 + width, width), 1);
  for (int end = 0; end <= has_second; ++end) {
    const View own = prepared.middle_cols(1 + end * width, width);
    for_each_range(rows, block_rows(rows), [&](Index first, Index count) {
      margin_->prepare(ends[end].middle_rows(first, count), own.middle_rows(first, count));
    });
  }
}

// With S the survival, any interval has the mass S(a) (1 - S(b) / S(a)).
bool ObservedMargin::censor_in_place(ConstView prepared, ConstView eta, unsigned kinds,
                                     const RowDerivatives& out) const {
  const Index rows = eta.rows, width = margin_->prepared_columns(),
              slopes = out.score ? eta.cols : 0;
  Scratch scratch;
  const View first = scratch.take(rows, 1 + slopes);
  margin_->locate(prepared.middle_cols(1, width), eta, {}, {out, nullptr, {}, first});
  View second = first;
  if (kinds >> kBetween & 1) {
    const RowDerivatives unused{scratch.take(rows, 1).data, scratch.take_like(out.score, rows), {}};
    second = scratch.take(rows, 1 + slopes);
    margin_->locate(prepared.middle_cols(1 + width, width), eta, {}, {unused, nullptr, {}, second});
  }
  bool holds = true;
  const auto write = [&](auto at, auto has_upper_ends) {
    const Pack kind = at.load(prepared.data);
    const simd::Mask is_interval = kind > double{kCount}, is_above = kind == double{kAbove};
    const auto put = [&](double* to, Pack x) { at.store(to, select(is_interval, x, at.load(to))); };
    const auto at_lower = [&](Index j) {
      if constexpr (!has_upper_ends) return at.load(first.col(j));
      const Pack own = select(is_above, at.load(first.col(j)), at.load(second.col(j)));
      return select(kind == double{kBelow}, 0.0, own);
    };
    Pack value = at_lower(0), pull = 0.0;
    if constexpr (has_upper_ends) {
      const simd::Mask is_open = is_above | (kind <= double{kCount});
      const Pack gap = select(is_open, kFarLogit, min(value - at.load(first.data), kFarLogit));
      holds &= all(is_open | (gap > 1e-290 - kNarrow * value));
      const Pack rest = -expm1(-gap);
      value += log(rest), pull = (1.0 - rest) / rest;
    }
    put(out.log_likelihood, value);
    for (Index k = 0; k < slopes; ++k) {
      const Pack lower = at_lower(k + 1),
                 score = lower + pull * (lower - at.load(first.col(k + 1)));
      put(out.score.col(k), score);
      if (!out.curvature) continue;
      // A narrow interval tells as much as its value, whose information the margin has written.
      const Pack narrow = at.load(out.curvature.col(k)) * pull / (1.0 + pull);
      put(out.curvature.col(k), max(tail_curvature(value, score), narrow));
    }
  };
  if (kinds & (1u << kBetween | 1u << kBelow)) {
    simd::for_each_pack(rows, [&](auto at) { write(at, std::true_type{}); });
  } else {
    simd::for_each_pack(rows, [&](auto at) { write(at, std::false_type{}); });
  }
  return holds;
}

void ObservedMargin::span(ConstView prepared, ConstView eta, const SpanRows& out) const {
  const Index rows = eta.rows, width = margin_->prepared_columns();
  // Without ends, all that have a density are one kind.
  const int least = out.lower ? kPoint : kCount;
  unsigned present = 0;
  for (Index i = 0; i < rows; ++i) present |= 1u << std::max(int(prepared.data[i]), least);
  const bool is_censored = present >> kBelow != 0 && present >> kMissing == 0;
  if (!out.lower && is_censored && margin_->writes_survival()) {
    if (censor_in_place(prepared, eta, present, out.own)) return;
  }
  const std::unique_ptr<Index[]> members(new Index[rows + 1]);
  for (int kind = least; kind < kKinds; ++kind) {
    if (!(present >> kind & 1)) continue;
    const Index read =
        kind == kBetween ? 2 * width + 1 : (1 + (kind == kCount && out.lower)) * width;
    const ConstView ends = prepared.middle_cols(1, read);
    Scratch scratch;
    if (present == 1u << kind) {
      return Group(*margin_, ends, eta, out, scratch).evaluate(Kind(kind), range_.is_discrete);
    }
    Index count = 0;
    for (Index i = 0; i < rows; ++i) {
      members[count] = i, count += std::max(int(prepared.data[i]), least) == kind;
    }
    const std::array<View, 7> whole = views_of(out, rows);
    std::array<View, 7> part;
    for (int j = 0; j < 7; ++j) part[j] = scratch.take_like(whole[j], count);
    Group(*margin_, gather(ends, members.get(), count, scratch),
          gather(eta, members.get(), count, scratch),
          {{part[0].data, part[1], part[2]}, part[3].data, part[4].data, part[5], part[6]}, scratch)
        .evaluate(Kind(kind), range_.is_discrete);
    for (int j = 0; j < 7; ++j) scatter(part[j], members.get(), whole[j]);
  }
}

void ObservedMargin::derivatives(ConstView prepared, ConstView eta, int, View,
                                 const RowDerivatives& out) const {
  span(prepared, eta, {out, nullptr, nullptr, {}, {}});
}

void ObservedMargin::log_likelihood(ConstView prepared, ConstView eta, int, ConstView,
                                    double* out) const {
  span(prepared, eta, {{out, {}, {}}, nullptr, nullptr, {}, {}});
}

}  // namespace distboost
