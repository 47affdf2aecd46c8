#pragma once

#include <typeinfo>
#include <utility>

#include "bonsam/factors/detail/local_coordinates.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A measurement of the second variable in the frame of the first: odometry or a loop closure. The residual is
/// Local(measured, x1^-1 x2); for vectors, x2 - x1 - measured.
template <class T>
class BetweenFactor : public ResidualFactor<BetweenFactor<T>, kDimensionOf<T>, T, T> {
  using Jacobian = detail::ChartJacobianOf<T>;
  template <class U>
  using FusedError = decltype(&U::betweenError);

 public:
  static constexpr bool kAllowsWorkerThreads = true;

  BetweenFactor(Key key1, Key key2, const T& measured, SharedNoiseModel model)
      : BetweenFactor::ResidualFactor(std::move(model), key1, key2), measured_(measured) {
    this->requireNoiseDimension(dimensionOf(measured), typeid(BetweenFactor));
  }

  [[nodiscard]] const T& measured() const { return measured_; }

  EIGEN_ALWAYS_INLINE TangentOf<T> evaluateError(const T& x1, const T& x2, Jacobian H1 = {}, Jacobian H2 = {}) const {
    if constexpr (detail::kCompiles<FusedError, T>) {
      return measured_.betweenError(x1, x2, H1, H2);
    } else {
      const T relative = traits<T>::Between(x1, x2, H1, H2);
      if (!H1 && !H2) return detail::localCoordinates<T>(measured_, relative, {}, {});
      detail::ChartMatrixOf<T> chart;
      TangentOf<T> residual = detail::localCoordinates<T>(measured_, relative, {}, chart);
      if (H1) *H1 = chart.lazyProduct(*H1).eval();
      if (H2) *H2 = chart.lazyProduct(*H2).eval();
      return residual;
    }
  }

 private:
  T measured_;
};

}  // namespace bonsam
