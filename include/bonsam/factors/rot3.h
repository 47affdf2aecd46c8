#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <cmath>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>

#include "bonsam/core/errors.h"
#include "bonsam/factors/detail/angle_functions.h"
#include "bonsam/factors/detail/triple.h"
#include "bonsam/factors/detail/unit_length.h"
#include "bonsam/factors/lie_group.h"
#include "bonsam/factors/point.h"
#include "bonsam/factors/traits.h"
#include "bonsam/factors/unit3.h"

namespace bonsam {

using Quaternion = Eigen::Quaterniond;

template <class Scalar>
class Pose3T;

/// A rotation of space, held as a unit Hamilton quaternion. Its tangent is a rotation vector in the body's frame.
///
/// Constructors accept input that was rounded, and make it exact. They throw NotFiniteError, or InvalidArgumentError
/// for what is no rotation: a zero quaternion, a reflection, a matrix with scale or shear.
template <class Scalar>
class Rot3T : public LieGroup<Rot3T<Scalar>, 3, Scalar> {
  using Base = LieGroup<Rot3T, 3, Scalar>;
  using Point = Point3T<Scalar>;
  using Direction = Unit3T<Scalar>;
  using Triple = detail::Triple<Scalar>;
  using TripleMatrix = detail::TripleMatrix<Scalar>;

 public:
  using typename Base::ChartJacobian;
  using typename Base::Jacobian;
  using typename Base::TangentVector;

  Rot3T() = default;
  /// From a quaternion of any length, the scalar part first.
  Rot3T(const Scalar& w, const Scalar& x, const Scalar& y, const Scalar& z) : w_(w), v_{x, y, z} {
    *this = scaled(detail::normalizingFactor(squaredNorm(), "Rot3: the quaternion",
                                             "not a rotation. The identity is (w, x, y, z) = (1, 0, 0, 0)."));
  }
  template <class Derived>
  Rot3T(const Eigen::QuaternionBase<Derived>& q)  // NOLINT(google-explicit-constructor): it is a rotation.
      : Rot3T(Scalar(q.w()), Scalar(q.x()), Scalar(q.y()), Scalar(q.z())) {}
  template <class Derived>
  explicit Rot3T(const Eigen::MatrixBase<Derived>& matrix)
      : Rot3T(Eigen::Quaternion<Scalar>(detail::nearestRotation<Scalar, 3>(
            detail::requireSquare(matrix, 3, "Rot3").template cast<Scalar>(), "Rot3"))) {}
  Rot3T(const Point& column1, const Point& column2, const Point& column3)
      : Rot3T((Jacobian() << column1, column2, column3).finished()) {}
  Rot3T(const Scalar& r11, const Scalar& r12, const Scalar& r13, const Scalar& r21, const Scalar& r22,
        const Scalar& r23, const Scalar& r31, const Scalar& r32, const Scalar& r33)
      : Rot3T((Jacobian() << r11, r12, r13, r21, r22, r23, r31, r32, r33).finished()) {}

  static Rot3T Quaternion(const Scalar& w, const Scalar& x, const Scalar& y, const Scalar& z) { return {w, x, y, z}; }
  static Rot3T Rodrigues(const TangentVector& w) { return Expmap(w); }
  static Rot3T Rodrigues(const Scalar& wx, const Scalar& wy, const Scalar& wz) { return Expmap({wx, wy, wz}); }
  static Rot3T AxisAngle(const Direction& axis, const Scalar& angle) { return Expmap(axis.point3() * angle); }
  static Rot3T AxisAngle(const Point& axis, const Scalar& angle) { return AxisAngle(Direction(axis), angle); }

