#pragma once

#include <optional>
#include <string>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/factors/nonlinear_factor.h"
#include "bonsam/factors/values.h"

namespace bonsam {

struct JacobianCheckParams {
  /// Of the central differences, in the units of the variables' tangents.
  double step = 1e-5;
  /// The largest difference allowed, relative to the largest derivative in its row.
  double tolerance = 1e-6;
};

struct JacobianCheck {
  /// The largest difference found, in the units of `JacobianCheckParams::tolerance`.
  double largestError = 0;
  /// The variable whose block is the most wrong, if any is.
  std::optional<Key> wrongKey;
  /// Names the factor, that block and its worst entry, with both numbers. Empty if all is well.
  std::string message;

  explicit operator bool() const { return !wrongKey; }
};

/// Compares a factor's linearization at `values` with central differences of its whitened residual. For a factor
/// without a residual, such as one that gives a Hessian, it compares the gradient with differences of the error.
/// @throws UnknownKeyError, WrongTypeError; InvalidArgumentError if the factor is inactive at or next to `values`.
BONSAM_EXPORT JacobianCheck checkJacobians(const NonlinearFactor& factor, const Values& values,
                                           const JacobianCheckParams& params = {});

}  // namespace bonsam
