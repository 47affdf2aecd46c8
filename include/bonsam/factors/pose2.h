#pragma once

#include <Eigen/Core>
#include <cmath>
#include <ostream>

#include "bonsam/factors/detail/angle_functions.h"
#include "bonsam/factors/detail/rigid_motion.h"
#include "bonsam/factors/detail/unit_length.h"
#include "bonsam/factors/point.h"
#include "bonsam/factors/rot2.h"
#include "bonsam/factors/traits.h"

namespace bonsam {

/// A planar pose, which takes points from the body's frame to the world's. Its tangent is (x, y, theta) in the body's
/// frame. `retract` composes with the pose of those three numbers; `Expmap` and `Logmap` are those of SE(2).
template <class Scalar>
class Pose2T : public detail::RigidMotion<Pose2T<Scalar>, 2, Scalar> {
  using Base = LieGroup<Pose2T, 3, Scalar>;
  template <int Rows, int Columns>
  using Derivative = OptionalJacobian<Rows, Columns, Scalar>;

 public:
  using Rotation = Rot2T<Scalar>;
  using Translation = Point2T<Scalar>;
  using typename Base::ChartJacobian;
  using typename Base::Jacobian;
  using typename Base::TangentVector;

  Pose2T() = default;
  EIGEN_ALWAYS_INLINE Pose2T(const Scalar& x, const Scalar& y, const Scalar& theta)
      : rotation_(Rotation::fromAngle(theta)), x_(x), y_(y) {}
  Pose2T(const Rotation& rotation, const Translation& translation)
      : rotation_(rotation), x_(translation.x()), y_(translation.y()) {}
  Pose2T(const Scalar& theta, const Translation& translation) : Pose2T(Rotation(theta), translation) {}
  /// From a homogeneous 3x3 matrix, whose rotation may be rounded.
  /// @throws DimensionError, NotFiniteError; InvalidArgumentError if it holds no rotation.
  template <class Derived>
  explicit Pose2T(const Eigen::MatrixBase<Derived>& matrix) {
    const Jacobian entries = detail::requireSquare(matrix, 3, "Pose2");
    const auto rotation = detail::nearestRotation<Scalar, 2>(entries.template topLeftCorner<2, 2>(), "Pose2");
    *this = {Rotation::fromCosSin(rotation(0, 0), rotation(1, 0)), {entries(0, 2), entries(1, 2)}};
  }

  [[nodiscard]] const Scalar& x() const { return x_; }
  [[nodiscard]] const Scalar& y() const { return y_; }
  [[nodiscard]] Scalar theta() const { return rotation_.theta(); }
  [[nodiscard]] const Rotation& r() const { return rotation_; }
  [[nodiscard]] Translation t() const { return {x_, y_}; }
  const Rotation& rotation(Derivative<1, 3> H = {}) const {
    if (H) *H << Scalar(0), Scalar(0), Scalar(1);
    return rotation_;
  }
  Translation translation(Derivative<2, 3> H = {}) const {
    if (H) *H << rotation_.c(), -rotation_.s(), Scalar(0), rotation_.s(), rotation_.c(), Scalar(0);
    return t();
  }
  [[nodiscard]] bool isFinite() const {
    using std::isfinite;
    return rotation_.isFinite() && isfinite(x_) && isfinite(y_);
  }
  template <class Other>
  [[nodiscard]] Pose2T<Other> cast() const {
    return {rotation_.template cast<Other>(), t().template cast<Other>()};
  }

  EIGEN_ALWAYS_INLINE Pose2T operator*(const Pose2T& other) const {
    return {rotation_ * other.rotation_, *this * other.t()};
  }
  EIGEN_ALWAYS_INLINE Translation operator*(const Translation& point) const { return rotation_ * point + t(); }

  /// A point of the body's frame in the world's.
  Translation transformFrom(const Translation& point, Derivative<2, 3> Hthis = {}, Derivative<2, 2> Hpoint = {}) const {
    const Translation turned = rotation_.rotate(point, {}, Hpoint);
    if (Hthis) *Hthis << rotation_.c(), -rotation_.s(), -turned.y(), rotation_.s(), rotation_.c(), turned.x();
    return turned + t();
  }
  /// A point of the world's frame in the body's.
  EIGEN_ALWAYS_INLINE Translation transformTo(const Translation& point, Derivative<2, 3> Hthis = {},
                                              Derivative<2, 2> Hpoint = {}) const {
    const Translation result = rotation_.inverted() * Translation(point.x() - x_, point.y() - y_);
    if (Hthis) *Hthis << Scalar(-1), Scalar(0), result.y(), Scalar(0), Scalar(-1), -result.x();
    if (Hpoint) *Hpoint << rotation_.c(), rotation_.s(), -rotation_.s(), rotation_.c();
    return result;
  }

