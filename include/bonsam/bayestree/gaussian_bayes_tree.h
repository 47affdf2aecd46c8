#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "bonsam/bayestree/gaussian_conditional.h"
#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/export.h"

namespace bonsam {

/// The cliques of an eliminated graph: a tree for each of its connected components.
///
/// It never changes, so any number of threads may read it, and a copy costs O(1).
class BONSAM_EXPORT GaussianBayesTree {
 public:
  /// Cliques name each other by their index in `cliques()`.
  struct Clique {
    KeyVector frontals;   ///< In the order of elimination.
    KeyVector separator;  ///< The variables that it shares with its parent.
    std::optional<std::size_t> parent;
    std::vector<std::size_t> children;
  };

  // Moving copies, so that no tree is ever left without its state.
  GaussianBayesTree(const GaussianBayesTree&) = default;
  GaussianBayesTree& operator=(const GaussianBayesTree&) = default;

  /// The roots first, and parents before their children.
  [[nodiscard]] const std::vector<Clique>& cliques() const;
  [[nodiscard]] std::size_t size() const { return cliques().size(); }
  /// The index of the clique where `key` is frontal.
  /// @throws UnknownKeyError
  [[nodiscard]] std::size_t cliqueOf(Key key) const;

  /// The density of a clique's frontals given its separator.
  /// @throws UndeterminedError if there is none, or InvalidArgumentError if there is no such clique.
  [[nodiscard]] GaussianConditional conditional(std::size_t clique) const;

  /// The values of least error; if several have it, those of least norm.
  [[nodiscard]] VectorValues optimize() const;
  /// The variables that can move at no cost, ascending.
  [[nodiscard]] KeyVector undeterminedKeys() const;

  /// The covariance of one variable, all others marginalized out. The row and column of a free axis are infinite.
  /// It costs the path from the variable's clique to the root.
  /// @throws UnknownKeyError
  [[nodiscard]] Matrix marginalCovariance(Key key) const {
    const int dim = dimOf(key);
    Matrix covariance(dim, dim);
    writeCovariance(key, covariance.data());
    return covariance;
  }

 private:
  friend class GaussianFactorGraph;
  struct State;

  explicit GaussianBayesTree(std::unique_ptr<const bayestree::EliminatedGraph> eliminated);
  [[nodiscard]] int dimOf(Key key) const;
  void writeCovariance(Key key, double* covariance) const;

  std::shared_ptr<const State> state_;
};

}  // namespace bonsam
