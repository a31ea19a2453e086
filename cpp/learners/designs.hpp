// What a learner is made from. The designs only point to the caller's arrays and hold no weights,
// so folds share them. pkg/distboost/design/learners.py describes each field.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "learners/learner.hpp"

namespace distboost {

struct Weights {
  const double* values;
  Index rows;
  double total;
};

struct Smoothness {
  std::optional<double> df;
  std::optional<double> lambda;
};

enum class LineForm { kCentred, kOrigin, kFree };

inline constexpr std::int8_t kMissingCall = -127;

struct InterceptDesign {};

struct LinearDesign {
  const double* values;
  LineForm form;
};

struct SmallIntegerDesign {
  const std::int8_t* values;
  LineForm form;
  std::optional<double> fill;
};

struct GroupDesign {
  const std::int32_t* codes;
  const double* values;  // Null for ones.
  Index groups;
  Smoothness smoothness;
  bool centred;
};

struct PenalisedDesign {
  const std::int32_t* starts;
  const double* values;
  Index runs;
  Index width;
  Index columns;
  ConstView penalty;
  Smoothness smoothness;
  ConstView transform;   // May be absent.
  ConstView constraint;  // May be absent.
};

using LearnerDesign =
    std::variant<InterceptDesign, LinearDesign, SmallIntegerDesign, GroupDesign, PenalisedDesign>;

std::unique_ptr<Learner> make_learner(const InterceptDesign& design, const Weights& weights);
std::unique_ptr<Learner> make_learner(const LinearDesign& design, const Weights& weights);
std::unique_ptr<Learner> make_learner(const SmallIntegerDesign& design, const Weights& weights);
std::unique_ptr<Learner> make_learner(const GroupDesign& design, const Weights& weights);
std::unique_ptr<Learner> make_learner(const PenalisedDesign& design, const Weights& weights);

}  // namespace distboost
