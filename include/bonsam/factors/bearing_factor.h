#pragma once

#include <utility>

#include "bonsam/factors/detail/local_coordinates.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {
namespace detail {

template <class Pose>
inline constexpr int kBearingRows = kDimensionOf<typename Pose::Bearing>;

template <class Pose, class Target>
TangentOf<typename Pose::Bearing> bearingError(const Pose& pose, const Target& target,
                                               const typename Pose::Bearing& measured,
                                               OptionalJacobian<kBearingRows<Pose>, kDimensionOf<Pose>> Hpose,
                                               OptionalJacobian<kBearingRows<Pose>, kDimensionOf<Target>> Htarget) {
  using Bearing = typename Pose::Bearing;
  const Bearing predicted = pose.bearing(target, Hpose, Htarget);
  if (!Hpose && !Htarget) return -predicted.localCoordinates(measured);
  ChartMatrixOf<Bearing> chart;
  TangentOf<Bearing> residual = deviation<Bearing>(predicted, measured, chart);
  if (Hpose) *Hpose = chart.lazyProduct(*Hpose).eval();
  if (Htarget) *Htarget = chart.lazyProduct(*Htarget).eval();
  return residual;
}

}  // namespace detail

/// The direction of a point or another pose, in a pose's frame: a Rot2 in the plane, a Unit3 in space. The residual is
/// -Local(predicted, measured), in radians.
template <class Pose, class Target>
class BearingFactor : public ResidualFactor<BearingFactor<Pose, Target>, detail::kBearingRows<Pose>, Pose, Target> {
  static constexpr int kRows = detail::kBearingRows<Pose>;

 public:
  using Bearing = typename Pose::Bearing;
  static constexpr bool kAllowsWorkerThreads = true;

  BearingFactor(Key poseKey, Key targetKey, const Bearing& measured, SharedNoiseModel model)
      : BearingFactor::ResidualFactor(std::move(model), poseKey, targetKey), measured_(measured) {}

  [[nodiscard]] const Bearing& measured() const { return measured_; }

  TangentOf<Bearing> evaluateError(const Pose& pose, const Target& target,
                                   OptionalJacobian<kRows, kDimensionOf<Pose>> Hpose = {},
                                   OptionalJacobian<kRows, kDimensionOf<Target>> Htarget = {}) const {
    return detail::bearingError(pose, target, measured_, Hpose, Htarget);
  }

 private:
  Bearing measured_;
};

}  // namespace bonsam
