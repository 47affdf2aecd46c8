#pragma once

#include <memory>
#include <utility>

#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"
#include "bonsam/nonlinear/isam2.h"
#include "nonlinear/solver.h"

namespace bonsam::nonlinear {

/// The library's own way behind an `ISAM2` and a fixed-lag smoother.
struct SolverAccess {
  static Solver& solverOf(const ISAM2& isam) { return isam.solver(); }
  static void install(ISAM2& isam, std::unique_ptr<Solver> solver) { isam.solver_ = std::move(solver); }

  static const detail::TimeWindow& windowOf(const IncrementalFixedLagSmoother& smoother) { return smoother.window_; }
  static const KeyVector& waitingIn(const IncrementalFixedLagSmoother& smoother) { return smoother.waiting_; }
  static IncrementalFixedLagSmoother smootherOf(detail::TimeWindow window, ISAM2 isam, KeyVector waiting) {
    return {std::move(window), std::move(isam), std::move(waiting)};
  }
};

}  // namespace bonsam::nonlinear
