#pragma once

#include "bonsam/core/export.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/values.h"

namespace bonsam {

/// A first guess for a planar or spatial pose graph that needs none itself, by chordal relaxation: the rotations are
/// found as if they were any matrices and then made rotations, and the positions follow by linear least squares.
///
/// It reads `BetweenFactor`, `ChordalBetweenFactor` and `PriorFactor` on Pose2 and Pose3, and sightings of points by
/// `LandmarkPositionFactor` and `BearingRangeFactor`. It passes over all other factors, and trusts every one it reads:
/// leave out loop closures that may be false.
///
/// Each connected component is placed by one pose: the one with its first prior; failing that, its least key stays
/// where `given` has it, or at the origin.
///
/// Returns `given`, with the variables of those factors added or overwritten.
/// Cost: that of three to ten Gauss-Newton iterations.
/// @throws NotFiniteError for a measurement or a placing pose; WrongTypeError if a key is used with two types.
[[nodiscard]] BONSAM_EXPORT Values initializePoses(const NonlinearFactorGraph& graph, const Values& given = {});

}  // namespace bonsam
