#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "bonsam/factors/lie_group.h"
#include "bonsam/factors/optional_jacobian.h"
#include "bonsam/factors/point.h"

namespace bonsam {

template <class Scalar>
class Rot2T;
template <class Scalar>
class Unit3T;

namespace detail {

constexpr int poseDimension(int space) { return space * (space + 1) / 2; }

/// What planar and spatial poses do alike, given their `rotation`, `translation` and `transformTo`.
template <class Pose, int Space, class Scalar>
class RigidMotion : public LieGroup<Pose, poseDimension(Space), Scalar> {
  static constexpr int kPose = poseDimension(Space);
  using Point = Eigen::Matrix<Scalar, Space, 1>;
  template <int Rows, int Columns>
  using Derivative = OptionalJacobian<Rows, Columns, Scalar>;
  template <int Rows, int Columns>
  using Block = Eigen::Matrix<Scalar, Rows, Columns>;

 public:
  /// A direction as seen from the pose.
  using Bearing = std::conditional_t<Space == 2, Rot2T<Scalar>, Unit3T<Scalar>>;

  /// The homogeneous matrix [R t; 0 1].
  [[nodiscard]] Block<Space + 1, Space + 1> matrix() const {
    Block<Space + 1, Space + 1> result = Block<Space + 1, Space + 1>::Identity();
    result.template topLeftCorner<Space, Space>() = pose().rotation().matrix();
    result.template topRightCorner<Space, 1>() = pose().translation();
    return result;
  }

  /// The distance to a point or another pose. At zero the Jacobians are those of a point straight ahead.
  Scalar range(const Point& point, Derivative<1, kPose> Hthis = {}, Derivative<1, Space> Hpoint = {}) const {
    return measure<1>(point, Hthis, Hpoint, length<Scalar, Space>);
  }
  Scalar range(const Pose& other, Derivative<1, kPose> Hthis = {}, Derivative<1, kPose> Hother = {}) const {
    return measure<1>(other, Hthis, Hother, length<Scalar, Space>);
  }

  /// The direction of a point or another pose, in this pose's frame. At zero range it is straight ahead, along x,
  /// with zero Jacobians.
  Bearing bearing(const Point& point, Derivative<Space - 1, kPose> Hthis = {},
                  Derivative<Space - 1, Space> Hpoint = {}) const {
    return measure<Space - 1>(point, Hthis, Hpoint, Bearing::relativeBearing);
  }
  Bearing bearing(const Pose& other, Derivative<Space - 1, kPose> Hthis = {},
                  Derivative<Space - 1, kPose> Hother = {}) const {
    return measure<Space - 1>(other, Hthis, Hother, Bearing::relativeBearing);
  }

 private:
  [[nodiscard]] const Pose& pose() const { return static_cast<const Pose&>(*this); }

  /// A function of the point in this pose's frame, with the chain rule.
  template <int Rows, class Function>
  EIGEN_ALWAYS_INLINE auto measure(const Point& point, const Derivative<Rows, kPose>& Hthis,
                                   const Derivative<Rows, Space>& Hpoint, Function function) const {
    if (!Hthis && !Hpoint) return function(pose().transformTo(point), {});
    Block<Space, kPose> byPose;
    Block<Space, Space> byPoint;
    Block<Rows, Space> outer;
    const auto result = function(pose().transformTo(point, byPose, byPoint), outer);
    if (Hthis) *Hthis = outer.lazyProduct(byPose);
    if (Hpoint) *Hpoint = outer.lazyProduct(byPoint);
    return result;
  }

  template <int Rows, class Function>
  auto measure(const Pose& other, const Derivative<Rows, kPose>& Hthis, const Derivative<Rows, kPose>& Hother,
               Function function) const {
    if (!Hother) return measure<Rows>(other.translation(), Hthis, {}, function);
    Block<Space, kPose> byOther;
    Block<Rows, Space> byPosition;
    const auto result = measure<Rows>(other.translation(byOther), Hthis, byPosition, function);
    *Hother = byPosition.lazyProduct(byOther);
    return result;
  }
};

}  // namespace detail
}  // namespace bonsam
