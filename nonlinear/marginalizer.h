#pragma once

#include <memory>
#include <vector>

#include "bonsam/factors/marginal_factor.h"
#include "nonlinear/departing_sets.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// Computes the marginal of a departing set from its factors' rows, by sparse QR in an engine of its own.
///
/// With the separator eliminated last, its conditionals are the marginal in square-root form. Rank is decided there
/// against the scale of the rows that cancelled, which is known here and nowhere later: a direction that holds only
/// rounding noise gets no row, and so cannot pass for information. Nothing is kept from one call to the next.
class Marginalizer {
 public:
  explicit Marginalizer(const LiveGraph& graph) : graph_(&graph) {}

  /// Null if the set tells nothing of its separator.
  std::shared_ptr<MarginalFactor> marginalOf(const DepartingSet& set);

 private:
  void addVariables(const DepartingSet& set);
  void addPin(VariableId id);
  void addFactor(const bayestree::Factor& factor);
  void addRows(Span<const Member> members, const bayestree::Factor& factor, int firstRow, int endRow);
  void orderDeparting(const DepartingSet& set);
  void findRuns(Span<const Member> members, int source);
  void appendConditionals(const DepartingSet& set, bool exact, std::vector<double>& rows);

  const LiveGraph* graph_;
  bayestree::Engine engine_{{/*forcesQr=*/true, bayestree::Merging::ForSpeed, /*threads=*/1}};
  Journal::Savepoint empty_ = engine_.journal().savepoint();
  bayestree::Orderer orderer_{bayestree::selectKernels()};

  // Variables have places: first the departing ones, then the separator.
  int departingCount_ = 0;
  int columns_ = 0;
  bayestree::ChunkedArray<VariableId, int> placeOf_;   // By the graph's ids.
  bayestree::ChunkedArray<VariableId, int> columnOf_;  // In the marginal, by the own engine's ids.
  Buffer<VariableId> idAt_, order_, members_;          // The own engine's ids.
  Buffer<int> groups_, setStarts_, setMembers_;
  Buffer<bayestree::Run> runs_;
};

}  // namespace bonsam::nonlinear
