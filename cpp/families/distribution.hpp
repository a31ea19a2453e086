// A family behind virtual calls, so that what serves all families is compiled once.
#pragma once

#include <optional>
#include <string>

#include "families/family.hpp"

namespace distboost::families {

// Four parameters at most, or fewer and the trials.
inline constexpr int kMaxArguments = Dual::kSlopes;

// `p` holds the parameters on their natural scale, and then the trials.
class Distribution {
 public:
  Distribution(int parameters, Support support) : parameters_(parameters), support_(support) {}
  virtual ~Distribution() = default;

  int parameters() const { return parameters_; }
  int arguments() const { return parameters_ + (support_ == Support::kTrials); }
  Support support() const { return support_; }
  bool is_discrete() const { return support_ == Support::kCounts || support_ == Support::kTrials; }

  // The ends of the support.
  double least() const { return support_ == Support::kReal ? -kInfinity : 0; }
  double greatest(const double* p) const;

  // These take any y.
  double log_density(const double* p, double y) const;
  LogTails<double> log_tails(const double* p, double y) const;

  // These take y in the support.
  virtual double inner_log_density(const double* p, double y) const = 0;
  virtual Dual inner_log_density(const Dual* p, double y) const = 0;
  virtual LogTails<double> inner_log_tails(const double* p, double y) const = 0;
  virtual LogTails<Dual> inner_log_tails(const Dual* p, double y) const = 0;

  // Overwrites the curvatures for which the family knows the expected information.
  virtual void information(const double* p, double* curvature) const = 0;
  virtual std::optional<double> closed_quantile(const double* p,
                                                const LogTails<double>& tails) const = 0;

 private:
  int parameters_;
  Support support_;
};

// Throws std::invalid_argument for a name that is not in the catalogue.
const Distribution& find_distribution(const std::string& name);

// A coordinate x on the whole line for a continuous y, zero at the centre, in which every tail
// falls at least exponentially.
class Axis {
 public:
  Axis(const Distribution& distribution, const double* p);

  double response(double x) const;
  double position(double y) const;
  double log_stretch(double x) const;  // log dy/dx

 private:
  enum class Map { kSinh, kExp, kExpit } map_;
  double centre_;
  double log_scale_;
};

// The least y whose lower tail reaches `probability`, or with `upper` whose upper tail falls to it.
double quantile(const Distribution& distribution, const double* p, double probability, bool upper);

}  // namespace distboost::families
