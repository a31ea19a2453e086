// A family behind virtual calls, so that what serves all families is compiled once.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "families/family.hpp"

namespace distboost::families {

// A family at given parameters.
class Frozen {
 public:
  Frozen(Support support, const double* p, int parameters);
  virtual ~Frozen() = default;

  Support support() const { return support_; }
  double least() const { return ends_.least; }
  double greatest() const { return ends_.greatest; }

  // These take any y.
  double log_density(double y) const;
  LogTails<double> log_tails(double y) const;

  // These take y in the support. A count need not be whole from 32 on.
  virtual double inner_log_density(double y) const = 0;
  virtual LogTails<double> inner_log_tails(double y) const = 0;
  virtual std::optional<double> closed_quantile(const LogTails<double>& tails) const = 0;

  // The axis is a coordinate x on the whole line, zero at the centre of the distribution, along
  // which every tail falls at least exponentially.
  double response_at(double x) const;
  double position_of(double y) const;
  double log_stretch(double x) const;  // log dy/dx

 protected:
  Ends ends_;

 private:
  Support support_;
  double axis_end_;  // The greatest value under any parameters.
  double centre_;
  double log_scale_;
};

// `p` holds the parameters on their natural scale, and then the trials. y must be in the support,
// but may be beyond an end that the parameters set.
class Distribution {
 public:
  Distribution(int parameters, Support support) : parameters_(parameters), support_(support) {}
  virtual ~Distribution() = default;

  int parameters() const { return parameters_; }
  int arguments() const { return parameters_ + (support_ == Support::kTrials); }

  virtual std::unique_ptr<Frozen> freeze(const double* p) const = 0;
  virtual double log_density(const double* p, double y) const = 0;
  virtual Dual log_density(const Dual* p, double y) const = 0;
  virtual LogTails<double> log_tails(const double* p, double y) const = 0;
  virtual LogTails<Dual> log_tails(const Dual* p, double y) const = 0;

  // Overwrites the curvatures for which the family knows the expected information.
  virtual void information(const double* p, double* curvature) const = 0;

 private:
  int parameters_;
  Support support_;
};

// Throws std::invalid_argument for a name that is not in the catalogue.
const Distribution& find_distribution(const std::string& name);

// The least y whose lower tail reaches `probability`, or with `upper` whose upper tail falls to it.
double quantile(const Frozen& frozen, double probability, bool upper);

// By quadrature or summation, to about 1e-7 of the result. y must lie between the support's ends.
double crps(const Frozen& frozen, double y);

}  // namespace distboost::families
