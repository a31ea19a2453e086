#include "fit/state.hpp"

#include <numeric>

#include "fit/step_halving.hpp"

namespace distboost {

FitState::FitState(const Likelihood& likelihood, const Sample& sample, ConstView eta, Keep keep,
                   ThreadPool& pool)
    : likelihood_(likelihood),
      weights_{sample.weights, sample.response.rows, 0},
      held_out_(sample.held_out),
      held_out_floor_(sample.held_out_floor),
      parts_(sample.parts),
      store_(sample.store),
      keep_(keep),
      reducer_(pool),
      blocks_(cut({{0, rows(), 0}}, likelihood.block_rows(rows()))),
      prepared_(std::make_shared<Table>(table("prepared", likelihood.prepared_columns()))),
      eta_(table("eta", parameters())),
      score_(table("score", keep >= Keep::kScores ? parameters() : 0)),
      curvature_(table("curvature", keep >= Keep::kCurvatures ? parameters() : 0)),
      cache_(table("cache", keep >= Keep::kScores ? likelihood.cache_columns() : 0)),
      scratch_(pool.size()),
      totals_{zeros(), zeros(), zeros()} {
  double& total = weights_.total;
  const auto prepare = [&](const RowBlock& block) {
    likelihood.prepare(block.of(sample.response), block.of(prepared_->view()));
  };
  if (store_) {
    total = store_->weight;
    if (store_->is_new) for_each_block(row_cost(), prepare);
    return;
  }
  Reducer::sum_serially(rows(), kBlockRows, &total, 1, [&](Index first, Index count) {
    total = std::accumulate(sample.weights + first, sample.weights + first + count, total);
  });
  if (parts_) total = parts_->weight();
  move(kAllMoved, [&](const RowBlock& block, View own) {
    prepare(block);
    copy(block.of(eta), own);
  });
}

FitState::FitState(const FitState& other, ThreadPool& pool) : FitState(other) {
  reducer_ = Reducer(pool);
}

Table FitState::table(const std::string& name, Index columns) const {
  const Index size = Table::size(rows(), columns);
  return {rows(), columns, store_ && size > 0 ? store_->room(name, size) : nullptr};
}

void FitState::sum_blocks(const RowRanges& blocks, double work, double* totals, Index width,
                          BlockSum task) {
  reducer_.sum(blocks.size(), likelihood_.is_callback() ? 0 : work * kBlockRows, totals, width,
               [&](Index i, int thread, double* part) { task(RowBlock{blocks[i], thread}, part); });
}

void FitState::sum_blocks(double work, double* totals, Index width, BlockSum task) {
  sum_blocks(blocks_, work, totals, width, task);
}

void FitState::for_each_block(double work, FunctionRef<void(const RowBlock&)> task) {
  sum_blocks(work, nullptr, 0, [&](const RowBlock& block, double*) { task(block); });
}

SmallVector<double, 50> FitState::move(int moved, FunctionRef<void(const RowBlock&, View)> edit) {
  SmallVector<double, 50> sums(2 + 3 * parameters());
  sum_blocks(row_cost(), sums.data(), sums.size(), [&](const RowBlock& block, double* part) {
    edit(block, block.of(eta()));
    evaluate(block, moved, part);
  });
  set_totals(moved, sums.data());
  return sums;
}

double FitState::line_search(int moved, int tries,
                             FunctionRef<void(const RowBlock&, View, double)> add,
                             FunctionRef<bool()> accept) {
  if (origin_.view().cols == 0) origin_ = eta_;
  const auto move_by = [&](double share) {
    if (parts_) parts_->step(share);
    move(moved, [&](const RowBlock& block, View eta) {
      const View origin = block.of(origin_.view());
      const int first = std::max(moved, 0), count = moved == kAllMoved ? parameters() : 1;
      copy((share == 1 ? eta : origin).middle_cols(first, count),
           (share == 1 ? origin : eta).middle_cols(first, count));
      if (share > 0) add(block, eta, share);
    });
    pool().progress().poll();
  };
  const double share = halve_until(tries, [&](double trial) { return move_by(trial), accept(); });
  if (share == 0) move_by(0);
  return share;
}

// A block's many columns lie together, so that the processor sees one stream.
View FitState::cache(const RowBlock& block) {
  const Index columns = likelihood_.cache_columns();
  return {cache_.col(0) + block.first * columns, block.count, columns, block.count};
}

View FitState::scratch(const RowBlock& block, Index columns) {
  Aligned<double>& values = scratch_[block.thread];
  values.resize(std::max<Index>(values.size(), block.count * columns));
  return {values.data(), block.count, columns, block.count};
}

void FitState::set_totals(int moved, double* sums) {
  if (parts_) {
    const Sums all = parts_->move();
    for (int j = 0; j < 2 + 3 * parameters(); ++j) sums[j] = all.totals.at(j);
  }
  totals_.risk = sums[0];
  totals_.held_out_risk = sums[1];
  for (int k = 0; k < parameters(); ++k) {
    totals_.score[k] = sums[2 + 3 * k];
    totals_.curvature[k] = sums[3 + 3 * k];
    if (moved == kAllMoved || moved == k) totals_.predictor[k] = sums[4 + 3 * k];
  }
}

}  // namespace distboost
