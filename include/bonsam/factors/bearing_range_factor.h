#pragma once

#include <utility>

#include "bonsam/factors/bearing_factor.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A bearing and a range under one noise model: the rows of `BearingFactor`, then that of `RangeFactor`.
template <class Pose, class Target>
class BearingRangeFactor
    : public ResidualFactor<BearingRangeFactor<Pose, Target>, detail::kBearingRows<Pose> + 1, Pose, Target> {
  static constexpr int kAngles = detail::kBearingRows<Pose>;
  template <int Rows, class T>
  using Block = Eigen::Matrix<double, Rows, kDimensionOf<T>>;

 public:
  using Bearing = typename Pose::Bearing;
  using typename BearingRangeFactor::ResidualFactor::Residual;
  static constexpr bool kAllowsWorkerThreads = true;

  BearingRangeFactor(Key poseKey, Key targetKey, const Bearing& bearing, double range, SharedNoiseModel model)
      : BearingRangeFactor::ResidualFactor(std::move(model), poseKey, targetKey), bearing_(bearing), range_(range) {}

  [[nodiscard]] const Bearing& bearing() const { return bearing_; }
  [[nodiscard]] double range() const { return range_; }

  Residual evaluateError(const Pose& pose, const Target& target,
                         OptionalJacobian<kAngles + 1, kDimensionOf<Pose>> Hpose = {},
                         OptionalJacobian<kAngles + 1, kDimensionOf<Target>> Htarget = {}) const {
    Residual residual;
    if (!Hpose && !Htarget) {
      residual.template head<kAngles>() = detail::bearingError(pose, target, bearing_, {}, {});
      residual[kAngles] = pose.range(target) - range_;
      return residual;
    }
    Block<kAngles, Pose> bearingByPose;
    Block<kAngles, Target> bearingByTarget;
    Block<1, Pose> rangeByPose;
    Block<1, Target> rangeByTarget;
    residual.template head<kAngles>() = detail::bearingError(pose, target, bearing_, bearingByPose, bearingByTarget);
    residual[kAngles] = pose.range(target, rangeByPose, rangeByTarget) - range_;
    if (Hpose) *Hpose << bearingByPose, rangeByPose;
    if (Htarget) *Htarget << bearingByTarget, rangeByTarget;
    return residual;
  }

 private:
  Bearing bearing_;
  double range_;
};

}  // namespace bonsam
