#pragma once

#include <type_traits>
#include <utility>

#include "bonsam/factors/point.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {

/// The distance from a pose to a point or another pose, or between two points. The residual is predicted - measured.
template <class Origin, class Target = Origin>
class RangeFactor : public ResidualFactor<RangeFactor<Origin, Target>, 1, Origin, Target> {
 public:
  static constexpr bool kAllowsWorkerThreads = true;

  RangeFactor(Key originKey, Key targetKey, double measured, SharedNoiseModel model)
      : RangeFactor::ResidualFactor(std::move(model), originKey, targetKey), measured_(measured) {}

  [[nodiscard]] double measured() const { return measured_; }

  Vector1 evaluateError(const Origin& origin, const Target& target,
                        OptionalJacobian<1, kDimensionOf<Origin>> Horigin = {},
                        OptionalJacobian<1, kDimensionOf<Target>> Htarget = {}) const {
    if constexpr (std::is_same_v<Origin, TangentOf<Origin>>) {
      return Vector1(detail::distance(origin, target, Horigin, Htarget) - measured_);
    } else {
      return Vector1(origin.range(target, Horigin, Htarget) - measured_);
    }
  }

 private:
  double measured_;
};

}  // namespace bonsam