  static Rot3T Rx(const Scalar& angle) { return Rodrigues(angle, Scalar(0), Scalar(0)); }
  static Rot3T Ry(const Scalar& angle) { return Rodrigues(Scalar(0), angle, Scalar(0)); }
  static Rot3T Rz(const Scalar& angle) { return Rodrigues(Scalar(0), Scalar(0), angle); }
  static Rot3T Roll(const Scalar& angle) { return Rx(angle); }
  static Rot3T Pitch(const Scalar& angle) { return Ry(angle); }
  static Rot3T Yaw(const Scalar& angle) { return Rz(angle); }
  static Rot3T RzRyRx(const Scalar& roll, const Scalar& pitch, const Scalar& yaw) {
    return Rz(yaw) * Ry(pitch) * Rx(roll);
  }
  static Rot3T RzRyRx(const Point& rpy) { return RzRyRx(rpy[0], rpy[1], rpy[2]); }
  static Rot3T Ypr(const Scalar& yaw, const Scalar& pitch, const Scalar& roll) { return RzRyRx(roll, pitch, yaw); }

  [[nodiscard]] Eigen::Quaternion<Scalar> toQuaternion() const { return {w_, v_.x, v_.y, v_.z}; }
  [[nodiscard]] Jacobian matrix() const { return rows().matrix(); }
  [[nodiscard]] Jacobian transpose() const { return inverted().matrix(); }
  /// Columns are numbered from 1.
  [[nodiscard]] Point column(int index) const {
    if (index >= 1 && index <= 3) return matrix().col(index - 1);
    throw InvalidArgumentError("Rot3::column: the index is " + std::to_string(index) + "; use 1, 2 or 3.");
  }
  [[nodiscard]] Point r1() const { return column(1); }
  [[nodiscard]] Point r2() const { return column(2); }
  [[nodiscard]] Point r3() const { return column(3); }

  /// The angles of `RzRyRx`. They give this rotation back even at a pitch of 90 degrees, where they are not unique.
  [[nodiscard]] Point rpy() const {
    using std::atan2;
    using std::cos;
    using std::sin;
    const TripleMatrix r = rows();
    const Scalar roll = atan2(r.z.y, r.z.z);
    const Scalar c = cos(roll);
    const Scalar s = sin(roll);
    return {roll, atan2(-r.z.x, s * r.z.y + c * r.z.z), atan2(s * r.x.z - c * r.x.y, c * r.y.y - s * r.y.z)};
  }
  [[nodiscard]] Point xyz() const { return rpy(); }
  [[nodiscard]] Point ypr() const { return rpy().reverse(); }
  [[nodiscard]] Scalar roll() const { return rpy()[0]; }
  [[nodiscard]] Scalar pitch() const { return rpy()[1]; }
  [[nodiscard]] Scalar yaw() const { return rpy()[2]; }
  /// The angle is in [0, pi].
  [[nodiscard]] std::pair<Direction, Scalar> axisAngle() const {
    const TangentVector w = Logmap(*this);
    return {Direction::relativeBearing(w), w.norm()};
  }
  [[nodiscard]] bool isFinite() const {
    using std::isfinite;
    return isfinite(squaredNorm());
  }
  template <class Other>
  [[nodiscard]] Rot3T<Other> cast() const {
    // Only a change of precision can spoil the unit length.
    const detail::Triple<Other> v{Other(v_.x), Other(v_.y), Other(v_.z)};
    return std::is_floating_point_v<Other> ? Rot3T<Other>(Other(w_), v.x, v.y, v.z) : Rot3T<Other>(Other(w_), v);
  }

  EIGEN_ALWAYS_INLINE Rot3T operator*(const Rot3T& other) const {
    const Rot3T product = roughlyTimes(other);
    return product.scaled(detail::inverseRootNearOne(product.squaredNorm()));
  }
  Point operator*(const Point& point) const { return apply(Triple::from(point)).vector(); }
  Direction operator*(const Direction& direction) const { return rotate(direction); }

  Point rotate(const Point& point, ChartJacobian Hthis = {}, ChartJacobian Hpoint = {}) const {
    if (Hthis) rows().timesSkew(-Triple::from(point)).storeIn(*Hthis);
    if (Hpoint) rows().storeIn(*Hpoint);
    return *this * point;
  }
  Point unrotate(const Point& point, ChartJacobian Hthis = {}, ChartJacobian Hpoint = {}) const {
    const Point result = inverted() * point;
    if (Hthis) *Hthis = skewSymmetric(result);
    if (Hpoint) inverted().rows().storeIn(*Hpoint);
    return result;
  }
  [[nodiscard]] Direction rotate(const Direction& direction) const {
    return Direction::relativeBearing(*this * direction.point3());
  }
  [[nodiscard]] Direction unrotate(const Direction& direction) const { return inverted().rotate(direction); }
  [[nodiscard]] Rot3T slerp(double t, const Rot3T& other) const { return interpolate(*this, other, t); }

