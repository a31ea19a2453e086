// All rules have nodes at their ends, so that a step of the integrand cannot hide beside one.
#include "copulas/quadrature.hpp"

#include "copulas/rectangle.hpp"
#include "math/elementary.hpp"

namespace distboost::copulas {
namespace {

using math::kInfinity, math::kPi;

constexpr int kMostShortNodes = 8, kPanelNodes = 32, kMostPanels = 120;
// The error of a panel is far below its highest Chebyshev coefficients, which this bounds.
constexpr double kTolerance = 1e-9;
// Past the logits of the other side, an integrand falls at least as exp(-|z| / 2).
constexpr double kReach = 64;

// Of a logit, when the probability is uniform.
double log_weight(double z) { return -std::abs(z) - 2 * std::log1p(std::exp(-std::abs(z))); }

// One row, and the side over which it is integrated.
struct Strip {
  ConstView rectangle;
  View out;
  int own, other;  // The columns of the sides' lower ends.
  double lower, upper;

  Strip() = default;
  Strip(ConstView rectangles, View results, Index row)
      : rectangle(rectangles.middle_rows(row, 1)), out(results.middle_rows(row, 1)) {
    const double first = rectangle(0, 1) - rectangle(0, 0),
                 second = rectangle(0, 3) - rectangle(0, 2);
    own = first > 0 && (first <= second || second == 0) ? 0 : 2, other = 2 - own;
    lower = rectangle(0, own), upper = rectangle(0, own + 1);
  }

  bool can_be_integrated() const {
    for (Index j = 0; j < rectangle.cols; ++j) {
      if (std::isnan(rectangle(0, j))) return false;
    }
    return lower < upper;
  }
};

template <int kRows>
struct Points {
  double in[kMaxRectangleColumns][kRows], results[1 + kMaxRectangleColumns][kRows];
  Index count = 0;

  void add(const Strip& strip, double z) {
    for (Index j = 0; j < strip.rectangle.cols; ++j) in[j][count] = strip.rectangle(0, j);
    in[strip.own][count] = in[strip.own + 1][count] = z;
    ++count;
  }
  void evaluate(const Copula& copula) {
    const Index columns = kRectangleEnds + copula.predictors;
    log_mean_density(copula, {in[0], count, columns, kRows},
                     {results[0], count, 1 + columns, kRows});
  }
};

// Lobatto's points, for a side over which little changes. The nodes move with the ends, and the
// same rule gives the side's own mass, so nothing here divides by the width.
struct ShortRule {
  int count;
  double nodes[kMostShortNodes], weights[kMostShortNodes];
  // It is exact to 1e-10 within this width, and this rise and bend of the integrand's log over it.
  double width, rise, bend;
};

constexpr ShortRule kShortRules[] = {
    {4, {0, 0.27639320225002103, 0.72360679774997897, 1}, {1, 5, 5, 1}, 0.1, 0.1, 0.005},
    {8,
     {0, 0.06412992574519671, 0.20414990928342885, 0.3953503910487606, 0.6046496089512394,
      0.7958500907165711, 0.9358700742548033, 1},
     {1, 5.899718360018172, 9.551435389538122, 11.548846250443711, 11.548846250443711,
      9.551435389538122, 5.899718360018172, 1},
     2,
     2.5,
     0.3}};

// `values` is what the nodes gave. False if the integrand changes too much.
bool short_mean(const ShortRule& rule, const Strip& strip, ConstView values) {
  const double width = strip.upper - strip.lower;
  const double *log_mean = values.col(0), *slope = values.col(1 + strip.own);
  const auto [least, most] = std::minmax_element(slope, slope + rule.count);
  const double rise = std::max(*most, -*least) * width, bend = (*most - *least) * width;
  if (!(rise < rule.rise && bend < rule.bend)) return false;
  double own[kMostShortNodes], joint[kMostShortNodes], lean[kMostShortNodes];
  double own_sum = 0, joint_sum = 0;
  // In the tail that is the smaller at the lower end, as odds.
  const double sign = strip.lower < 0 ? 1 : -1, start = std::exp(-std::abs(strip.lower));
  for (int i = 0; i < rule.count; ++i) {
    const double growth = std::exp(sign * width * rule.nodes[i]), odds = start * growth;
    lean[i] = sign * (1 - odds) / (1 + odds);
    own_sum += own[i] = rule.weights[i] * growth / math::square(1 + odds);
    joint_sum += joint[i] = own[i] * std::exp(log_mean[i] - log_mean[0]);
  }
  const View out = strip.out;
  for (Index j = 1; j < out.cols; ++j) {
    out(0, j) = 0;
    for (int i = 0; i < rule.count; ++i) out(0, j) += joint[i] / joint_sum * values(i, j);
  }
  out(0, 0) = log_mean[0] + std::log(joint_sum / own_sum);
  out(0, 1 + strip.own) = 0;
  for (int i = 0; i < rule.count; ++i) {
    const double pull = joint[i] / joint_sum * (slope[i] + lean[i]) - own[i] / own_sum * lean[i];
    out(0, 1 + strip.own) += (1 - rule.nodes[i]) * pull;
    out(0, 2 + strip.own) += rule.nodes[i] * pull;
  }
  return true;
}

// The Clenshaw-Curtis rule on (0, 1), and weights for the two highest Chebyshev coefficients.
struct PanelRule {
  double node[kPanelNodes], weight[kPanelNodes], highest[2][kPanelNodes];

