#pragma once

#include <string>
#include <vector>

#include "bonsam/nonlinear/isam2_result.h"

namespace bonsam {

/// What one iteration of a batch optimizer did. Errors are half of chi2, or the robust cost.
struct IterationSummary {
  int iteration = 0;  ///< Counted from 1.
  double errorBefore = 0;
  double error = 0;
  int trials = 0;      ///< Steps whose error was evaluated.
  bool moved = false;  ///< One of them was taken.
  double seconds = 0;
};

enum class StopReason {
  ErrorTolerance,     ///< The error is at most `errorTol`.
  AbsoluteTolerance,  ///< No more than `absoluteErrorTol` was left to gain.
  RelativeTolerance,  ///< No more than `relativeErrorTol` times the error was left to gain.
  NoDescent,          ///< The linear model promises more, but no step lowers the error.
  LambdaUpperBound,   ///< Levenberg-Marquardt found no step within its greatest damping.
  MaxIterations,
  Callback,
};

/// How a call of `optimize` ended.
struct OptimizationSummary {
  StopReason reason = StopReason::MaxIterations;
  std::vector<IterationSummary> iterations;  ///< Of this call.
  double initialError = 0;
  double finalError = 0;
  /// What the factors leave free, at the last linearization.
  std::vector<UndeterminedGroup> undetermined;
  /// The reason in words, then a line for each undetermined group.
  std::string message;

  [[nodiscard]] bool converged() const {
    return reason == StopReason::ErrorTolerance || reason == StopReason::AbsoluteTolerance ||
           reason == StopReason::RelativeTolerance;
  }
};

}  // namespace bonsam
