#pragma once

#include <Eigen/Core>
#include <unordered_map>
#include <vector>

#include "bayestree/forest.h"
#include "bayestree/front_eliminator.h"

namespace bonsam::bayestree {

/// The careful kernel, for cliques with exact constraints or free directions.
///
/// Rows come in three tiers, each infinitely heavier than the next: constraints, measurements, and the rows of
/// |delta|^2. A column takes its pivot from the first tier that has more than rounding noise left in it. Constraints
/// thus hold exactly, and free directions take the minimum-norm step, by ordinary back-substitution.
class TieredElimination {
 public:
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  explicit TieredElimination(const Forest& forest) : forest_(&forest) {}

  void eliminate(Clique& clique, FrontEliminator& eliminator);

 private:
  /// The squared norm of a subtree's solution, as rows [A | b] over its separator.
  struct NormMarginal {
    Stamp version = 0;
    Rows rows;
  };

  [[nodiscard]] std::vector<CliqueId> childrenMovedByFreeDirections(const Clique& clique) const;
  /// The rows of |delta|^2 over the clique's frontal variables and the subtrees of `children`.
  [[nodiscard]] Rows stackNormRows(const Clique& clique, Span<const CliqueId> children) const;
  void cacheNormMarginals(std::vector<CliqueId> subtrees);

  const Forest* forest_;
  std::unordered_map<CliqueId, NormMarginal> normMarginals_;  // Filled only under cliques with free directions.
};

/// Whether this root holds the oldest variable of an unanchored component still.
inline bool holdsOldestStill(const Clique& clique) {
  return clique.memberCount == 1 && !clique.subtree.anchored && clique.subtree.oldest == clique.members()[0].variable;
}

}  // namespace bonsam::bayestree
