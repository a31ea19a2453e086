// The cone {z : Az >= 0}, onto which a shape-constrained learner projects its step.
#pragma once

#include <Eigen/Core>

namespace distboost {

class Cone {
 public:
  explicit Cone(Eigen::MatrixXd constraints);

  // The nearest point of the cone.
  Eigen::VectorXd project(const Eigen::VectorXd& point) const;

 private:
  Eigen::MatrixXd normals_;  // The rows of A, at unit length.
  Eigen::MatrixXd gram_;
};

}  // namespace distboost
