#pragma once

#include <utility>

#include "bonsam/factors/point.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A fix of a pose's position. The residual is translation - measured, and the noise is in the world's frame.
template <class Pose>
class PositionFactor : public ResidualFactor<PositionFactor<Pose>, kDimensionOf<typename Pose::Translation>, Pose> {
  using Point = typename Pose::Translation;
  static constexpr int kSpace = kDimensionOf<Point>;

 public:
  static constexpr bool kAllowsWorkerThreads = true;

  PositionFactor(Key key, const Point& measured, SharedNoiseModel model)
      : PositionFactor::ResidualFactor(std::move(model), key), measured_(measured) {}

  [[nodiscard]] Point measured() const { return measured_; }

  Point evaluateError(const Pose& pose, OptionalJacobian<kSpace, kDimensionOf<Pose>> H = {}) const {
    return pose.translation(H) - measured_;
  }

 private:
  Eigen::Matrix<double, kSpace, 1, Eigen::DontAlign> measured_;
};

}  // namespace bonsam
