#pragma once

#include <Eigen/Core>
#include <cmath>

#include "bonsam/core/matrix.h"
#include "bonsam/factors/optional_jacobian.h"
#include "bonsam/factors/traits.h"

namespace bonsam {

template <class Scalar>
using Point2T = Eigen::Matrix<Scalar, 2, 1>;
template <class Scalar>
using Point3T = Eigen::Matrix<Scalar, 3, 1>;
using Point2 = Point2T<double>;
using Point3 = Point3T<double>;

namespace detail {

/// A vector whose squared length is below this has no direction.
inline constexpr double kSquaredLengthOfZero = 1e-30;

/// At zero, where a length has no derivative, H is that along the first axis: a range can then push a point off the
/// pose that it was guessed on, which a zero gradient never would.
template <class Scalar, int Size>
Scalar length(const Eigen::Matrix<Scalar, Size, 1>& vector, OptionalJacobian<1, Size, Scalar> H) {
  using std::abs;
  using std::sqrt;
  const Scalar squared = vector.squaredNorm();
  if (squared < Scalar(kSquaredLengthOfZero)) {
    if (H) *H = Eigen::Matrix<Scalar, 1, Size>::UnitX();
    return abs(vector[0]);
  }
  const Scalar result = sqrt(squared);
  if (H) *H = vector.transpose() * (Scalar(1) / result);
  return result;
}

template <class Scalar, int Size>
Scalar distance(const Eigen::Matrix<Scalar, Size, 1>& from, const Eigen::Matrix<Scalar, Size, 1>& to,
                OptionalJacobian<1, Size, Scalar> Hfrom, OptionalJacobian<1, Size, Scalar> Hto) {
  Eigen::Matrix<Scalar, 1, Size> direction;
  const auto result = length<Scalar, Size>(to - from, direction);
  if (Hfrom) *Hfrom = -direction;
  if (Hto) *Hto = direction;
  return result;
}

}  // namespace detail

/// Lengths and distances. At zero the Jacobians are those along the x axis.
inline double norm2(const Point2& p, OptionalJacobian<1, 2> H = {}) { return detail::length(p, H); }
inline double norm3(const Point3& p, OptionalJacobian<1, 3> H = {}) { return detail::length(p, H); }
inline double distance2(const Point2& p, const Point2& q, OptionalJacobian<1, 2> Hp = {},
                        OptionalJacobian<1, 2> Hq = {}) {
  return detail::distance(p, q, Hp, Hq);
}
inline double distance3(const Point3& p, const Point3& q, OptionalJacobian<1, 3> Hp = {},
                        OptionalJacobian<1, 3> Hq = {}) {
  return detail::distance(p, q, Hp, Hq);
}

/// The matrix that takes v to (x, y, z) x v.
template <class Scalar>
Eigen::Matrix<Scalar, 3, 3> skewSymmetric(const Scalar& x, const Scalar& y, const Scalar& z) {
  Eigen::Matrix<Scalar, 3, 3> result;
  result << Scalar(0), -z, y, z, Scalar(0), -x, -y, x, Scalar(0);
  return result;
}
template <class Derived>
Eigen::Matrix<typename Derived::Scalar, 3, 3> skewSymmetric(const Eigen::MatrixBase<Derived>& w) {
  return skewSymmetric<typename Derived::Scalar>(w(0), w(1), w(2));
}

}  // namespace bonsam
