#pragma once

#include <string>

#include "bonsam/nonlinear/isam2.h"
#include "src/cli/replay_plan.h"

namespace bonsam::cli {

/// Writes the marginal covariance of each of the solver's poses and landmarks, in the form of docs/covariances.md.
/// @throws FileError
void writeCovariances(const std::string& file, const ISAM2& solver, const ReplayPlan& plan);

}  // namespace bonsam::cli
