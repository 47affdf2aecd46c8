#pragma once

#include <vector>

#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// Variables that are marginalized together, and leave one factor behind. Each list is oldest first, so that the
/// result depends neither on slots nor on the shape of the tree.
struct DepartingSet {
  std::vector<VariableId> variables;
  std::vector<VariableId> separator;  ///< The neighbours that stay.
  std::vector<FactorId> factors;      ///< All that are consumed; pins are not listed.
};

/// Splits `departing` into the sets that factors connect, since a factor over unrelated separators would be needlessly
/// dense. Sets with one separator are joined, and take in the marginal factors that are already there, so that these
/// do not pile up on variables that stay for ever.
std::vector<DepartingSet> findDepartingSets(LiveGraph& graph, Span<const VariableId> departing);

/// One set that consumes every factor.
DepartingSet wholeGraphAsSet(LiveGraph& graph, Span<const VariableId> departing);

}  // namespace bonsam::nonlinear
