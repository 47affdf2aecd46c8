#pragma once

#include <cstdint>

#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// Collects the factors that are due, and linearizes them together: in their batches, on worker threads where they
/// allow it, or one by one.
class Linearizer {
 public:
  enum class FixedColumns { Zeroed, Kept };

  explicit Linearizer(LiveGraph& graph) : graph_(&graph) {}

  /// Linearizes `factors`, each of which must be new or just collected. Pins and removed factors are passed over.
  /// Returns how many it did. Factors with serial numbers up to `lastKnownSerial` are named by handle in errors.
  /// @throws NotFiniteError, DimensionError, and whatever a factor throws.
  std::size_t linearize(Span<const FactorId> factors, std::uint32_t lastKnownSerial,
                        FixedColumns fixedColumns = FixedColumns::Zeroed);

 private:
  void prepare(Span<const FactorId> factors);
  void run();
  void runBatches();
  /// Returns whether it changed the rows.
  bool takeJacobiansAtFrozenPoints(std::size_t index);
  void zeroFixedColumns(std::size_t index);
  void check(std::size_t index, std::uint32_t lastKnownSerial) const;

  LiveGraph* graph_;
  Buffer<TermId> terms_;
  Buffer<LinearizationTask> tasks_, batch_;
  Buffer<const void*> arguments_, frozenArguments_;
  Buffer<std::size_t> batched_;
  Buffer<double> frozenRows_;
};

}  // namespace bonsam::nonlinear
