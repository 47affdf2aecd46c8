#pragma once

#include "bayestree/back_substitution.h"
#include "nonlinear/live_graph.h"
#include "nonlinear/probe.h"
#include "nonlinear/relinearization_rule.h"

namespace bonsam::nonlinear {

/// Keeps the weights of robust factors those of the estimate.
///
/// The linearization point will not do for that: its variables were last moved at different times, so that a true
/// measurement can be many sigmas off there while the Jacobians are still good.
class Reweighting {
 public:
  Reweighting(LiveGraph& graph, Probe& probe) : graph_(&graph), probe_(&probe) {}

  /// Sets the weights of factors that are about to be linearized.
  void weigh(Span<const FactorId> factors);
  /// Queues a variable of each factor whose weight a pass of back-substitution has made stale. Returns whether any was.
  bool enqueueStale(Span<const bayestree::SolvedVariable> solved, RelinearizationRule& rule);

 private:
  /// Calls `visit(term, weight at the estimate)` for each of the factors that is reweighted.
  template <class Visit>
  void forEachWeight(Span<const FactorId> factors, const Visit& visit);

  LiveGraph* graph_;
  Probe* probe_;
  Buffer<VariableId> moved_;
  Buffer<FactorId> factors_;
};

}  // namespace bonsam::nonlinear
