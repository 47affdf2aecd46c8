#pragma once

#include <Eigen/Core>
#include <cmath>
#include <ostream>

#include "bonsam/factors/detail/angle_functions.h"
#include "bonsam/factors/detail/rigid_motion.h"
#include "bonsam/factors/detail/triple.h"
#include "bonsam/factors/detail/unit_length.h"
#include "bonsam/factors/point.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/rot3.h"
#include "bonsam/factors/traits.h"
#include "bonsam/factors/unit3.h"

namespace bonsam {

/// A spatial pose, which takes points from the body's frame to the world's. Its tangent is a twist in the body's frame,
/// rotation first: (rx, ry, rz, tx, ty, tz). `retract` composes with the exponential of SE(3).
template <class Scalar>
class Pose3T : public detail::RigidMotion<Pose3T<Scalar>, 3, Scalar> {
  using Base = LieGroup<Pose3T, 6, Scalar>;
  using Triple = detail::Triple<Scalar>;
  using TripleMatrix = detail::TripleMatrix<Scalar>;
  using TwistMatrix = detail::TwistMatrix<Scalar>;
  using Square = Eigen::Matrix<Scalar, 3, 3>;
  template <int Rows, int Columns>
  using Derivative = OptionalJacobian<Rows, Columns, Scalar>;

 public:
  using Rotation = Rot3T<Scalar>;
  using Translation = Point3T<Scalar>;
  using typename Base::ChartJacobian;
  using typename Base::Jacobian;
  using typename Base::TangentVector;

  Pose3T() = default;
  Pose3T(const Rotation& rotation, const Translation& translation)
      : rotation_(rotation), t_(Triple::from(translation)) {}
  /// The same pose in the plane z = 0.
  explicit Pose3T(const Pose2T<Scalar>& pose)
      : rotation_(Rotation::Rz(pose.theta())), t_{pose.x(), pose.y(), Scalar(0)} {}
  /// From a homogeneous 4x4 matrix, whose rotation may be rounded.
  /// @throws DimensionError, NotFiniteError; InvalidArgumentError if it holds no rotation.
  template <class Derived>
  explicit Pose3T(const Eigen::MatrixBase<Derived>& matrix)
      : rotation_(detail::requireSquare(matrix, 4, "Pose3").template topLeftCorner<3, 3>()),
        t_(Triple::from(Translation(matrix.template topRightCorner<3, 1>().template cast<Scalar>()))) {}

  [[nodiscard]] const Scalar& x() const { return t_.x; }
  [[nodiscard]] const Scalar& y() const { return t_.y; }
  [[nodiscard]] const Scalar& z() const { return t_.z; }
  const Rotation& rotation(Derivative<3, 6> H = {}) const {
    if (H) H->setIdentity();
    return rotation_;
  }
  Translation translation(Derivative<3, 6> H = {}) const {
    if (H) {
      TripleMatrix::zero().storeIn(*H);
      rotation_.rows().storeIn(*H, 0, 3);
    }
    return t_.vector();
  }
  [[nodiscard]] bool isFinite() const {
    using std::isfinite;
    return rotation_.isFinite() && isfinite(t_.x) && isfinite(t_.y) && isfinite(t_.z);
  }
  template <class Other>
  [[nodiscard]] Pose3T<Other> cast() const {
    return {rotation_.template cast<Other>(), t_.vector().template cast<Other>()};
  }

  EIGEN_ALWAYS_INLINE Pose3T operator*(const Pose3T& other) const {
    return {t_ + rotation_.apply(other.t_), rotation_ * other.rotation_};
  }
  Translation operator*(const Translation& point) const { return (t_ + rotation_.apply(Triple::from(point))).vector(); }

  /// A point of the body's frame in the world's.
  Translation transformFrom(const Translation& point, Derivative<3, 6> Hthis = {}, Derivative<3, 3> Hpoint = {}) const {
    if (Hthis) {
      const TripleMatrix r = rotation_.rows();
      r.timesSkew(-Triple::from(point)).storeIn(*Hthis);
      r.storeIn(*Hthis, 0, 3);
    }
    if (Hpoint) rotation_.rows().storeIn(*Hpoint);
    return *this * point;
  }
  /// A point of the world's frame in the body's.
  EIGEN_ALWAYS_INLINE Translation transformTo(const Translation& point, Derivative<3, 6> Hthis = {},
                                              Derivative<3, 3> Hpoint = {}) const {
    const Triple result = toBody(Triple::from(point));
    if (Hthis) *Hthis << skewSymmetric(result.x, result.y, result.z), -Square::Identity();
    if (Hpoint) rotation_.inverted().rows().storeIn(*Hpoint);
    return result.vector();
  }
  Pose3T transformPoseFrom(const Pose3T& other, ChartJacobian Hthis = {}, ChartJacobian Hother = {}) const {
    return this->compose(other, Hthis, Hother);
  }
  Pose3T transformPoseTo(const Pose3T& other, ChartJacobian Hthis = {}, ChartJacobian Hother = {}) const {
    return this->between(other, Hthis, Hother);
  }