  static EIGEN_ALWAYS_INLINE Rot3T Expmap(const TangentVector& w) {
    const Triple axis = Triple::from(w);
    return exp(axis, detail::expCoefficients(axis.dot(axis)));
  }
  static Rot3T Expmap(const TangentVector& w, ChartJacobian H) {
    if (H) *H = ExpmapDerivative(w);
    return Expmap(w);
  }
  /// The rotation vector, of length at most pi.
  static TangentVector Logmap(const Rot3T& rotation, ChartJacobian H = {}) {
    TangentVector w = rotation.log().vector();
    if (H) *H = LogmapDerivative(w);
    return w;
  }
  static Jacobian ExpmapDerivative(const TangentVector& w) {
    const auto k = detail::expCoefficients<Scalar>(w.squaredNorm());
    return TripleMatrix::quadratic(Triple::from(w), -k.a(), k.b).matrix();
  }
  /// The Jacobian of `Logmap` where its value is `w`.
  static Jacobian LogmapDerivative(const TangentVector& w) {
    const auto c = detail::logCoefficient<Scalar>(w.squaredNorm());
    return TripleMatrix::quadratic(Triple::from(w), Scalar(0.5), c).matrix();
  }
  [[nodiscard]] Jacobian AdjointMap() const { return matrix(); }

  friend std::ostream& operator<<(std::ostream& out, const Rot3T& rotation) {
    return out << rotation.matrix().format(
               {Eigen::StreamPrecision, Eigen::DontAlignCols, ", ", "; ", "", "", "[", "]"});
  }

 private:
  friend Base;
  friend class Pose3T<Scalar>;
  friend struct detail::DualSeed;
  template <class>
  friend class Rot3T;

  EIGEN_ALWAYS_INLINE Rot3T(const Scalar& w, const Triple& v) : w_(w), v_(v) {}

  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar squaredNorm() const {
    return (w_ * w_ + v_.x * v_.x) + (v_.y * v_.y + v_.z * v_.z);
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Rot3T scaled(const Scalar& factor) const { return {w_ * factor, v_ * factor}; }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Rot3T inverted() const { return {w_, -v_}; }
  /// The product without renormalizing, for results that nobody keeps.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Rot3T roughlyTimes(const Rot3T& other) const {
    return {w_ * other.w_ - v_.dot(other.v_), other.v_ * w_ + v_ * other.w_ + v_.cross(other.v_)};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Triple apply(const Triple& point) const {
    const Triple turn = (v_ + v_).cross(point);
    return point + turn * w_ + v_.cross(turn);
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE TripleMatrix rows() const {
    return TripleMatrix::quadratic(v_, w_ + w_, Scalar(2));
  }

  static EIGEN_ALWAYS_INLINE Rot3T exp(const Triple& w, const detail::ExpCoefficients<Scalar>& k) {
    return {k.halfCosine, w * k.halfSine};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Triple log() const {
    using std::abs;
    // A quaternion and its negative are the same rotation; the one with w >= 0 turns the short way.
    const Scalar twice = w_ < Scalar(0) ? Scalar(-2) : Scalar(2);
    return v_ * (twice * detail::angleOverSine<Scalar>(abs(w_), v_.dot(v_)));
  }

  Scalar w_ = Scalar(1);
  Triple v_{Scalar(0), Scalar(0), Scalar(0)};
};

using Rot3 = Rot3T<double>;

template <class Scalar>
struct traits<Rot3T<Scalar>> : LieGroupTraits<Rot3T<Scalar>> {
  static constexpr const char* name = "Rot3";
};

}  // namespace bonsam
