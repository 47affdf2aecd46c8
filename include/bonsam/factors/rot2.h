#pragma once

#include <Eigen/Core>
#include <cmath>
#include <ostream>
#include <type_traits>

#include "bonsam/factors/detail/angle_functions.h"
#include "bonsam/factors/detail/unit_length.h"
#include "bonsam/factors/lie_group.h"
#include "bonsam/factors/point.h"
#include "bonsam/factors/traits.h"

namespace bonsam {

template <class Scalar>
class Pose2T;

/// A rotation of the plane, counter-clockwise, held as its cosine and sine. Its tangent is the angle in radians.
template <class Scalar>
class Rot2T : public LieGroup<Rot2T<Scalar>, 1, Scalar> {
  using Base = LieGroup<Rot2T, 1, Scalar>;
  using Point = Point2T<Scalar>;
  using Square = Eigen::Matrix<Scalar, 2, 2>;
  template <int Rows, int Columns>
  using Derivative = OptionalJacobian<Rows, Columns, Scalar>;

 public:
  using typename Base::ChartJacobian;
  using typename Base::Jacobian;
  using typename Base::TangentVector;

  Rot2T() = default;
  Rot2T(const Scalar& theta) : Rot2T(fromAngle(theta)) {}  // NOLINT(google-explicit-constructor): an angle will do.

  static EIGEN_ALWAYS_INLINE Rot2T fromAngle(const Scalar& theta) {
    using std::cos;
    using std::sin;
    const Scalar squared = theta * theta;
    if (squared < Scalar(detail::kSmallSquaredAngle)) {
      return {detail::evaluate(detail::kCosine, squared), theta * detail::evaluate(detail::kSineOverAngle, squared)};
    }
    return {cos(theta), sin(theta)};
  }
  static Rot2T fromDegrees(const Scalar& degrees) { return fromAngle(degrees * Scalar(detail::kPi / 180)); }

  /// The rotation that takes the x axis to the direction (c, s), of any length.
  /// @throws InvalidArgumentError if both are zero; NotFiniteError.
  static Rot2T fromCosSin(const Scalar& c, const Scalar& s) {
    const auto factor = detail::normalizingFactor<Scalar>(c * c + s * s, "Rot2: the direction (cos, sin)",
                                                          "not a rotation. The identity is (1, 0).");
    return {c * factor, s * factor};
  }
  static Rot2T atan2(const Scalar& y, const Scalar& x) { return fromCosSin(x, y); }

  /// The direction of `point`. At the origin it is the identity, with a zero Jacobian.
  static Rot2T relativeBearing(const Point& point, Derivative<1, 2> H = {}) {
    using std::sqrt;
    const Scalar squared = point.squaredNorm();
    if (squared < Scalar(detail::kSquaredLengthOfZero)) {
      if (H) H->setZero();
      return {};
    }
    const Scalar inverseLength = Scalar(1) / sqrt(squared);
    const Rot2T result(point.x() * inverseLength, point.y() * inverseLength);
    if (H) *H << -result.s_ * inverseLength, result.c_ * inverseLength;
    return result;
  }

  [[nodiscard]] const Scalar& c() const { return c_; }
  [[nodiscard]] const Scalar& s() const { return s_; }
  /// In (-pi, pi].
  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar theta() const {
    using std::atan2;
    const Scalar squared = s_ * s_;
    if (squared < Scalar(detail::kSmallSquaredSine) && c_ > Scalar(0)) {
      return s_ * detail::evaluate(detail::kArcsineOverSine, squared);
    }
    return atan2(s_ + Scalar(0), c_);  // The sum turns -0 into +0, and so -pi into pi.
  }
  [[nodiscard]] Scalar degrees() const { return theta() * Scalar(180 / detail::kPi); }
  [[nodiscard]] Point unit() const { return {c_, s_}; }
  [[nodiscard]] Square matrix() const { return (Square() << c_, -s_, s_, c_).finished(); }
  [[nodiscard]] Square transpose() const { return inverted().matrix(); }
  [[nodiscard]] bool isFinite() const {
    using std::isfinite;
    return isfinite(c_ + s_);
  }
  template <class Other>
  [[nodiscard]] Rot2T<Other> cast() const {
    // Only a change of precision can spoil the unit length.
    return std::is_floating_point_v<Other> ? Rot2T<Other>::fromCosSin(Other(c_), Other(s_))
                                           : Rot2T<Other>(Other(c_), Other(s_));
  }

  EIGEN_ALWAYS_INLINE Rot2T operator*(const Rot2T& other) const {
    const Rot2T product = roughlyTimes(other);
    const Scalar factor = detail::inverseRootNearOne(product.c_ * product.c_ + product.s_ * product.s_);
    return {product.c_ * factor, product.s_ * factor};
  }
  EIGEN_ALWAYS_INLINE Point operator*(const Point& p) const {
    return {c_ * p.x() - s_ * p.y(), s_ * p.x() + c_ * p.y()};
  }

  Point rotate(const Point& point, Derivative<2, 1> Hthis = {}, Derivative<2, 2> Hpoint = {}) const {
    const Point result = *this * point;
    if (Hthis) *Hthis << -result.y(), result.x();
    if (Hpoint) *Hpoint = matrix();
    return result;
  }
  Point unrotate(const Point& point, Derivative<2, 1> Hthis = {}, Derivative<2, 2> Hpoint = {}) const {
    const Point result = inverted() * point;
    if (Hthis) *Hthis << result.y(), -result.x();
    if (Hpoint) *Hpoint = transpose();
    return result;
  }

  static Rot2T Expmap(const TangentVector& xi, ChartJacobian H = {}) {
    if (H) H->setIdentity();
    return fromAngle(xi[0]);
  }
  static TangentVector Logmap(const Rot2T& rotation, ChartJacobian H = {}) {
    if (H) H->setIdentity();
    return TangentVector(rotation.theta());
  }
  [[nodiscard]] Jacobian AdjointMap() const { return Jacobian::Identity(); }

  friend std::ostream& operator<<(std::ostream& out, const Rot2T& rotation) { return out << rotation.theta(); }

 private:
  friend Base;
  friend class Pose2T<Scalar>;
  friend struct detail::DualSeed;
  template <class>
  friend class Rot2T;

  Rot2T(const Scalar& c, const Scalar& s) : c_(c), s_(s) {}

  [[nodiscard]] Rot2T inverted() const { return {c_, -s_}; }
  /// The product without renormalizing, for results that nobody keeps.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Rot2T roughlyTimes(const Rot2T& other) const {
    return {c_ * other.c_ - s_ * other.s_, s_ * other.c_ + c_ * other.s_};
  }

  Scalar c_ = Scalar(1);
  Scalar s_ = Scalar(0);
};

using Rot2 = Rot2T<double>;

template <class Scalar>
struct traits<Rot2T<Scalar>> : LieGroupTraits<Rot2T<Scalar>> {
  static constexpr const char* name = "Rot2";
};

}  // namespace bonsam
