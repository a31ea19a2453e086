// Rows that lie in parts: on disk, or in other processes. The fit itself then has no rows. Wherever
// it would pass over them, it sends each part a message and gets back the total of their sums.
//
// A part keeps what the messages made of its rows, but need not: the few messages that still bear
// on the rows come with each request. So a part can be lost, and a fit can go on from its sums.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/fields.hpp"
#include "designs/design.hpp"

namespace distboost {

enum class Pass {
  // Each of these replaces something that the rows keep.
  kMove,
  kVariances,
  kDerivatives,
  kInformation,
  kScores,
  // These only read it.
  kSlope,
  kMoments,
  kProducts,
  kCross,
  kGroups,
};

// Over one part, or over all.
struct Sums {
  std::vector<double> totals;
  double largest = 0;
  // Of a sparse matrix, by column and then by row.
  std::vector<std::int64_t> places = {};
  std::vector<double> entries = {};
};

class Parts {
 public:
  // A message starts with its number and its pass. The last is the request, whose sums are wanted.
  using Messages = std::vector<const std::vector<double>*>;
  using Exchange = std::function<Sums(const Messages&)>;

  // The first design is the intercept. `position` has a column for each predictor, with the
  // coefficients of all designs and then the constant of its masked rows. It is empty if zero.
  Parts(Index rows, double weight, int parameters, const std::vector<const Design*>& designs,
        std::vector<double> position, Exchange exchange);

  Index rows() const { return rows_; }
  double weight() const { return weight_; }
  int index_of(const Design& design) const { return places_.at(&design).first; }
  const std::vector<double>& position() const { return position_; }

  // The variances have no sums, so the parts work them out before their next pass. Those
  // `with_covariances` also correct the scores, from the rows' present move and derivatives.
  void tell_variances(const Fields& fields, bool with_covariances);
  Sums ask(Pass pass, const Fields& fields);
  // Says, by a request of no messages, that the fit leaves out a method which needs all the rows.
  void forgo() { exchange_({}); }

  // The direction is shaped like the position. It becomes these constants, or else zero.
  void aim(const double* constants = nullptr);
  void aim_along(int parameter, const Design& design, const double* coefficients);
  std::vector<double>& direction() { return direction_; }
  // Sets the position to this share of the direction. A share of one begins a new search.
  void step(double share);
  void shift(const double* constants) { aim(constants), step(1); }
  // The totals of `FitState` at the position.
  Sums move();

 private:
  static constexpr int kKept = static_cast<int>(Pass::kScores) + 1;

  struct Message {
    std::vector<double> values;
    std::vector<std::shared_ptr<const Message>> reads;
  };

  std::shared_ptr<const Message> post(Pass pass, const Fields& fields);

  Index rows_;
  double weight_;
  int parameters_;
  Index stride_ = 0;
  std::unordered_map<const Design*, std::pair<int, Index>> places_;  // With its first column.
  std::vector<double> position_, origin_, direction_;
  Exchange exchange_;
  std::array<std::shared_ptr<const Message>, kKept> last_;
  // What that correction read. If the variances listed it, each message would keep all before it.
  std::vector<std::shared_ptr<const Message>> read_by_correction_;
  double count_ = 0;
};

}  // namespace distboost
