#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <utility>

#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"

namespace bonsam::detail {

/// `of<Scalar, First>(x)` is `x.retract(step)` at a step of zero, in dual numbers whose axes from `First` on are the
/// step's.
struct DualSeed {
  template <class Scalar, int First, class T>
  static auto of(const T& x) {
    const auto step = zeroStep<Scalar, First>(std::make_integer_sequence<int, kDimensionOf<T>>());
    if constexpr (std::is_arithmetic_v<T>) {
      return x + step[0];
    } else if constexpr (std::is_base_of_v<Eigen::MatrixBase<T>, T>) {
      return (x + step).eval();
    } else {
      return x.template cast<Scalar>().retract(step);
    }
  }

  // Retracting a pose in dual numbers would cost as much as most residuals, so these write out the first order.
  template <class Scalar, int First>
  static Rot2T<Scalar> of(const Rot2& r) {
    return {affine<Scalar, First>(r.c(), -r.s()), affine<Scalar, First>(r.s(), r.c())};
  }
  template <class Scalar, int First>
  static Pose2T<Scalar> of(const Pose2& pose) {
    const Rot2& r = pose.rotation();
    return {of<Scalar, First + 2>(r),
            {affine<Scalar, First>(pose.x(), r.c(), -r.s()), affine<Scalar, First>(pose.y(), r.s(), r.c())}};
  }
  template <class Scalar, int First>
  static Rot3T<Scalar> of(const Rot3& r) {
    const double w = r.w_ / 2;
    const auto [x, y, z] = r.v_ * 0.5;
    return {affine<Scalar, First>(r.w_, -x, -y, -z),
            Triple<Scalar>{affine<Scalar, First>(r.v_.x, w, -z, y), affine<Scalar, First>(r.v_.y, z, w, -x),
                           affine<Scalar, First>(r.v_.z, -y, x, w)}};
  }
  template <class Scalar, int First>
  static Pose3T<Scalar> of(const Pose3& pose) {
    const TripleMatrix<double> r = pose.rotation().rows();
    const auto along = [](double value, const Triple<double>& row) {
      return affine<Scalar, First + 3>(value, row.x, row.y, row.z);
    };
    return {of<Scalar, First>(pose.rotation()), {along(pose.x(), r.x), along(pose.y(), r.y), along(pose.z(), r.z)}};
  }

 private:
  template <class Scalar, int First, int... Axis>
  static Eigen::Matrix<Scalar, sizeof...(Axis), 1> zeroStep(std::integer_sequence<int, Axis...> /*axes*/) {
    Eigen::Matrix<Scalar, sizeof...(Axis), 1> step;
    ((step[Axis] = affine<Scalar, First + Axis>(0, 1.0)), ...);
    return step;
  }
  template <class Scalar, int First, class... Slopes>
  static Scalar affine(double value, Slopes... slopes) {
    return Scalar::template withDerivatives<First>(value, slopes...);
  }
};

}  // namespace bonsam::detail
