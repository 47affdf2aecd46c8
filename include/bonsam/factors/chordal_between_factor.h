#pragma once

#include <Eigen/Core>
#include <cmath>
#include <type_traits>
#include <utility>

#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A measurement (Z, z) of the second pose in the frame of the first, whose rotation is compared by chordal distance:
///
///     chi2 = kappa |R2 - R1 Z|_F^2 + tau |t2 - t1 - R1 z|^2
///
/// This is the objective of SE-Sync (Rosen et al., IJRR 2019). `Pose` is Pose2 or Pose3. The residual is in the order
/// of the pose's tangent. With E = measured^-1 x1^-1 x2, it holds E's translation, and 2 sin(angle / 2) times the axis
/// of E's rotation, whose squared length is half the squared chordal distance. For small errors it is
/// `BetweenFactor`'s.
template <class Pose>
class ChordalBetweenFactor : public ResidualFactor<ChordalBetweenFactor<Pose>, kDimensionOf<Pose>, Pose, Pose> {
  static constexpr bool kIsPlanar = std::is_same_v<Pose, Pose2>;
  static constexpr int kSize = kDimensionOf<Pose>;
  using Jacobian = OptionalJacobian<kSize, kSize>;

 public:
  using typename ChordalBetweenFactor::ResidualFactor::Residual;
  static constexpr bool kAllowsWorkerThreads = true;

  /// @throws InvalidNoiseModelError if a weight is negative or not finite.
  ChordalBetweenFactor(Key key1, Key key2, const Pose& measured, double kappa, double tau)
      : ChordalBetweenFactor(key1, key2, measured, Noise(kappa, tau)) {}
  /// With any noise on the residual, in metres and radians.
  ChordalBetweenFactor(Key key1, Key key2, const Pose& measured, SharedNoiseModel model)
      : ChordalBetweenFactor::ResidualFactor(std::move(model), key1, key2), measured_(measured) {}

  /// The noise that gives these weights.
  static SharedNoiseModel Noise(double kappa, double tau) {
    Residual precisions = Residual::Constant(2 * kappa);
    precisions.template tail<kIsPlanar ? 0 : 3>().setConstant(tau);
    precisions.template head<kIsPlanar ? 2 : 0>().setConstant(tau);
    return noiseModel::Diagonal::Precisions(precisions);
  }

  [[nodiscard]] const Pose& measured() const { return measured_; }

  Residual evaluateError(const Pose& x1, const Pose& x2, Jacobian H1 = {}, Jacobian H2 = {}) const {
    const Pose relative = x1.between(x2);
    Eigen::Matrix<double, kSize, kSize> chart;
    Residual residual = chordOf(measured_.between(relative), H1 || H2 ? Jacobian(chart) : Jacobian());
    if (H1) *H1 = -chart.lazyProduct(relative.inverse().AdjointMap());
    if (H2) *H2 = chart;
    return residual;
  }

 private:
  static Residual chordOf(const Pose& error, Jacobian H) {
    if constexpr (kIsPlanar) {
      const Rot2 half(error.theta() / 2);
      if (H) *H << error.r().c(), -error.r().s(), 0, error.r().s(), error.r().c(), 0, 0, 0, half.c();
      return {error.x(), error.y(), 2 * half.s()};
    } else {
      const auto q = error.rotation().toQuaternion();
      const Vector3 v = std::copysign(1.0, q.w()) * q.vec();
      if (H) {
        H->setZero();
        H->template topLeftCorner<3, 3>() = std::abs(q.w()) * Matrix33::Identity() + skewSymmetric(v.x(), v.y(), v.z());
        H->template bottomRightCorner<3, 3>() = error.rotation().matrix();
      }
      return (Residual() << 2 * v, error.translation()).finished();
    }
  }

  Pose measured_;
};

}  // namespace bonsam
