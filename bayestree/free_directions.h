#pragma once

#include <cstddef>
#include <vector>

#include "bayestree/forest.h"

namespace bonsam::bayestree {

/// Relative to a direction's largest entry, less than this counts as no motion.
inline constexpr double kNegligibleMotion = 1e-9;

/// Variables that can move together at no cost.
struct FreeGroup {
  std::vector<VariableId> variables;
  int directions = 0;
  /// Set if nothing anchors the group; this variable is then held still.
  VariableId held = VariableId::None;
};

/// All free directions, with those that move a common variable in one group. Each direction is followed through at
/// most about `mostVariables` variables, and each group lists no more than that.
std::vector<FreeGroup> findFreeGroups(const Forest& forest, std::size_t mostVariables);

/// The clique's frontal variables that move when its free row `k` does.
std::vector<VariableId> frontalsMovedBy(const Clique& clique, int k);

}  // namespace bonsam::bayestree