  PanelRule() {
    constexpr int n = kPanelNodes - 1;
    for (int i = 0; i <= n; ++i) {
      const double angle = kPi * i / n, share = (i == 0 || i == n ? 0.5 : 1) / n;
      node[i] = math::square(std::sin(angle / 2));
      weight[i] = share;
      for (int k = 2; k < n; k += 2) weight[i] -= 2 * share * std::cos(k * angle) / (k * k - 1);
      for (int k = 0; k < 2; ++k) highest[k][i] = 2 * share * std::cos((n - k) * angle);
    }
  }
};

// The error and the sums are in units of exp(peak). The sums are the integral of the mean density,
// and those of it times each slope.
struct Panel {
  double from, to, peak, error, sums[1 + kMaxRectangleColumns];
  double log_ends[2];
};

Panel panel_of(const Copula& copula, const Strip& strip, double from, double to) {
  static const PanelRule rule;
  Points<kPanelNodes> points;
  for (const double node : rule.node) points.add(strip, (1 - node) * from + node * to);
  points.evaluate(copula);
  double logs[kPanelNodes], highest[2] = {};
  for (int i = 0; i < kPanelNodes; ++i) {
    logs[i] = points.results[0][i] + log_weight(points.in[strip.own][i]);
  }
  Panel panel{from, to, *std::max_element(logs, logs + kPanelNodes),
              0,    {}, {logs[0], logs[kPanelNodes - 1]}};
  for (int i = 0; i < kPanelNodes; ++i) {
    const double height = (to - from) * std::exp(logs[i] - panel.peak),
                 term = rule.weight[i] * height;
    panel.sums[0] += term;
    for (Index j = 1; j < strip.out.cols; ++j) panel.sums[j] += term * points.results[j][i];
    for (int k = 0; k < 2; ++k) highest[k] += rule.highest[k][i] * height;
  }
  panel.error = std::abs(highest[0]) + std::abs(highest[1]);
  return panel;
}

// Strong dependence puts steps where the logit equals, or mirrors, an end of the other side.
int first_panels(const Copula& copula, const Strip& strip, Panel* panels) {
  double furthest = 0, edges[7] = {0};
  int count = 1, made = 0;
  for (int j = 0; j < kRectangleEnds; ++j) {
    const double z = strip.rectangle(0, j);
    if (std::isinf(z)) continue;
    furthest = std::max(furthest, std::abs(z));
    if (j / 2 != strip.other / 2) continue;
    edges[count++] = z;
    if (copula.ends.is_signed) edges[count++] = -z;
  }
  const double reach = furthest * (1 + 1e-12) + kReach;
  const double from = std::max(strip.lower, -reach), to = std::min(strip.upper, reach);
  edges[count++] = to;
  for (double start = from; start < to;) {
    double end = to;
    for (int i = 0; i < count; ++i) end = edges[i] > start ? std::min(end, edges[i]) : end;
    panels[made++] = panel_of(copula, strip, start, end);
    start = end;
  }
  return made;
}

// Halves the worst panel until the errors are small. The ends' slopes are by Leibniz's rule.
void adaptive_mean(const Copula& copula, const Strip& strip) {
  Panel panels[kMostPanels];
  int count = first_panels(copula, strip, panels);
  double peak, sums[1 + kMaxRectangleColumns];
  for (;; ++count) {
    peak = std::max_element(panels, panels + count, [](const Panel& a, const Panel& b) {
             return a.peak < b.peak;
           })->peak;
    std::fill_n(sums, strip.out.cols, 0.0);
    Panel* worst = panels;
    double worst_error = 0;
    for (Panel* panel = panels; panel < panels + count; ++panel) {
      const double unit = std::exp(panel->peak - peak);
      for (Index j = 0; j < strip.out.cols; ++j) sums[j] += unit * panel->sums[j];
      if (unit * panel->error > worst_error) worst = panel, worst_error = unit * panel->error;
    }
    // A huge log has few digits after its point.
    const double tolerance = kTolerance + 64 * math::kEpsilon * std::abs(peak);
    const double from = worst->from, to = worst->to, middle = 0.5 * (from + to);
    if (!(worst_error > tolerance * sums[0]) || count == kMostPanels) break;
    if (middle <= from || to <= middle) break;
    *worst = panel_of(copula, strip, from, middle);
    panels[count] = panel_of(copula, strip, middle, to);
  }
  const Pack lower = strip.lower, upper = strip.upper;
  const double log_mass =
      (math::log_complement(lower - upper) - math::softplus(lower) - math::softplus(-upper))[0];
  const View out = strip.out;
  out(0, 0) = peak + std::log(sums[0]) - log_mass;
  for (Index j = 1; j < out.cols; ++j) out(0, j) = sums[j] / sums[0];
  const double gap_pull = 1 / std::expm1(strip.upper - strip.lower);
  double &by_lower = out(0, 1 + strip.own), &by_upper = out(0, 2 + strip.own);
  by_lower = math::expit(lower)[0] + gap_pull, by_upper = -math::expit(-upper)[0] - gap_pull;
  for (const Panel* panel = panels; panel < panels + count; ++panel) {
    if (panel->from == strip.lower) by_lower -= std::exp(panel->log_ends[0] - peak) / sums[0];
    if (panel->to == strip.upper) by_upper += std::exp(panel->log_ends[1] - peak) / sums[0];
  }
}

}  // namespace

void integrate_rectangles(const Copula& copula, ConstView rectangles, View out) {
  Strip strips[kIntegratedRows];
  Index open = 0;
  for (Index row = 0; row < rectangles.rows; ++row) {
    strips[open] = Strip(rectangles, out, row);
    if (strips[open].can_be_integrated()) {
      ++open;
    } else {
      for (Index j = 0; j < out.cols; ++j) out(row, j) = math::kNaN;
    }
  }
  constexpr Index kStride = kMostShortNodes * kIntegratedRows;
  for (const ShortRule& rule : kShortRules) {
    const auto is_short = [&](const Strip& own) { return own.upper - own.lower < rule.width; };
    Points<kStride> points;
    for (Index i = 0; i < open; ++i) {
      const double lower = strips[i].lower, width = strips[i].upper - lower;
      for (int k = 0; is_short(strips[i]) && k < rule.count; ++k) {
        points.add(strips[i], lower + rule.nodes[k] * width);
      }
    }
    points.evaluate(copula);
    const ConstView values{points.results[0], points.count, out.cols, kStride};
    Index read = 0, left = 0;
    for (Index i = 0; i < open; ++i) {
      const bool is_done =
          is_short(strips[i]) &&
          short_mean(rule, strips[i], values.middle_rows(rule.count * read++, rule.count));
      if (!is_done) strips[left++] = strips[i];
    }
    open = left;
  }
  for (Index i = 0; i < open; ++i) adaptive_mean(copula, strips[i]);
}

}  // namespace distboost::copulas
