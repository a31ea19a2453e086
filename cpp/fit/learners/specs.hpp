// What a learner is made from: a design, and how small steps fit it. It holds no weights, so folds
// share it. The Python learners, which bindings/learners.hpp reads, describe each field.
#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "designs/basis.hpp"
#include "designs/column.hpp"
#include "designs/groups.hpp"
#include "fit/learners/learner.hpp"

namespace distboost {

struct Smoothness {
  std::optional<double> df;
  std::optional<double> lambda;
};

enum class LineForm { kCentred, kOrigin, kFree };

struct InterceptSpec {
  ColumnDesign design;
};

struct LineSpec {
  ColumnDesign design;
  LineForm form;
};

struct GroupSpec {
  GroupDesign design;
  Smoothness smoothness;
  bool centred;
};

struct PenalisedSpec {
  BasisDesign design;
  ConstView penalty;
  Smoothness smoothness;
  ConstView transform;   // May be absent.
  ConstView constraint;  // May be absent.
};

using LearnerSpec = std::variant<InterceptSpec, LineSpec, GroupSpec, PenalisedSpec>;

// The spec must outlive its learner.
std::unique_ptr<Learner> make_learner(const InterceptSpec& spec, const Weights& weights);
std::unique_ptr<Learner> make_learner(const LineSpec& spec, const Weights& weights);
std::unique_ptr<Learner> make_learner(const GroupSpec& spec, const Weights& weights);
std::unique_ptr<Learner> make_learner(const PenalisedSpec& spec, const Weights& weights);

}  // namespace distboost
