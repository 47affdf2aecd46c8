#pragma once

#include <string>

#include "bonsam/nonlinear/isam2.h"
#include "src/cli/replay_plan.h"

namespace bonsam::cli {

/// Writes the marginal covariance of the poses and landmarks in `wanted`, in the form of docs/covariances.md.
/// @throws FileError
void writeCovariances(const std::string& file, const ISAM2& solver, const Values& wanted, const ReplayPlan& plan);

}  // namespace bonsam::cli
