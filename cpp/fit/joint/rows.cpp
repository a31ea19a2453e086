#include "fit/joint/rows.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "fit/joint/blend.hpp"
#include "math/dense.hpp"
#include "simd/sums.hpp"

namespace distboost::joint {
namespace {

using simd::Pack;

// Of a difference, in units of what one row says about the predictor.
constexpr double kStep = 1e-4;
constexpr int kMostHalvings = 25;
// As a multiple of the predictor's largest step. A joint step is aimed better than a small one.
constexpr double kLongestMove = 2;
// Likewise. A move of this size outdates the information of its rows, however few they are.
constexpr double kLocalMove = 0.25;
// Averaging changes a factored row's information about a location by this factor at most.
constexpr double kMostAveraging = 10;
// The outer Gauss-Hermite nodes: their square in variances, and their limit in largest steps.
constexpr double kSquaredNode = 3, kWidestNode = 2;
// A row's own optimum is drawn to the fit by this share of its information, as a zero count has
// none.
constexpr double kPull = 0.1;
// Beside a moving end or a constraint the scores may have no variance, so in their dispersion they
// count up to this many deviations.
constexpr double kMostScore = 5;
constexpr int kBisections = 20;
constexpr double kFar = std::numeric_limits<double>::infinity();

std::vector<int> members(ParameterSet set) {
  std::vector<int> out;
  for (std::size_t k = 0, count = set.count(); out.size() < count; ++k) {
    if (set[k]) out.push_back(k);
  }
  return out;
}

}  // namespace

Rows::Rows(FitState& state, ParameterSet locations, ParameterSet with_terms, bool counts)
    : state_(state),
      locations_(locations),
      with_terms_(with_terms),
      masked_rows_(state.parameters()),
      counts_(counts),
      information_(state, with_terms),
      variances_(state.table("variances", state.parameters())),
      scores_(state.table("scores", state.parameters())),
      second_(state.parameters(), Table(0, 0)),
      hessians_(state.pool().size(),
                RowHessians(state.likelihood(), state.likelihood().block_rows(size()))),
      scratch_(state.pool().size(),
               Table(state.likelihood().block_rows(size()), state.parameters() + 1)) {}

ParameterSet Rows::uncertain_locations() const {
  return is_restricted_ && (free_ & ~locations_).any() ? free_ & locations_ & ~certain_ : averaged_;
}

void Rows::set_averaged(ParameterSet locations) {
  locations &= free_ & locations_;
  if (locations != averaged_) drift_ = kFar;
  averaged_ = locations;
}

double Rows::widest_step(int k) const {
  return state_.likelihood().bounds(k).max_step * (averaged_[k] ? kWidestNode : 0.25);
}

double Rows::largest_variance(int k) const {
  return averaged_[k] ? std::pow(widest_step(k), 2) / kSquaredNode : kFar;
}

void Rows::clear_masked(int k, double* column) const {
  for (const Index row : masked_rows_[k]) column[row] = 0;
}

View Rows::direction() {
  if (direction_.view().cols == 0) direction_ = Table(size(), state_.parameters());
  return direction_.view();
}

void Rows::set_free(ParameterSet free) {
  free_ = free;
  drift_ = kFar;
}

Fields Rows::message() {
  Fields fields;
  fields(locations_, with_terms_, counts_);
  share(fields);
  return fields;
}

void Rows::share(Fields& fields) {
  state_.share(fields);
  fields(certain_, dependence_, free_, averaged_, is_restricted_, is_damped_, has_moving_end_,
         kind_, reml_shares_, total_information_, information_.totals());
}

template <class Values, class... Arguments>
void Rows::over_parts(Pass pass, Values& sums, Arguments&... arguments) {
  if (!state_.parts()) return;
  Fields fields = message();
  fields(arguments...);
  const Sums all = state_.parts()->ask(pass, fields);
  for (Index j = 0, size = sums.size(); j < size; ++j) sums[j] = all.totals.at(j);
}

void Rows::linearise(Information kind) {
  kind_ = kind, drift_ = 0;
  std::vector<double> sums = sum_derivatives();
  over_parts(Pass::kDerivatives, sums);
  observed_totals_ = is_blended() ? sums : std::vector<double>();
  total_information_ = sum_information(sums);
  over_parts(Pass::kInformation, total_information_, sums);
}

double Rows::total_observed(int k, int l) const {
  const auto place = [&](int j) { return static_cast<int>((free_ << (free_.size() - j)).count()); };
  return observed_totals_.empty() ? std::nan("") : observed_totals_.at(packed(place(k), place(l)));
}

void Rows::make_room() {
  for (const int k : members(wide())) {
    if (second_[k].view().cols > 0) continue;
    second_[k] = state_.table("second " + std::to_string(k), state_.parameters());
  }
  if (needs_covariances() && crossed_.view().cols == 0) {
    crossed_ = state_.table("crossed", state_.parameters());
  }
}

bool Rows::is_blended() const {
  return kind_ == Information::kWorking && !information_.form() && !information_.is_pooled();
}

std::vector<double> Rows::sum_derivatives() {
  const ParameterSet free = free_;
  const Information kind = kind_;
  PerParameter units = state_.zeros();
  for (const int k : members(free)) {
    const double spread = std::sqrt(state_.weights().total / state_.totals().curvature[k]);
    units[k] = std::min(spread, state_.likelihood().bounds(k).max_step);
    if (!(units[k] > 0 && std::isfinite(units[k]))) units[k] = 1;
  }
  make_room();
  if (information_.is_pooled()) return pool_blocks(kind, units);
  if (information_.form()) {
    state_.for_each_block((1 + 2 * wide().count()) * state_.row_cost(),
                          [&](const RowBlock& block) { factorise(block, kind, units); });
    return {};
  }
  const Blend blend(state_, members(free), averaged_);
  std::vector<double> totals(is_blended() ? blend.sums() : 0);
  const auto add_block = [&](const RowBlock& block, double* sums) {
    differentiate(block, kind, units, block.of(information_.columns()));
    if (is_blended()) blend.add(block, block.of(information_.columns()), sums);
  };
  state_.sum_blocks(2 * free.count() * state_.row_cost(), totals.data(), totals.size(), add_block);
  return totals;
}

PerParameter Rows::sum_information(const std::vector<double>& of_derivatives) {
  const std::vector<int> free = members(free_);
  if (information_.is_pooled()) information_.totals() = of_derivatives;
  if (is_blended()) {
    Blend blend(state_, free, averaged_);
    blend.estimate(of_derivatives.data());
    state_.for_each_block(2 * blend.sums(), [&](const RowBlock& block) {
      blend.mix(block, block.of(information_.columns()));
    });
  }
  for (int k = 0; k < state_.parameters(); ++k) {
    for (const Index row : masked_rows_[k]) information_.clear(k, row);
  }
  PerParameter totals = state_.zeros();
  state_.sum_blocks(1, totals.data(), totals.size(), [&](const RowBlock& block, double* sums) {
    information_.weigh(block.first, block.count);
    for (const int k : free) {
      const double* values =
          information_.entry(k, k, block.first, block.count, scratch_[block.thread].col(0));
      sums[k] = dense::sum(values, block.count);
    }
  });
  return totals;
}

// Of the families that have only a location, a user's alone may have a kink.
ParameterSet Rows::wide() const {
  return state_.likelihood().is_callback() ? free_ & locations_ : uncertain_locations();
}

// A location's step is its posterior spread.
void Rows::wide_steps(const RowBlock& block, int k, double unit, double* steps) const {
  // No row is known better than the constant. A shorter step would see only the ties at a kink.
  const double most = has_moving_end_ ? kStep * unit : widest_step(k);
  const double squared_node = averaged_[k] ? kSquaredNode : 1;
  const double least =
      std::min(unit * std::max(kStep, 1 / std::sqrt(state_.weights().total)), most);
  const double* variance = variances_.col(k) + block.first;
  simd::for_each_pack(block.count, [&](auto at) {
    const Pack spread = sqrt(squared_node * max(finite_or_zero(at.load(variance)), 0.0));
    at.store(steps, simd::clamp(spread, least, most));
  });
}

// A wide difference only rescales its location, so the matrix keeps its form.
void Rows::factorise(const RowBlock& block, Information kind, const PerParameter& units) {
  const EvaluatedRows rows = state_.evaluated(block);
  information_.form()->information(rows.prepared, rows.eta, kind != Information::kWorking,
                                   block.of(information_.columns()));
  const View slopes = scratch_[block.thread].view().middle_cols(0, state_.parameters());
  double* room = slopes.col(slopes.cols);
  for (const int k : members(wide())) {
    wide_steps(block, k, units[k], room);
    hessians_[block.thread].differentiate(rows, k, room, slopes, block.of(second_[k].view()));
    const double* at_mode = information_.entry(k, k, block.first, block.count, room);
    for (Index i = 0; i < block.count; ++i) {
      const double ratio = slopes(i, k) / at_mode[i];
      if (!(ratio > 0)) continue;
      information_.scale(k, block.first + i, std::sqrt(std::min(ratio, kMostAveraging)));
    }
  }
}

void Rows::differentiate(const RowBlock& block, Information kind, const PerParameter& units,
                         View hessian) {
  const EvaluatedRows rows = state_.evaluated(block);
  const View scratch = scratch_[block.thread].view();
  double* steps = scratch.col(state_.parameters());
  // The others' narrow steps overwrite what they share with a wide one.
  const ParameterSet wide = this->wide();
  for (const int k : members(wide)) {
    wide_steps(block, k, units[k], steps);
    hessians_[block.thread].differentiate(rows, k, steps, hessian, block.of(second_[k].view()));
  }
  for (int k = 0; k < state_.parameters(); ++k) {
    if (!free_[k] || wide[k]) continue;
    std::fill_n(steps, block.count, kStep * units[k]);
    hessians_[block.thread].differentiate(rows, k, steps, hessian,
                                          kind == Information::kObserved ? scratch : View{});
  }
  for (const int j : members(is_damped_ ? averaged_ : ParameterSet()))
    average_hessians(block, j, units, hessian);
  // A constraint is no knowledge of the truth, so a row there is reported as a typical one.
  for (int k = 0; k < state_.parameters() && kind == Information::kObserved; ++k) {
    const PredictorBounds& bounds = state_.likelihood().bounds(k);
    if (!bounds.is_constrained()) continue;
    for (Index i = 0; i < block.count; ++i) {
      const double eta = rows.eta(i, k), step = kStep * units[k];
      const double typical =
          bounds.information_beyond(eta - step) + bounds.information_beyond(eta + step);
      if (typical > 0) hessian(i, packed(k, k)) = typical;
    }
  }
}

// The other predictors' steps swing unless their curvature is averaged over location j, as their
// scores are.
void Rows::average_hessians(const RowBlock& block, int j, const PerParameter& units, View hessian) {
  const EvaluatedRows rows = state_.evaluated(block);
  const int count = state_.parameters();
  Table etas(block.count, count), cache(block.count, rows.cache.cols), scores(block.count, count),
      curvatures(block.count, count), columns(block.count, count), room(block.count, 3);
  double *const nodes = room.col(0), *const steps = room.col(1);
  wide_steps(block, j, units[j], nodes);
  const std::vector<int> narrow = members(free_ & ~wide());
  for (const double node : {-1.0, 0.0, 1.0}) {
    copy(rows.eta, etas.view());
    for (Index i = 0; i < block.count; ++i) etas.col(j)[i] += node * nodes[i];
    state_.likelihood().derivatives(rows.prepared, etas.view(), kAllMoved, cache.view(),
                                    {room.col(2), scores.view(), curvatures.view()});
    const EvaluatedRows moved{rows.prepared, etas.view(), cache.view(), scores.view(),
                              curvatures.view()};
    const double weight = (node == 0 ? -2 : 1) / (2 * kSquaredNode);
    for (const int k : narrow) {
      std::fill_n(steps, block.count, kStep * units[k]);
      hessians_[block.thread].differentiate(moved, k, steps, columns.view());
      for (const int l : members(free_)) {
        if (l > k && !wide()[l]) continue;
        for (Index i = 0; i < block.count; ++i) {
          hessian(i, packed(k, l)) += weight * columns.col(l)[i];
        }
      }
    }
  }
}

// Only one block's whole matrices are held at a time, so each block is blended on its own.
std::vector<double> Rows::pool_blocks(Information kind, const PerParameter& units) {
  const Index entries = packed_size(state_.parameters());
  std::vector<Table> rooms(state_.pool().size(), Table(kBlockRows, entries));
  const auto add_block = [&](const RowBlock& block, double* sums) {
    const View hessian = rooms[block.thread].view().middle_rows(0, block.count);
    differentiate(block, kind, units, hessian);
    if (kind == Information::kWorking) {
      Blend blend(state_, members(free_), averaged_);
      std::vector<double> totals(blend.sums());
      blend.add(block, hessian, totals.data());
      blend.estimate(totals.data());
      blend.mix(block, hessian);
    }
    information_.keep(block.first, hessian, sums);
  };
  std::vector<double> totals(entries);
  state_.sum_blocks(2 * free_.count() * state_.row_cost(), totals.data(), entries, add_block);
  return totals;
}

void Rows::update_scores() {
  PerParameter squares = sum_squared_scores();
  over_parts(Pass::kScores, squares);
  for (const int k : members(free_)) {
    dispersion_[k] = std::max(1.0, squares[k] / total_information_[k]);
  }
}

PerParameter Rows::sum_squared_scores() {
  make_room();
  const std::vector<int> free = members(free_), uncertain = members(uncertain_locations());
  const int count = state_.parameters();
  const bool is_crossed = needs_covariances();
  PerParameter largest = state_.zeros();
  for (const int j : uncertain) largest[j] = largest_variance(j);
  PerParameter totals = state_.zeros();
  state_.sum_blocks(count, totals.data(), count, [&](const RowBlock& block, double* sums) {
    for (const int k : free) {
      const double curvature = state_.totals().curvature[k] / state_.weights().total;
      const bool has_end = has_moving_end_ || state_.likelihood().bounds(k).is_constrained();
      const double deviation = has_end ? std::sqrt(curvature) : kFar;
      Pack squares = 0.0;
      simd::for_each_pack(block.count, [&](auto at) {
        const auto load = [&](const double* column) { return at.load(column + block.first); };
        const Pack weight = load(state_.weights().values);
        Pack score = finite_or_zero(load(state_.score().col(k)));
        const Pack bounded = min(abs(score), kMostScore * deviation);
        squares += at.valid(weighted(weight, (counts_ ? Pack(1.0) : weight) * square(bounded)));
        for (const int j : uncertain) {
          if (locations_[k] && !averaged_[j]) continue;
          const Pack variance = min(load(variances_.col(j)) * variance_share(j), Pack(largest[j]));
          const Pack correction = finite_or_zero(0.5 * variance * load(second_[j].col(k)));
          score += simd::clamp(correction, -deviation, deviation);
        }
        if (is_crossed) score += simd::clamp(0.5 * load(crossed_.col(k)), -deviation, deviation);
        at.store(scores_.col(k) + block.first, weight * score);
      });
      sums[k] = sum(squares);
    }
  });
  for (const int k : free) {
    if (state_.is_flat(k)) std::fill_n(scores_.col(k), size(), 0.0);
    clear_masked(k, scores_.col(k));
  }
  return totals;
}

void Rows::aim_scores(int k) {
  const int count = state_.parameters();
  const double reach = 2 * kLongestMove * state_.likelihood().bounds(k).max_step;
  if (!std::isfinite(reach)) return;  // The link is the identity.
  const View room = direction();
  state_.for_each_block(kBisections * state_.row_cost(), [&](const RowBlock& block) {
    const EvaluatedRows rows = state_.evaluated(block);
    const View scratch = scratch_[block.thread].view().middle_rows(0, block.count);
    const View scores = block.of(room);
    const double pull = kPull * std::min(mean_information(k), 1.0);
    Table cache(block.count, rows.cache.cols);
    copy(rows.eta, scratch.middle_cols(0, count));
    for (int round = 1; round <= kBisections; ++round) {
      state_.likelihood().derivatives(rows.prepared, scratch.middle_cols(0, count), kAllMoved,
                                      cache.view(), {scratch.col(count), scores, {}});
      for (Index i = 0; i < block.count; ++i) {
        const bool rises = scores(i, k) > pull * (scratch(i, k) - rows.eta(i, k));
        scratch(i, k) += std::ldexp(rises ? reach : -reach, -round);
      }
    }
    const double* information =
        information_.entry(k, k, block.first, block.count, scratch.col(count));
    for (Index i = 0; i < block.count; ++i) {
      scores_.col(k)[block.first + i] = information[i] * (scratch(i, k) - rows.eta(i, k));
    }
  });
}

std::pair<double, double> Rows::sum_slope() {
  const std::vector<int> free = members(free_);
  for (const int k : free) clear_masked(k, direction().col(k));
  double slope = 0;
  std::vector<double> moves(state_.pool().size());
  state_.sum_blocks(free.size(), &slope, 1, [&](const RowBlock& block, double* sums) {
    for (const int k : free) {
      Pack total = 0.0, most = 0.0;
      simd::for_each_pack(block.count, [&](auto at) {
        const Pack weight = at.valid(at.load(state_.weights().values + block.first));
        const Pack along = at.load(direction_.col(k) + block.first);
        total += weighted(weight, along * at.load(state_.score().col(k) + block.first));
        most = max(most, select(weight > 0.0, abs(along), 0.0));
      });
      *sums += sum(total);
      const double move = largest_lane(most) / state_.likelihood().bounds(k).max_step;
      moves[block.thread] = std::max(moves[block.thread], move);
    }
  });
  return {slope, *std::max_element(moves.begin(), moves.end())};
}

double Rows::step(const StepSize& size, bool all_or_nothing) {
  const std::vector<int> free = members(free_);
  Parts* const parts = state_.parts();
  double slope, largest;
  std::tie(slope, largest) = sum_slope();
  if (parts) {
    Fields fields = message();
    std::vector<double> end = parts->position();
    for (std::size_t j = 0; j < end.size(); ++j) end[j] += parts->direction()[j];
    fields(end);
    const Sums all = parts->ask(Pass::kSlope, fields);
    slope = all.totals.at(0), largest = all.largest;
  }
  const double risk = state_.risk(), noise = 1e-12 * (std::abs(risk) + state_.weights().total);
  const double longest =
      std::min(is_relaxed_ && !all_or_nothing ? 0.5 : 1.0, kLongestMove / largest);
  if (all_or_nothing && longest < 1) return 0;
  const auto add = [&](const RowBlock& block, View eta, double share) {
    for (const int k : free) {
      const double* along = direction_.col(k) + block.first;
      for (Index i = 0; i < block.count; ++i) eta(i, k) += longest * share * along[i];
    }
  };
  if (parts) {
    for (double& coefficient : parts->direction()) coefficient *= longest;
  }
  double share = 2 * longest;
  // Only the log-likelihood can depart from the quadratic whose maximum the step aims at.
  const auto keeps_promise = [&] {
    share /= 2;
    const double promised = (share - share * share / 2) * (size.information + size.penalty);
    const double quadratic = share * slope - share * share * size.information / 2;
    const double shortfall = quadratic - (risk - state_.risk());
    return std::isfinite(state_.risk()) && shortfall <= 0.8 * promised + noise;
  };
  share = longest *
          state_.line_search(kAllMoved, all_or_nothing ? 1 : kMostHalvings, add, keeps_promise);
  drift_ += share * std::sqrt(size.information / state_.weights().total);
  if (share < 1 || largest > kLocalMove) drift_ = kFar;
  return share;
}

}  // namespace distboost::joint
