// The sums over rows that the joint fit needs from its designs, and the way back to the rows.
#pragma once

#include <functional>
#include <vector>

#include "base/thread_pool.hpp"
#include "fit/joint/rows.hpp"
#include "fit/joint/term.hpp"

namespace distboost::joint {

// One design in one predictor, and the first of its columns among those of all slots.
struct Slot {
  int parameter;
  const Design* design;
  Index first = 0;
};

// The dense slots come first. Their columns against all columns make one dense matrix, and the
// sparse slots' columns against each other make a sparse one.
struct Layout {
  std::vector<Slot> slots;
  Index dense_slots = 0;
  Index dense_columns = 0;
  Index columns = 0;

  Index sparse_columns() const { return columns - dense_columns; }
  void add(int parameter, const Design& design) {
    slots.push_back({parameter, &design, columns});
    columns += design.columns();
  }
};

// The coefficients' covariance, shaped like the information, for the `wanted` predictors'.
struct RowCovariance {
  dense::Matrix dense;
  SparseMatrix sparse;
  PerParameter added;  // To each row's variances.
  ParameterSet wanted;
};

class Products {
 public:
  Products(Rows& rows, ThreadPool& pool) : rows_(rows), pool_(pool) {}

  // Call when the rows' information has changed.
  void forget() { layout_ = {}; }
  // Works out X'WX for these slots, but for the pairs that it has from the last call.
  void arrange(const Layout& layout);
  const dense::Matrix& dense_information() const { return dense_; }
  const SparseMatrix& sparse_information() const { return sparse_; }

  // X'u for the columns of any slots.
  dense::Vector scores(const Layout& layout) const;
  // Makes X b the rows' direction.
  void set_direction(const dense::Vector& coefficients);
  // G'UX for the columns of any slots, where U has the rows' scores, or else their weights.
  dense::Matrix by_group(const Design& groups, const Layout& layout, bool of_scores) const;
  // Writes the variances of the predictors in the rows from `start` on. `out` has a column for each
  // predictor, or is packed and gets their covariances too.
  void row_variances(const RowCovariance& covariance, Index start, View out) const;
  // Gives `task` the first row and the packed covariances of each run of a multiple of `unit` rows.
  void for_each_wave(const RowCovariance& covariance, Index unit,
                     FunctionRef<void(Index, ConstView)> task) const;
  // If it is set, `row_variances` calls it to add what is in no slot.
  std::function<void(Index, View)> complete_variances;
  // Makes those the rows' variances.
  void set_variances(const RowCovariance& covariance);
  Fields variances_message(const RowCovariance& covariance, bool leaves_out) const;

  // What `arrange` does with the rows that are here: the pairs with a new slot, and zeros
  // elsewhere.
  void use(const Layout& layout) { layout_ = layout; }
  void sum_pairs(const std::vector<bool>& is_new, bool with_sparse);

 private:
  Fields message(const Layout& layout) const;
  void add_pairs(const std::vector<bool>& is_new);
  void add_single_columns(const std::vector<bool>& is_new, bool of_factors);
  void sum_sparse_pairs();

  Rows& rows_;
  ThreadPool& pool_;
  Layout layout_;
  dense::Matrix dense_;
  SparseMatrix sparse_;
};

}  // namespace distboost::joint
