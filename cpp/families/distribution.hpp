// A family behind virtual calls, so that what serves all families is compiled once.
#pragma once

#include <optional>
#include <string>

#include "families/family.hpp"

namespace distboost::families {

inline constexpr int kMostArguments = 8;

// The slopes are by the parameters.
struct Derived {
  Pack value;
  Pack slope[kMostArguments];
};

// What to evaluate besides the log density. The information needs the slopes, and the tails none.
// With kTailsAlone a family may leave the density NaN.
enum Wanted : unsigned {
  kSlopes = 1,
  kInformation = 2,
  kPlace = 4,
  kSurvival = 8,
  kTails = 16,
  kTailsAlone = 32 | kTails,
};

struct Evaluation {
  Derived log_density;
  Derived place;     // In the family's own coordinate.
  Derived survival;  // log P(Y > y)
  Pack information[kMostArguments];
  LogTails<Pack> tails;
  Pack odds[2];  // exp(-|place|) and its log1p, if the family has them.
};

// Room for any family of packs.
struct State {
  alignas(Pack) unsigned char bytes[24 * sizeof(Pack)];
};

struct Traits {
  int parameters;
  Support support;
  Coordinate coordinate;
  bool has_cheap_survival;
  bool has_odds;
  // If its place is not yet the logit, but the log of the lower tail or minus that of the upper.
  // The other tail is quicker in a loop of its own than at the end of a long formula.
  bool has_signed_tail;
};

// `p` holds the parameters on their natural scale, and then the trials. y must be in the support,
// but may be beyond an end that the parameters set.
class Distribution : public Traits {
 public:
  constexpr explicit Distribution(Traits traits) : Traits(traits) {}

  int arguments() const { return parameters + (support == Support::kTrials); }
  Response response(Pack y) const;

  // Works out what depends on the parameters alone, for the next three.
  virtual void freeze(const Pack* p, State& state) const = 0;
  virtual void evaluate(const State& state, const Response& y, unsigned wanted,
                        Evaluation& out) const = 0;
  virtual std::optional<Ends> ends(const State& state) const = 0;
  virtual std::optional<Pack> quantile(const State& state, const LogTails<Pack>& tails) const = 0;

  virtual void differentiate(const Pack* p, const Response& y, unsigned wanted,
                             Evaluation& out) const = 0;

  // Fills in the places and tails of counts that the family left NaN.
  [[gnu::noinline]] void sum_tails(const Pack* p, Pack y, unsigned wanted, Evaluation& out) const;

 protected:
  ~Distribution() = default;
};

// Throws std::invalid_argument for a name that is not in the catalogue. Fits take some families
// beyond the ends of their support, and `exact` asks for the family itself.
const Distribution& find_distribution(const std::string& name, bool exact);

}  // namespace distboost::families
