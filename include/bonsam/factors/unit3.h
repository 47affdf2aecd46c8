#pragma once

#include <Eigen/Core>
#include <cmath>
#include <ostream>

#include "bonsam/factors/detail/angle_functions.h"
#include "bonsam/factors/detail/triple.h"
#include "bonsam/factors/detail/unit_length.h"
#include "bonsam/factors/point.h"
#include "bonsam/factors/traits.h"

namespace bonsam {

/// A direction in space: a point of the unit sphere. Its tangent is two angles in radians, along `basis()`.
template <class Scalar>
class Unit3T {
  using Point = Point3T<Scalar>;
  using Triple = detail::Triple<Scalar>;
  using Square = Eigen::Matrix<Scalar, 2, 2>;
  template <int Rows, int Columns>
  using Derivative = OptionalJacobian<Rows, Columns, Scalar>;

 public:
  static constexpr int dimension = 2;
  using TangentVector = Eigen::Matrix<Scalar, 2, 1>;
  using Basis = Eigen::Matrix<Scalar, 3, 2>;

  /// The x axis.
  Unit3T() = default;
  /// The direction of a vector of any length.
  /// @throws InvalidArgumentError if it is zero; NotFiniteError.
  Unit3T(const Scalar& x, const Scalar& y, const Scalar& z) : n_{x, y, z} {
    n_ = n_ * detail::normalizingFactor(n_.dot(n_), "Unit3: the vector", "not a direction.");
  }
  explicit Unit3T(const Point& point) : Unit3T(point.x(), point.y(), point.z()) {}

  /// The direction of `point`. At the origin it is the x axis, with a zero Jacobian.
  static Unit3T relativeBearing(const Point& point, Derivative<2, 3> H = {}) {
    using std::sqrt;
    const Scalar squared = point.squaredNorm();
    Unit3T result;
    if (squared < Scalar(detail::kSquaredLengthOfZero)) {
      if (H) H->setZero();
      return result;
    }
    const Scalar inverseLength = Scalar(1) / sqrt(squared);
    result.n_ = Triple::from(point) * inverseLength;
    if (H) *H = result.basis().transpose() * inverseLength;
    return result;
  }

  Point point3(Derivative<3, 2> H = {}) const {
    if (H) *H = basis();
    return n_.vector();
  }
  Point unitVector(Derivative<3, 2> H = {}) const { return point3(H); }
  [[nodiscard]] static constexpr int dim() { return dimension; }
  [[nodiscard]] bool isFinite() const {
    using std::isfinite;
    return isfinite(n_.dot(n_));
  }
  [[nodiscard]] bool equals(const Unit3T& other, double tolerance = 1e-9) const {
    return ((n_ - other.n_).vector().array().abs() <= Scalar(tolerance)).all();
  }
  [[nodiscard]] Scalar dot(const Unit3T& other) const { return n_.dot(other.n_); }
  template <class Other>
  [[nodiscard]] Unit3T<Other> cast() const {
    return {Other(n_.x), Other(n_.y), Other(n_.z)};
  }

  /// The tangent's axes at n: b1 along n x e, for the coordinate axis e that n has least of, and b2 = n x b1.
  [[nodiscard]] Basis basis() const {
    const Frame f = frame();
    return (Basis() << f.b1.x, f.b2.x, f.b1.y, f.b2.y, f.b1.z, f.b2.z).finished();
  }

  /// The direction reached along a great circle.
  [[nodiscard]] Unit3T retract(const TangentVector& step) const {
    const Frame f = frame();
    const Scalar squared = step.squaredNorm();
    const auto k = detail::expCoefficients(squared);
    const Triple moved = n_ * (Scalar(1) - k.a() * squared) +
                         (f.b1 * step[0] + f.b2 * step[1]) * (Scalar(2) * k.halfSine * k.halfCosine);
    Unit3T result;
    result.n_ = moved * detail::inverseRootNearOne(moved.dot(moved));
    return result;
  }

  /// The step that `retract` takes to `other`. To the opposite direction, where any would do, it is (pi, 0).
  TangentVector localCoordinates(const Unit3T& other, Derivative<2, 2> Hthis = {}, Derivative<2, 2> Hother = {}) const {
    const Frame f = frame();
    const Scalar cosine = dot(other);
    const TangentVector across(f.b1.dot(other.n_), f.b2.dot(other.n_));
    const Scalar squaredSine = across.squaredNorm();
    if (cosine < Scalar(0) && squaredSine < Scalar(detail::kSquaredLengthOfZero)) {
      if (Hthis) *Hthis = -Square::Identity();
      if (Hother) *Hother = basis().transpose().lazyProduct(other.basis()) * Scalar(-1);
      return {Scalar(detail::kPi), Scalar(0)};
    }
    const Scalar stretch = detail::angleOverSine(cosine, squaredSine);
    if (!Hthis && !Hother) return across * stretch;

    const bool isSmall = squaredSine < Scalar(detail::kSmallSquaredSine) && cosine > Scalar(0);
    const Scalar stretchByCosine =
        isSmall ? Scalar(-2) * cosine * detail::evaluate(detail::kArcsineOverSineSlope, squaredSine)
                : (stretch * cosine - Scalar(1)) / squaredSine;
    if (Hthis) {
      Square acrossByThis;
      acrossByThis << f.twist * across[1] - cosine, Scalar(0), -f.twist * across[0], -cosine;
      *Hthis = stretch * acrossByThis + (across * stretchByCosine).lazyProduct(across.transpose());
    }
    if (Hother) {
      const Eigen::Matrix<Scalar, 2, 3> byVector =
          basis().transpose() * stretch + (across * stretchByCosine).lazyProduct(n_.vector().transpose());
      *Hother = byVector.lazyProduct(other.basis());
    }
    return across * stretch;
  }

  friend std::ostream& operator<<(std::ostream& out, const Unit3T& u) {
    return out << '(' << u.n_.x << ", " << u.n_.y << ", " << u.n_.z << ')';
  }

 private:
  struct Frame {
    Triple b1, b2;
    Scalar twist;  ///< How fast b1 turns towards b2 as the direction moves along b1.
  };

  [[nodiscard]] Frame frame() const {
    using std::abs;
    using std::sqrt;
    const Triple size{abs(n_.x), abs(n_.y), abs(n_.z)};
    Triple axis{Scalar(0), Scalar(0), Scalar(0)};
    if (size.x <= size.y && size.x <= size.z) {
      axis.x = Scalar(1);
    } else if (size.y <= size.z) {
      axis.y = Scalar(1);
    } else {
      axis.z = Scalar(1);
    }
    const Triple normal = n_.cross(axis);
    const Scalar inverseLength = Scalar(1) / sqrt(normal.dot(normal));
    const Triple b1 = normal * inverseLength;
    return {b1, n_.cross(b1), -n_.dot(axis) * inverseLength};
  }

  Triple n_{Scalar(1), Scalar(0), Scalar(0)};
};

using Unit3 = Unit3T<double>;

template <class Scalar>
struct traits<Unit3T<Scalar>> : ManifoldTraits<Unit3T<Scalar>> {
  static constexpr const char* name = "Unit3";
};

}  // namespace bonsam
