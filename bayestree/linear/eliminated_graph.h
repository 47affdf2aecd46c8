#pragma once

#include <unordered_map>
#include <vector>

#include "bayestree/engine.h"
#include "bonsam/bayestree/gaussian_factor_graph.h"

namespace bonsam::bayestree {

/// A Gaussian factor graph, eliminated and solved once by an engine of its own, and read by key.
class EliminatedGraph {
 public:
  EliminatedGraph(const GaussianFactorGraph& graph, const Ordering& ordering, bool forcesQr, Merging merging);

  [[nodiscard]] const Forest& forest() const { return engine_.forest(); }
  /// @throws UnknownKeyError
  [[nodiscard]] VariableId idOf(Key key) const;
  [[nodiscard]] Key keyOf(VariableId id) const { return ordering_[indexOf(id)]; }
  [[nodiscard]] KeyVector keysOf(Span<const Member> members) const;

  [[nodiscard]] VectorValues solution() const;
  /// That of `count` of a clique's frontals, from the one at `first` on.
  /// @throws UndeterminedError
  [[nodiscard]] GaussianConditional conditional(const Clique& clique, int first, int count) const;
  /// One for each variable, in the order of elimination. They hold no added zeros if the cliques are maximal.
  [[nodiscard]] std::vector<GaussianConditional> conditionals() const;

 private:
  void addFactors(const GaussianFactorGraph& graph);
  [[nodiscard]] Span<const double> stepOf(VariableId id) const;

  Engine engine_;
  Ordering ordering_;  // A new engine numbers its variables from 0, so this is also the key of each.
  std::unordered_map<Key, VariableId> ids_;
};

}  // namespace bonsam::bayestree
