#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include "bonsam/core/errors.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/optional_jacobian.h"

namespace bonsam {

/// Specialize this to use a type as a variable:
///
///     template <>
///     struct bonsam::traits<Scale> {
///       static constexpr const char* name = "Scale";
///       static constexpr int dimension = 1;
///       static Scale Retract(const Scale& x, const Vector1& step) { return {x.factor * std::exp(step[0])}; }
///       static Vector1 Local(const Scale& x, const Scale& y) { return Vector1(std::log(y.factor / x.factor)); }
///     };
///
/// `Local(x, Retract(x, step))` must be `step`. The type must be copyable and assignable. The rest is optional:
/// - `name`, which defaults to the C++ name;
/// - `GetDimension(x)` in place of `dimension`, for a size known only at run time;
/// - `IsFinite(x)`, which defaults to whether `Local(x, x)` is finite;
/// - `Local(x, y, Hx, Hy)` with Jacobians, without which priors and between-factors take central differences;
/// - `Between(x, y, Hx, Hy)`, which `BetweenFactor` needs.
template <class T>
struct traits;

namespace detail {

template <template <class> class Expression, class T, class = void>
inline constexpr bool kCompiles = false;
template <template <class> class Expression, class T>
inline constexpr bool kCompiles<Expression, T, std::void_t<Expression<T>>> = true;

template <class T>
using DimensionConstant = decltype(traits<T>::dimension);
template <class T>
using FinitenessCheck = decltype(traits<T>::IsFinite(std::declval<const T&>()));

template <class T>
constexpr int declaredDimension() {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): it asks whether the type is complete.
  static_assert(sizeof(traits<T>) > 0, "Specialize bonsam::traits<T> to use T as a variable.");
  if constexpr (kCompiles<DimensionConstant, T>) {
    return traits<T>::dimension;
  } else {
    return Eigen::Dynamic;
  }
}

/// "Vector3", or "Vector" for Eigen::Dynamic.
constexpr std::array<char, 20> vectorName(int size) {
  std::array<char, 20> name{'V', 'e', 'c', 't', 'o', 'r'};
  std::size_t end = 6;
  for (int rest = size; rest > 0; rest /= 10) ++end;
  for (int rest = size; rest > 0; rest /= 10) name[--end] = static_cast<char>('0' + rest % 10);
  return name;
}

}  // namespace detail

/// The dimension of T's tangent space, or Eigen::Dynamic.
template <class T>
inline constexpr int kDimensionOf = detail::declaredDimension<T>();

template <class T>
using TangentOf = Eigen::Matrix<double, kDimensionOf<T>, 1>;

template <class T>
int dimensionOf([[maybe_unused]] const T& value) {
  if constexpr (kDimensionOf<T> == Eigen::Dynamic) {
    return static_cast<int>(traits<T>::GetDimension(value));
  } else {
    return kDimensionOf<T>;
  }
}

template <class T>
bool isFiniteValue(const T& value) {
  if constexpr (detail::kCompiles<detail::FinitenessCheck, T>) {
    return traits<T>::IsFinite(value);
  } else {
    return traits<T>::Local(value, value).allFinite();
  }
}

/// The traits of a type whose operations are + and -.
template <class T, int Dimension>
struct VectorSpaceTraits {
  static constexpr int dimension = Dimension;
  using TangentVector = Eigen::Matrix<double, Dimension, 1>;
  using ChartJacobian = OptionalJacobian<Dimension, Dimension>;

  static int GetDimension(const T& x) { return static_cast<int>(TangentVector(x).size()); }
  static bool IsFinite(const T& x) { return TangentVector(x).allFinite(); }
  static bool Equals(const T& x, const T& y, double tolerance = 1e-9) {
    return GetDimension(x) == GetDimension(y) && (Local(x, y).array().abs() <= tolerance).all();
  }

  static T Between(const T& x, const T& y, ChartJacobian Hx = {}, ChartJacobian Hy = {}) {
    const int size = commonSize(x, y);
    if (Hx) *Hx = -Square::Identity(size, size);
    if (Hy) *Hy = Square::Identity(size, size);
    return y - x;
  }
  static TangentVector Local(const T& x, const T& y, ChartJacobian Hx = {}, ChartJacobian Hy = {}) {
    return TangentVector(Between(x, y, Hx, Hy));
  }
  static T Retract(const T& x, const TangentVector& step) {
    if constexpr (std::is_arithmetic_v<T>) {
      return x + step[0];
    } else {
      commonSize(x, step);
      return x + step;
    }
  }

 private:
  using Square = Eigen::Matrix<double, Dimension, Dimension>;

  static int commonSize([[maybe_unused]] const T& x, [[maybe_unused]] const T& y) {
    if constexpr (Dimension == Eigen::Dynamic) {
      if (x.size() == y.size()) return static_cast<int>(x.size());
      throw DimensionError("vectors of " + std::to_string(x.size()) + " and " + std::to_string(y.size()) +
                           " entries do not fit together. Give them the same size.");
    } else {
      return Dimension;
    }
  }
};

template <>
struct traits<double> : VectorSpaceTraits<double, 1> {
  static constexpr const char* name = "double";
};

template <int Size>
struct traits<Eigen::Matrix<double, Size, 1>> : VectorSpaceTraits<Eigen::Matrix<double, Size, 1>, Size> {
  static constexpr auto kSpelling = detail::vectorName(Size);
  static constexpr const char* name = kSpelling.data();
};

/// The traits of a class with the members `dimension`, `retract`, `localCoordinates`, `equals` and `isFinite`.
template <class T>
struct ManifoldTraits {
  static constexpr int dimension = T::dimension;
  using TangentVector = typename T::TangentVector;
  using ChartJacobian = OptionalJacobian<dimension, dimension, typename TangentVector::Scalar>;

  static int GetDimension(const T& /*x*/) { return dimension; }
  static bool IsFinite(const T& x) { return x.isFinite(); }
  static bool Equals(const T& x, const T& y, double tolerance = 1e-9) { return x.equals(y, tolerance); }
  static EIGEN_ALWAYS_INLINE T Retract(const T& x, const TangentVector& step) { return x.retract(step); }
  static TangentVector Local(const T& x, const T& y) { return x.localCoordinates(y); }
  static TangentVector Local(const T& x, const T& y, ChartJacobian Hx, ChartJacobian Hy = {}) {
    return x.localCoordinates(y, Hx, Hy);
  }
};

/// The traits of a class derived from `LieGroup`.
template <class T>
struct LieGroupTraits : ManifoldTraits<T> {
  using typename ManifoldTraits<T>::TangentVector;
  using typename ManifoldTraits<T>::ChartJacobian;

  static T Identity() { return T(); }
  static T Compose(const T& x, const T& y, ChartJacobian Hx = {}, ChartJacobian Hy = {}) {
    return x.compose(y, Hx, Hy);
  }
  static T Between(const T& x, const T& y, ChartJacobian Hx = {}, ChartJacobian Hy = {}) {
    return x.between(y, Hx, Hy);
  }
  static T Inverse(const T& x, ChartJacobian H = {}) { return x.inverse(H); }
  static T Expmap(const TangentVector& xi, ChartJacobian H = {}) { return T::Expmap(xi, H); }
  static TangentVector Logmap(const T& x, ChartJacobian H = {}) { return T::Logmap(x, H); }
};

}  // namespace bonsam
