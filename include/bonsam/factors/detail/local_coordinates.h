#pragma once

#include <Eigen/Core>
#include <utility>

#include "bonsam/factors/optional_jacobian.h"
#include "bonsam/factors/traits.h"

namespace bonsam::detail {

template <class T>
using ChartJacobianOf = OptionalJacobian<kDimensionOf<T>, kDimensionOf<T>>;
/// The matrix that a `ChartJacobianOf<T>` can refer to.
template <class T>
using ChartMatrixOf = typename ChartJacobianOf<T>::Jacobian;

template <class T>
using LocalWithJacobians =
    decltype(traits<T>::Local(std::declval<const T&>(), std::declval<const T&>(), std::declval<ChartJacobianOf<T>>(),
                              std::declval<ChartJacobianOf<T>>()));

/// Central differences of a function from T to its tangent.
template <class T, class Function>
ChartMatrixOf<T> differentiate(const T& x, Function function) {
  constexpr double kStep = 1e-5;
  const int size = dimensionOf(x);
  ChartMatrixOf<T> result = ChartMatrixOf<T>::Zero(size, size);
  for (int axis = 0; axis < size; ++axis) {
    const TangentOf<T> step = TangentOf<T>::Unit(size, axis) * kStep;
    const T ahead = traits<T>::Retract(x, step);
    const T behind = traits<T>::Retract(x, TangentOf<T>(-step));
    // A `Retract` that clamps, or rounding in a large value, may have moved less than it was asked to.
    const double moved = traits<T>::Local(x, ahead)[axis] - traits<T>::Local(x, behind)[axis];
    if (moved != 0) result.col(axis) = (function(ahead) - function(behind)) / moved;
  }
  return result;
}

/// `traits<T>::Local` with Jacobians: the type's own, or else central differences.
template <class T>
TangentOf<T> localCoordinates(const T& x, const T& y, ChartJacobianOf<T> Hx, ChartJacobianOf<T> Hy) {
  if constexpr (kCompiles<LocalWithJacobians, T>) {
    return traits<T>::Local(x, y, Hx, Hy);
  } else {
    if (Hx) *Hx = differentiate(x, [&](const T& moved) -> TangentOf<T> { return traits<T>::Local(moved, y); });
    if (Hy) *Hy = differentiate(y, [&](const T& moved) -> TangentOf<T> { return traits<T>::Local(x, moved); });
    return traits<T>::Local(x, y);
  }
}

/// The residual of a direct measurement of x, -Local(x, measured).
template <class T>
TangentOf<T> deviation(const T& x, const T& measured, ChartJacobianOf<T> H) {
  const TangentOf<T> step = localCoordinates<T>(x, measured, H, {});
  if (H) *H = -*H;
  return -step;
}

}  // namespace bonsam::detail
