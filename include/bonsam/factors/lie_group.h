#pragma once

#include <Eigen/Core>
#include <iostream>
#include <string>

#include "bonsam/factors/optional_jacobian.h"

namespace bonsam {

/// The operations that are the same in every group, with their Jacobians.
///
/// `Group` supplies its identity as the default constructor, `operator*`, `inverted`, `AdjointMap`, `Expmap` and
/// `Logmap`. It may hide `inverseTimes` with a better one, and `ChartAtOrigin` with another than the exponential.
template <class Group, int Dimension, class ScalarType>
class LieGroup {
 public:
  static constexpr int dimension = Dimension;
  using Scalar = ScalarType;
  using TangentVector = Eigen::Matrix<Scalar, Dimension, 1>;
  using Jacobian = Eigen::Matrix<Scalar, Dimension, Dimension>;
  using ChartJacobian = OptionalJacobian<Dimension, Dimension, Scalar>;

  /// The element that a step stands for, and back.
  struct ChartAtOrigin {
    static EIGEN_ALWAYS_INLINE Group Retract(const TangentVector& step) { return Group::Expmap(step); }
    static Group Retract(const TangentVector& step, ChartJacobian H) { return Group::Expmap(step, H); }
    static TangentVector Local(const Group& g, ChartJacobian H = {}) { return Group::Logmap(g, H); }
  };

  static Group Identity() { return Group(); }
  [[nodiscard]] static constexpr int dim() { return Dimension; }

  [[nodiscard]] Group inverse() const { return self().inverted(); }
  Group inverse(ChartJacobian H) const {
    if (H) *H = -self().AdjointMap();
    return inverse();
  }

  [[nodiscard]] Group compose(const Group& other) const { return self() * other; }
  Group compose(const Group& other, ChartJacobian Hthis, ChartJacobian Hother = {}) const {
    if (Hthis) *Hthis = other.inverse().AdjointMap();
    if (Hother) Hother->setIdentity();
    return compose(other);
  }

  /// `inverse() * other`: the other element in this one's frame.
  [[nodiscard]] Group between(const Group& other) const { return self().inverseTimes(other); }
  Group between(const Group& other, ChartJacobian Hthis, ChartJacobian Hother = {}) const {
    const Group result = between(other);
    if (Hthis) *Hthis = -result.inverse().AdjointMap();
    if (Hother) Hother->setIdentity();
    return result;
  }

  /// This element moved by a step in its own frame.
  [[nodiscard]] EIGEN_ALWAYS_INLINE Group retract(const TangentVector& step) const {
    return self() * Group::ChartAtOrigin::Retract(step);
  }
  Group retract(const TangentVector& step, ChartJacobian Hthis, ChartJacobian Hstep = {}) const {
    return compose(Group::ChartAtOrigin::Retract(step, Hstep), Hthis);
  }

  /// The step that `retract` takes from this element to the other.
  [[nodiscard]] TangentVector localCoordinates(const Group& other) const {
    return Group::ChartAtOrigin::Local(between(other));
  }
  TangentVector localCoordinates(const Group& other, ChartJacobian Hthis, ChartJacobian Hother = {}) const {
    const Group relative = between(other);
    Jacobian chart;
    const TangentVector step = Group::ChartAtOrigin::Local(relative, chart);
    if (Hthis) *Hthis = -chart.lazyProduct(relative.inverse().AdjointMap());
    if (Hother) *Hother = chart;
    return step;
  }

  [[nodiscard]] Group expmap(const TangentVector& xi) const { return self() * Group::Expmap(xi); }
  [[nodiscard]] TangentVector logmap(const Group& other) const { return Group::Logmap(between(other)); }

  /// Whether no entry of the step to the other element exceeds `tolerance`.
  [[nodiscard]] bool equals(const Group& other, double tolerance = 1e-9) const {
    return (localCoordinates(other).array().abs() <= Scalar(tolerance)).all();
  }

  void print(const std::string& prefix = "") const { std::cout << prefix << self() << '\n'; }

 protected:
  [[nodiscard]] EIGEN_ALWAYS_INLINE Group inverseTimes(const Group& other) const { return self().inverted() * other; }

 private:
  [[nodiscard]] const Group& self() const { return static_cast<const Group&>(*this); }
};

/// The element a fraction `t` of the way along the geodesic from `from` to `to`.
template <class Group, int Dimension, class Scalar>
Group interpolate(const LieGroup<Group, Dimension, Scalar>& from, const Group& to, double t) {
  return from.expmap(from.logmap(to) * Scalar(t));
}

}  // namespace bonsam
