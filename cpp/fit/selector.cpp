#include "fit/selector.hpp"

#include <algorithm>
#include <cmath>

#include "math/constants.hpp"
#include "simd/registers.hpp"

namespace distboost {
namespace {

// A batch of learners shares each tile of scores while it is in the cache, as do the batch's sums.
constexpr Index kBatchLearners = 16;
constexpr Index kBatchSums = 2048;

std::vector<const Scanner*> scanners_of(const Learners& learners, bool skip_hopeless) {
  std::vector<const Scanner*> scanners;
  for (const auto& learner : learners) {
    if (skip_hopeless && learner->traits().scanner) scanners.push_back(learner->traits().scanner);
  }
  return scanners;
}

}  // namespace

Selector::Selector(const FitState& state, const Learners& learners, Candidates candidates,
                   bool centred, bool skip_hopeless)
    : learners_(learners),
      skip_hopeless_(skip_hopeless),
      pool_(state.pool()),
      rows_(state.rows()),
      scores_(state, centred, scanners_of(learners, skip_hopeless)),
      fits_(state.rows(), state.parameters()),
      searches_(state.parameters()),
      places_(state.parameters(), std::vector<int>(learners.size(), -1)) {
  Index most_sums = 0, most_coefficients = 0;
  for (const auto& learner : learners) {
    traits_.push_back(learner->traits());
    scans_all_.push_back(traits_.back().scanner && traits_.back().scanner->scans_all_at_once());
    most_sums = std::max(most_sums, traits_.back().sums);
    most_coefficients = std::max(most_coefficients, traits_.back().coefficients);
  }
  sums_.assign(pool_.size(), std::vector<double>(kBatchSums + most_sums * state.parameters()));
  to_scan_.reserve(learners.size());
  batches_.reserve(learners.size() + 1);
  for (int k = 0; k < state.parameters(); ++k) {
    Search& search = searches_[k];
    search.learners = std::move(candidates[k]);
    listed_.resize(listed_.size() + search.learners.size());
    search.upper.assign(search.learners.size(), math::kInfinity);
    search.best.coefficients.reserve(most_coefficients);
    search.trial_coefficients.resize(most_coefficients);
    for (int place = 0; place < static_cast<int>(search.learners.size()); ++place) {
      places_[k][search.learners[place]] = place;
    }
  }
}

bool Selector::select(const std::vector<int>& parameters) {
  scores_.refresh(parameters);
  for (const int k : parameters) {
    if (!std::isfinite(scores_.lengths(k).scores)) return false;
  }
  const double fit_cost = 0.7 * rows_;
  pool_.for_each(parameters.size(), fit_cost,
                 [&](Index i, int thread) { refit_last_best(parameters[i], thread); });
  if (skip_hopeless_) {
    list_to_scan(parameters);
    scan_listed();
  }
  pool_.for_each(parameters.size(), fit_cost,
                 [&](Index i, int thread) { fit_remaining(parameters[i], thread); });
  for (const int k : parameters) products_ += searches_[k].fits;
  return true;
}

const double* Selector::predict(int parameter, const RowRange& block) {
  const Choice& best = choice(parameter);
  double* out = fits_.col(parameter) + block.first;
  learners_[best.learner]->predict(best.coefficients.data(), block.first, block.count, out);
  return out;
}

// Widens the bounds by the scores' drift, and refits the last winner to set the floor.
void Selector::refit_last_best(int parameter, int thread) {
  Search& search = searches_[parameter];
  const double drift = skip_hopeless_ ? scores_.lengths(parameter).drift : math::kInfinity;
  for (double& upper : search.upper) upper += drift;
  const int last_best = std::max(search.winner, 0);
  search.winner = search.best.learner = -1;
  search.floor = 0;
  search.fits = 0;
  if (!search.learners.empty()) fit_exact(parameter, last_best, thread);
}

void Selector::list_to_scan(const std::vector<int>& parameters) {
  to_scan_.clear();
  int* next = listed_.data();
  for (int j = 0; j < static_cast<int>(learners_.size()); ++j) {
    ToScan item{j, 0, next};
    const auto list = [&](bool all) {
      item.count = 0;
      for (const int k : parameters) {
        const Search& search = searches_[k];
        const int place = places_[k][j];
        if (place < 0 || place == search.winner) continue;
        // Without a branch, as which learners need a scan cannot be predicted.
        item.parameters[item.count] = k;
        item.count += all | (search.upper[place] >= search.floor);
      }
    };
    list(traits_[j].constrained);
    if (item.count > 0 && scans_all_[j]) list(true);
    if (item.count > 0) to_scan_.push_back(item);
    next += item.count;
    products_ += item.count;
  }
}

void Selector::scan_listed() {
  const Index learners = to_scan_.size();
  // Several batches for each thread, so that they finish together.
  const Index batch_learners = std::clamp<Index>(learners / (4 * pool_.size()), 1, kBatchLearners);
  batches_.clear();
  double cost = 0;
  for (Index i = 0, sums = 0; i < learners; ++i) {
    if (i == 0 || sums > kBatchSums || i - batches_.back() == batch_learners) {
      batches_.push_back(i);
      sums = 0;
    }
    const LearnerTraits& traits = traits_[to_scan_[i].learner];
    sums += traits.sums * to_scan_[i].count;
    cost += (traits.cost * rows_ + traits.sums) * (to_scan_[i].count + 1);
  }
  const Index batches = batches_.size();
  batches_.push_back(learners);
  pool_.for_each(batches, cost / std::max<Index>(batches, 1),
                 [&](Index i, int thread) { scan(batches_[i], batches_[i + 1], thread); });
}

void Selector::scan(Index first, Index last, int thread) {
  Index width = 0;
  for (Index i = first; i < last; ++i) {
    simd::prefetch(learners_[to_scan_[i].learner].get(), 384);
    width += traits_[to_scan_[i].learner].sums * to_scan_[i].count;
  }
  double* sums = sums_[thread].data();
  Reducer::sum_serially(rows_, kTileRows, sums, width, [&](Index row, Index) {
    double* own = sums;
    for (Index i = first; i < last; ++i) own += scan_tile(to_scan_[i], row / kTileRows, own);
  });
  for (Index i = first; i < last; ++i) {
    const int j = to_scan_[i].learner;
    for (int c = 0; c < to_scan_[i].count; ++c, sums += traits_[j].sums) {
      const int k = to_scan_[i].parameters[c];
      const double root = std::sqrt(std::max(learners_[j]->scanned_gain(sums), 0.0));
      searches_[k].upper[places_[k][j]] = root + scan_error(k, traits_[j].scanner);
    }
  }
}

// Returns how many sums it has added to.
inline Index Selector::scan_tile(const ToScan& item, Index index, double* sums) const {
  const LearnerTraits& traits = traits_[item.learner];
  if (traits.scanner) {
    SmallVector<const RoundedTile*> tiles(item.count);
    for (int c = 0; c < item.count; ++c)
      tiles[c] = &scores_.rounded_tile(item.parameters[c], index);
    traits.scanner->scan(tiles.data(), item.count, sums, traits.sums);
  } else {
    SmallVector<const ScoreTile*> tiles(item.count);
    for (int c = 0; c < item.count; ++c) tiles[c] = &scores_.tile(item.parameters[c], index);
    learners_[item.learner]->accumulate(tiles.data(), item.count, sums);
  }
  return traits.sums * item.count;
}

double Selector::scan_error(int parameter, const Scanner* scanner) const {
  if (!scanner) return slack(parameter);
  const WorkingScores::Lengths& lengths = scores_.lengths(parameter);
  return slack(parameter) + lengths.rounding +
         scanner->error() * (lengths.scores + lengths.rounding);
}

// Fits exactly whatever may still win, the likeliest first, as that lifts the floor for the rest.
void Selector::fit_remaining(int parameter, int thread) {
  Search& search = searches_[parameter];
  const int last_best = search.winner;
  const int places = static_cast<int>(search.upper.size());
  const int likeliest = static_cast<int>(
      std::max_element(search.upper.begin(), search.upper.end()) - search.upper.begin());
  const auto consider = [&](int place) {
    if (place != last_best && search.upper[place] >= search.floor) {
      fit_exact(parameter, place, thread);
    }
  };
  if (places > 0) consider(likeliest);
  for (int place = 0; place < places; ++place) {
    if (place != likeliest) consider(place);
  }
}

void Selector::fit_exact(int parameter, int place, int thread) {
  Search& search = searches_[parameter];
  const Learner& learner = *learners_[search.learners[place]];
  double* sums = sums_[thread].data();
  Reducer::sum_serially(rows_, kTileRows, sums, learner.traits().sums, [&](Index row, Index) {
    const ScoreTile* tile = &scores_.tile(parameter, row / kTileRows);
    learner.accumulate(&tile, 1, sums);
  });
  const double gain = std::max(learner.fit(sums, search.trial_coefficients.data()), 0.0);
  ++search.fits;
  search.upper[place] = std::sqrt(gain) + slack(parameter);
  if (!std::isfinite(gain)) return;

  // The same column twice, or in other units, differs by rounding alone: that is a tie too.
  const double margin = place < search.winner ? 1 - 1e-11 : 1 + 1e-11;
  if (search.winner >= 0 && gain <= search.best.gain * margin) return;
  search.winner = place;
  search.floor = std::sqrt(gain) - slack(parameter);
  search.best.learner = search.learners[place];
  search.best.gain = gain;
  const double* fitted = search.trial_coefficients.data();
  search.best.coefficients.assign(fitted, fitted + learner.traits().coefficients);
}

}  // namespace distboost