  /// `localCoordinates(from.between(to))` in one go: the residual of this pose as a measurement.
  EIGEN_ALWAYS_INLINE TangentVector betweenError(const Pose3T& from, const Pose3T& to, ChartJacobian Hfrom = {},
                                                 ChartJacobian Hto = {}) const {
    const Pose3T relative = from.roughlyInverseTimes(to);
    const Logarithm xi = roughlyInverseTimes(relative).log();
    if (Hfrom || Hto) {
      const TwistMatrix chart = xi.jacobian();
      if (Hto) chart.storeIn(*Hto);
      if (Hfrom) {
        // -chart * Ad(relative^-1), block by block.
        const TripleMatrix minusR = -relative.rotation_.rows();
        const TripleMatrix diagonal = chart.diagonal.timesTransposeOf(minusR);
        TwistMatrix{diagonal, chart.corner.timesTransposeOf(minusR) - diagonal.timesSkew(relative.t_)}.storeIn(*Hfrom);
      }
    }
    return xi.vector();
  }

  static EIGEN_ALWAYS_INLINE Pose3T Expmap(const TangentVector& xi) {
    const Triple w = Triple::from(xi);
    const Triple u = Triple::from(xi, 3);
    const auto k = detail::expCoefficients(w.dot(w));
    const Triple across = w.cross(u);
    return {u + across * k.a() + w.cross(across) * k.b, Rotation::exp(w, k)};
  }
  static Pose3T Expmap(const TangentVector& xi, ChartJacobian H) {
    if (H) *H = ExpmapDerivative(xi);
    return Expmap(xi);
  }
  static TangentVector Logmap(const Pose3T& pose, ChartJacobian H = {}) {
    const Logarithm xi = pose.log();
    if (H) xi.jacobian().storeIn(*H);
    return xi.vector();
  }
  // Both Jacobians are power series in [W 0; U W]. The corner of such a series is the derivative of its diagonal block
  // as w moves along u.
  static Jacobian ExpmapDerivative(const TangentVector& xi) {
    const Triple w = Triple::from(xi);
    const Scalar t2 = w.dot(w);
    const auto k = detail::expCoefficients(t2);
    return TwistMatrix{TripleMatrix::quadratic(w, -k.a(), k.b),
                       TripleMatrix::quadraticAlong(w, Triple::from(xi, 3), -k.a(), k.b, -k.aSlope(t2), k.bSlope(t2))}
        .matrix();
  }
  static Jacobian LogmapDerivative(const Pose3T& pose) { return pose.log().jacobian().matrix(); }

  [[nodiscard]] Jacobian AdjointMap() const {
    const TripleMatrix r = rotation_.rows();
    return TwistMatrix{r, r.timesSkew(rotation_.inverted().apply(t_))}.matrix();
  }
  [[nodiscard]] TangentVector Adjoint(const TangentVector& xi) const { return AdjointMap() * xi; }
  /// The matrix of the Lie bracket with `xi`.
  static Jacobian adjointMap(const TangentVector& xi) {
    const Square w = skewSymmetric(xi[0], xi[1], xi[2]);
    return (Jacobian() << w, Square::Zero(), skewSymmetric(xi[3], xi[4], xi[5]), w).finished();
  }

  friend std::ostream& operator<<(std::ostream& out, const Pose3T& pose) {
    return out << "R: " << pose.rotation_ << " t: (" << pose.x() << ", " << pose.y() << ", " << pose.z() << ')';
  }

 private:
  friend Base;

  /// A twist (w, u), with the `logCoefficient` of its angle.
  struct Logarithm {
    Triple w, u;
    Scalar c;

    [[nodiscard]] EIGEN_ALWAYS_INLINE TangentVector vector() const {
      TangentVector xi;
      xi << w.x, w.y, w.z, u.x, u.y, u.z;
      return xi;
    }
    [[nodiscard]] EIGEN_ALWAYS_INLINE TwistMatrix jacobian() const {
      const Scalar slope = detail::logCoefficientSlope(w.dot(w), c);
      return {TripleMatrix::quadratic(w, Scalar(0.5), c),
              TripleMatrix::quadraticAlong(w, u, Scalar(0.5), c, Scalar(0), slope)};
    }
  };

  EIGEN_ALWAYS_INLINE Pose3T(const Triple& t, const Rotation& rotation) : rotation_(rotation), t_(t) {}

  /// Subtracts the positions first, so that large coordinates cost no digits.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Triple toBody(const Triple& point) const {
    return rotation_.inverted().apply(point - t_);
  }
  [[nodiscard]] Pose3T inverted() const { return {rotation_.inverted().apply(-t_), rotation_.inverted()}; }
  [[nodiscard]] Pose3T inverseTimes(const Pose3T& other) const {
    return {toBody(other.t_), rotation_.inverted() * other.rotation_};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Pose3T roughlyInverseTimes(const Pose3T& other) const {
    return {toBody(other.t_), rotation_.inverted().roughlyTimes(other.rotation_)};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Logarithm log() const {
    const Triple w = rotation_.log();
    const Scalar c = detail::logCoefficient(w.dot(w));
    const Triple across = w.cross(t_);
    return {w, t_ - across * Scalar(0.5) + w.cross(across) * c, c};
  }

  Rotation rotation_;
  Triple t_{Scalar(0), Scalar(0), Scalar(0)};
};

using Pose3 = Pose3T<double>;

template <class Scalar>
struct traits<Pose3T<Scalar>> : LieGroupTraits<Pose3T<Scalar>> {
  static constexpr const char* name = "Pose3";
};

}  // namespace bonsam
