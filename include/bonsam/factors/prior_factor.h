#pragma once

#include <typeinfo>
#include <utility>

#include "bonsam/factors/detail/local_coordinates.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// A direct measurement of one variable. The residual is -Local(x, prior), so a pose's noise is in its own frame.
template <class T>
class PriorFactor : public ResidualFactor<PriorFactor<T>, kDimensionOf<T>, T> {
 public:
  static constexpr bool kAllowsWorkerThreads = true;

  PriorFactor(Key key, const T& prior, SharedNoiseModel model)
      : PriorFactor::ResidualFactor(std::move(model), key), prior_(prior) {
    this->requireNoiseDimension(dimensionOf(prior), typeid(PriorFactor));
  }

  [[nodiscard]] const T& prior() const { return prior_; }

  TangentOf<T> evaluateError(const T& x, detail::ChartJacobianOf<T> H = {}) const {
    return detail::deviation<T>(x, prior_, H);
  }

 private:
  T prior_;
};

}  // namespace bonsam
