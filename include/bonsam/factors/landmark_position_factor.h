#pragma once

#include <utility>

#include "bonsam/factors/point.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A landmark's position as seen from a pose. The residual is pose^-1 point - measured, in the body's frame.
template <class Pose, class Point = typename Pose::Translation>
class LandmarkPositionFactor
    : public ResidualFactor<LandmarkPositionFactor<Pose, Point>, kDimensionOf<Point>, Pose, Point> {
  static constexpr int kSpace = kDimensionOf<Point>;

 public:
  static constexpr bool kAllowsWorkerThreads = true;

  LandmarkPositionFactor(Key poseKey, Key pointKey, const Point& measured, SharedNoiseModel model)
      : LandmarkPositionFactor::ResidualFactor(std::move(model), poseKey, pointKey), measured_(measured) {}

  [[nodiscard]] Point measured() const { return measured_; }

  EIGEN_ALWAYS_INLINE Point evaluateError(const Pose& pose, const Point& point,
                                          OptionalJacobian<kSpace, kDimensionOf<Pose>> Hpose = {},
                                          OptionalJacobian<kSpace, kSpace> Hpoint = {}) const {
    return pose.transformTo(point, Hpose, Hpoint) - measured_;
  }

 private:
  Eigen::Matrix<double, kSpace, 1, Eigen::DontAlign> measured_;
};

}  // namespace bonsam
