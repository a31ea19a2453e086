#include "boosting/selector.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "math/integers.hpp"

namespace distboost {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A batch of learners shares each tile of scores while it is in the cache, as do the batch's sums.
constexpr Index kBatchLearners = 16;
constexpr Index kBatchSums = 2048;

// A long scan stops to look for Ctrl-C after about this many nanoseconds.
constexpr double kStretchNanoseconds = 5e7;

ScoreForm form_read(const Learners& learners) {
  ScoreForm form = ScoreForm::kExact;
  for (const auto& learner : learners) form = std::max(form, learner->traits().reads);
  return form;
}

}  // namespace

Selector::Selector(const FitState& state, const Learners& learners, Candidates candidates,
                   bool centred, bool screening, ThreadPool& pool, Heartbeat& heartbeat)
    : learners_(learners),
      screening_(screening),
      pool_(pool),
      heartbeat_(heartbeat),
      rows_(state.rows()),
      scores_(state, centred, screening ? form_read(learners) : ScoreForm::kExact, pool),
      contests_(state.parameters()),
      places_(state.parameters(), std::vector<int>(learners.size(), -1)) {
  Index most_sums = 0, most_coefficients = 0;
  for (const auto& learner : learners) {
    traits_.push_back(learner->traits());
    most_sums = std::max(most_sums, traits_.back().sums);
    most_coefficients = std::max(most_coefficients, traits_.back().coefficients);
  }
  sums_.assign(pool.size(), std::vector<double>(kBatchSums + most_sums * state.parameters()));
  due_.reserve(learners.size());
  batches_.reserve(learners.size() + 1);
  for (int k = 0; k < state.parameters(); ++k) {
    Contest& contest = contests_[k];
    contest.learners = std::move(candidates[k]);
    contest.upper.assign(contest.learners.size(), kInfinity);
    contest.best.coefficients.resize(most_coefficients);
    contest.trial_coefficients.resize(most_coefficients);
    for (int place = 0; place < static_cast<int>(contest.learners.size()); ++place) {
      places_[k][contest.learners[place]] = place;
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
                 [&](Index i, int thread) { defend(parameters[i], thread); });
  if (screening_) {
    list_due(parameters);
    scan_due();
  }
  pool_.for_each(parameters.size(), fit_cost,
                 [&](Index i, int thread) { decide(parameters[i], thread); });
  for (const int k : parameters) products_ += contests_[k].fits;
  return true;
}

// Widens the bounds by the scores' drift, and refits the last winner to set the bar.
void Selector::defend(int parameter, int thread) {
  Contest& contest = contests_[parameter];
  const double drift = screening_ ? scores_.lengths(parameter).drift : kInfinity;
  for (double& upper : contest.upper) upper += drift;
  const int holder = std::max(contest.winner, 0);
  contest.winner = contest.best.learner = -1;
  contest.floor = 0;
  contest.fits = 0;
  if (!contest.learners.empty()) challenge(parameter, holder, thread);
}

void Selector::list_due(const std::vector<int>& parameters) {
  due_.clear();
  for (int j = 0; j < static_cast<int>(learners_.size()); ++j) {
    Due due;
    due.learner = j;
    const auto list = [&](bool all) {
      due.count = 0;
      for (const int k : parameters) {
        const Contest& contest = contests_[k];
        const int place = places_[k][j];
        if (place < 0 || place == contest.winner) continue;
        // Without a branch, as which learners are due cannot be predicted.
        due.parameters[due.count] = static_cast<std::uint8_t>(k);
        due.count += all | (contest.upper[place] >= contest.floor);
      }
    };
    list(traits_[j].constrained);
    // One pass over interleaved scores serves every parameter, due or not.
    if (due.count > 0 && traits_[j].reads == ScoreForm::kInterleaved) list(true);
    if (due.count > 0) due_.push_back(due);
    products_ += due.count;
  }
}

void Selector::scan_due() {
  const Index learners = due_.size();
  // Several batches for each thread, so that they finish together.
  const Index batch_learners = std::clamp<Index>(learners / (4 * pool_.size()), 1, kBatchLearners);
  batches_.clear();
  double cost = 0;
  for (Index i = 0, sums = 0; i < learners; ++i) {
    if (i == 0 || sums > kBatchSums || i - batches_.back() == batch_learners) {
      batches_.push_back(i);
      sums = 0;
    }
    const LearnerTraits& traits = traits_[due_[i].learner];
    sums += traits.sums * due_[i].count;
    cost += (traits.cost * rows_ + traits.sums) * (due_[i].count + 1);
  }
  const Index batches = batches_.size();
  batches_.push_back(learners);
  const Index stretch = std::max<Index>(batches / (1 + cost / kStretchNanoseconds), pool_.size());
  for (Index start = 0; start < batches; start += stretch) {
    pool_.for_each(std::min(stretch, batches - start), cost / batches, [&](Index i, int thread) {
      scan(batches_[start + i], batches_[start + i + 1], thread);
    });
    heartbeat_.beat();
  }
}

void Selector::scan(Index first, Index last, int thread) {
  for (Index i = first; i < last; ++i) simd::prefetch(learners_[due_[i].learner].get(), 384);
  for (Index index = 0; index < scores_.tile_count(); ++index) {
    double* sums = sums_[thread].data();
    for (Index i = first; i < last; ++i) {
      const Due& due = due_[i];
      const Learner& learner = *learners_[due.learner];
      const Index size = traits_[due.learner].sums * due.count;
      const ScoreTile* tiles[kMaxParameters];
      for (int c = 0; c < due.count; ++c) tiles[c] = &scores_.tile(due.parameters[c], index);
      if (index == 0) std::fill_n(sums, size, 0.0);
      learner.scan(tiles, due.count, sums);
      sums += size;
    }
  }
  double* sums = sums_[thread].data();
  for (Index i = first; i < last; ++i) {
    const int j = due_[i].learner;
    for (int c = 0; c < due_[i].count; ++c, sums += traits_[j].sums) {
      const int k = due_[i].parameters[c];
      const double root = std::sqrt(std::max(learners_[j]->scanned_gain(sums), 0.0));
      contests_[k].upper[places_[k][j]] = root + scan_error(k, traits_[j]);
    }
  }
}

double Selector::scan_error(int parameter, const LearnerTraits& traits) const {
  if (traits.reads == ScoreForm::kExact) return slack(parameter);
  const WorkingScores::Lengths& lengths = scores_.lengths(parameter);
  return slack(parameter) + lengths.rounding + traits.error * (lengths.scores + lengths.rounding);
}

// Fits exactly whatever may still win, the likeliest first, as that lifts the bar for the rest.
void Selector::decide(int parameter, int thread) {
  Contest& contest = contests_[parameter];
  const int holder = contest.winner;
  const int places = static_cast<int>(contest.upper.size());
  const int favourite = static_cast<int>(
      std::max_element(contest.upper.begin(), contest.upper.end()) - contest.upper.begin());
  const auto consider = [&](int place) {
    if (place != holder && contest.upper[place] >= contest.floor) {
      challenge(parameter, place, thread);
    }
  };
  if (places > 0) consider(favourite);
  for (int place = 0; place < places; ++place) {
    if (place != favourite) consider(place);
  }
}

void Selector::challenge(int parameter, int place, int thread) {
  Contest& contest = contests_[parameter];
  const Learner& learner = *learners_[contest.learners[place]];
  double* sums = sums_[thread].data();
  std::fill_n(sums, learner.traits().sums, 0.0);
  for (Index index = 0; index < scores_.tile_count(); ++index) {
    learner.accumulate(scores_.tile(parameter, index), sums);
  }
  const double gain = std::max(learner.fit(sums, contest.trial_coefficients.data()), 0.0);
  ++contest.fits;
  contest.upper[place] = std::sqrt(gain) + slack(parameter);
  if (!std::isfinite(gain)) return;

  // The same column twice, or in other units, differs by rounding alone: that is a tie too.
  const double margin = place < contest.winner ? 1 - 1e-11 : 1 + 1e-11;
  if (contest.winner >= 0 && gain <= contest.best.gain * margin) return;
  contest.winner = place;
  contest.floor = std::sqrt(gain) - slack(parameter);
  contest.best.learner = contest.learners[place];
  contest.best.gain = gain;
  contest.best.coefficients.swap(contest.trial_coefficients);
}

}  // namespace distboost