  struct ChartAtOrigin {
    static EIGEN_ALWAYS_INLINE Pose2T Retract(const TangentVector& step) { return {step[0], step[1], step[2]}; }
    static Pose2T Retract(const TangentVector& step, ChartJacobian H) {
      const Pose2T result = Retract(step);
      if (H) storeRotation(result.rotation_.inverted(), H);
      return result;
    }
    static TangentVector Local(const Pose2T& pose, ChartJacobian H = {}) {
      if (H) storeRotation(pose.rotation_, H);
      return {pose.x_, pose.y_, pose.theta()};
    }
  };

  /// `localCoordinates(from.between(to))` in one go: the residual of this pose as a measurement.
  EIGEN_ALWAYS_INLINE TangentVector betweenError(const Pose2T& from, const Pose2T& to, ChartJacobian Hfrom = {},
                                                 ChartJacobian Hto = {}) const {
    const Rotation back = rotation_.inverted();
    const Rotation turn = back.roughlyTimes(from.rotation_.inverted().roughlyTimes(to.rotation_));
    const Scalar angle = turn.theta();
    const Translation offset = from.transformTo(to.t());
    const Translation shift = transformTo(offset);
    if (Hfrom) {
      const Translation lever = back * offset;
      *Hfrom << -back.c(), back.s(), lever.y(), -back.s(), -back.c(), -lever.x(), Scalar(0), Scalar(0), Scalar(-1);
    }
    if (Hto) storeRotation(turn, Hto);
    return {shift.x(), shift.y(), angle};
  }

  static Pose2T Expmap(const TangentVector& xi, ChartJacobian H = {}) {
    const Scalar theta = xi[2];
    const auto k = detail::expCoefficients<Scalar>(theta * theta);
    const Scalar along = Scalar(2) * k.halfSine * k.halfCosine;
    const Scalar across = k.a() * theta;
    if (H) *H = ExpmapDerivative(xi);
    return {along * xi[0] - across * xi[1], across * xi[0] + along * xi[1], theta};
  }
  static TangentVector Logmap(const Pose2T& pose, ChartJacobian H = {}) {
    const Scalar theta = pose.theta();
    const Scalar along = Scalar(1) - detail::logCoefficient<Scalar>(theta * theta) * theta * theta;
    const Scalar across = Scalar(0.5) * theta;
    TangentVector xi(along * pose.x_ + across * pose.y_, along * pose.y_ - across * pose.x_, theta);
    if (H) *H = logJacobian(xi);
    return xi;
  }
  static Jacobian ExpmapDerivative(const TangentVector& xi) {
    const auto k = detail::expCoefficients<Scalar>(xi[2] * xi[2]);
    return quadratic(xi, -k.a(), k.b);
  }
  static Jacobian LogmapDerivative(const Pose2T& pose) { return logJacobian(Logmap(pose)); }

  [[nodiscard]] Jacobian AdjointMap() const {
    const Scalar c = rotation_.c();
    const Scalar s = rotation_.s();
    return (Jacobian() << c, -s, y_, s, c, -x_, Scalar(0), Scalar(0), Scalar(1)).finished();
  }
  /// The matrix of the Lie bracket with `xi`.
  static Jacobian adjointMap(const TangentVector& xi) {
    const Scalar zero(0);
    return (Jacobian() << zero, -xi[2], xi[1], xi[2], zero, -xi[0], zero, zero, zero).finished();
  }

  friend std::ostream& operator<<(std::ostream& out, const Pose2T& pose) {
    return out << '(' << pose.x_ << ", " << pose.y_ << ", " << pose.theta() << ')';
  }

 private:
  friend Base;

  [[nodiscard]] Pose2T inverted() const { return {rotation_.inverted(), -(rotation_.inverted() * t())}; }
  /// Subtracts the positions first, so that large coordinates cost no digits.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Pose2T inverseTimes(const Pose2T& other) const {
    return {rotation_.inverted() * other.rotation_, transformTo(other.t())};
  }

  static EIGEN_ALWAYS_INLINE void storeRotation(const Rotation& r, const ChartJacobian& H) {
    *H << r.c(), -r.s(), Scalar(0), r.s(), r.c(), Scalar(0), Scalar(0), Scalar(0), Scalar(1);
  }
  static Jacobian quadratic(const TangentVector& xi, const Scalar& p, const Scalar& q) {
    const Jacobian ad = adjointMap(xi);
    return Jacobian::Identity() + p * ad + q * ad.lazyProduct(ad);
  }
  static Jacobian logJacobian(const TangentVector& xi) {
    return quadratic(xi, Scalar(0.5), detail::logCoefficient<Scalar>(xi[2] * xi[2]));
  }

  Rotation rotation_;
  Scalar x_ = Scalar(0);
  Scalar y_ = Scalar(0);
};

using Pose2 = Pose2T<double>;

template <class Scalar>
struct traits<Pose2T<Scalar>> : LieGroupTraits<Pose2T<Scalar>> {
  static constexpr const char* name = "Pose2";
};

}  // namespace bonsam
