#pragma once

#include <memory>

#include "bonsam/nonlinear/isam2.h"
#include "nonlinear/solver.h"

namespace bonsam::nonlinear {

/// The library's own way behind an `ISAM2`.
struct SolverAccess {
  static Solver& solverOf(const ISAM2& isam) { return isam.solver(); }
  static void install(ISAM2& isam, std::unique_ptr<Solver> solver) { isam.solver_ = std::move(solver); }
};

}  // namespace bonsam::nonlinear
