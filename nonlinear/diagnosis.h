#pragma once

#include <vector>

#include "bonsam/nonlinear/isam2_result.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// The undetermined groups, in the order of their least keys, with as many keys as an update's result lists.
std::vector<UndeterminedGroup> findUndetermined(const LiveGraph& graph);

/// The groups in full, and in words.
Diagnosis diagnose(LiveGraph& graph);

}  // namespace bonsam::nonlinear
