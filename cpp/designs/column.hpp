// Designs of one column.
#pragma once

#include <optional>

#include "designs/design.hpp"

namespace distboost {

inline constexpr std::int8_t kMissingCall = -127;

class ColumnDesign final : public Design {
 public:
  // Null for the intercept's ones.
  explicit ColumnDesign(const double* values = nullptr) : Design(1), doubles_(values) {}
  // Genotypes stay narrow. If there is a `fill`, it stands for each kMissingCall.
  ColumnDesign(const std::int8_t* values, std::optional<double> fill)
      : Design(1), integers_(values), fill_(fill) {}

  const std::int8_t* integers() const { return integers_; }
  std::optional<double> fill() const { return fill_; }

  // The rows as doubles: in place, or else in `buffer`.
  const double* read(Index first, Index rows, double* __restrict buffer) const;

  SparseRows sparse_rows(Index first, Index rows, RowBuffer& buffer) const override;
  void apply(const double* coefficients, Index first, Index rows, double* out) const override;
  void cross(const double* u, Index first, Index rows, double* sums) const override;

 private:
  template <class Visit>
  void for_each_value(Index first, Index rows, Visit visit) const;

  const double* doubles_ = nullptr;
  const std::int8_t* integers_ = nullptr;
  std::optional<double> fill_;
};

}  // namespace distboost
