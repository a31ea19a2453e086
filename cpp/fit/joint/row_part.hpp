// One part of the rows, as it answers the messages of fit/parts.hpp.
#pragma once

#include <optional>

#include "fit/joint/fit.hpp"
#include "fit/joint/messages.hpp"

namespace distboost::joint {

// Moves the parts to the plan's starts, and gives its terms their moments.
void begin_in_parts(Plan& plan, Parts& parts);

// What a part's predictors are made of.
struct PartDesigns {
  ConstView offsets;
  std::vector<const Design*> designs;  // The first is the intercept.
  const Design* groups = nullptr;
  std::vector<std::vector<Index>> masked_rows;  // For each predictor, in order.

  Index position_size() const;
  // Adds what the terms of a `Parts::position` give the rows from `first` on.
  void add_terms(const double* position, Index first, View out) const;
  // From that to their predictors.
  void complete(const double* position, Index first, View out) const;
};

// It lives for one request. What the rows keep is in the state's store.
class RowPart {
 public:
  RowPart(FitState& state, const Store& store, const PartDesigns& designs)
      : state_(state), store_(store), designs_(designs) {}

  // Unless the message `is_request`, only what it does to the rows counts.
  Sums answer(Fields fields, bool is_request);

 private:
  Sums move(Fields& fields);
  Sums slope(Fields& fields);
  Sums moments(Fields& fields);
  Sums with_products(Pass pass, Fields& fields, bool is_request);
  ConstView terms_at(const std::vector<double>& position);
  void predict(const std::vector<double>& position, View out);
  template <class Task>
  void for_each_chunk(double work, const Task& task);

  FitState& state_;
  const Store& store_;
  const PartDesigns& designs_;
  std::optional<Rows> rows_;
};

}  // namespace distboost::joint
