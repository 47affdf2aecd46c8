#pragma once

#include "bayestree/storage/block_arena.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// Evaluates factors at the present steps, without linearizing them. Each variable is retracted once, when first
/// needed, and kept until `forget`.
class Probe {
 public:
  explicit Probe(const LiveGraph& graph) : graph_(&graph) {}
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { forget(); }

  /// Call when steps or linearization points have changed.
  void forget() noexcept;

  /// Valid until the next call.
  FactorArguments argumentsOf(const bayestree::Factor& factor);
  /// The linear model's residual, A delta - b. Valid until the next call.
  Span<const double> modelResidualOf(const bayestree::Factor& factor);
  /// The squared distance of the true residual from the model's; infinite if their rows differ in number.
  double squaredModelError(const Term& term);

 private:
  struct Estimate {
    VariableId id;
    void* block;
    void* value;
    void (*destroy)(void*) noexcept;
  };

  const void* estimateOf(VariableId id);

  const LiveGraph* graph_;
  bayestree::BlockArena arena_;
  Buffer<Estimate> estimates_;
  bayestree::ChunkedArray<VariableId, std::uint32_t> indexOf_;  // Into `estimates_`; valid if it points back.
  Buffer<const void*> arguments_;
  Buffer<double> model_, actual_;
};

}  // namespace bonsam::nonlinear
