#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "bonsam/bayestree/gaussian_bayes_net.h"
#include "bonsam/bayestree/gaussian_bayes_tree.h"
#include "bonsam/bayestree/gaussian_factor.h"
#include "bonsam/bayestree/ordering.h"
#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/export.h"

namespace bonsam {

struct EliminationOptions {
  /// Uses QR throughout. Otherwise it is used only where Cholesky would lose digits.
  bool forceQr = false;
  /// Also merges a Bayes tree's cliques where that adds zeros but saves time. Otherwise they are the maximal cliques.
  bool mergeForSpeed = false;
};

/// A sparse linear least-squares problem: the sum of its factors' errors.
///
/// Where a method takes an ordering, that must list each of the graph's keys once, or be empty to have one chosen.
/// If not, it throws UnknownKeyError, DuplicateKeyError or, for a key that is left out, InvalidArgumentError.
class BONSAM_EXPORT GaussianFactorGraph {
 public:
  /// @throws DimensionError if an earlier factor gives one of its variables another dimension; nothing is added then.
  void add(GaussianFactor factor);
  /// Adds the JacobianFactor with these arguments.
  template <class... Rest>
  void add(Key key, const Matrix& A, const Rest&... rest) {
    add(JacobianFactor(key, A, rest...));
  }

  [[nodiscard]] std::size_t size() const { return factors_.size(); }
  /// @throws InvalidArgumentError if there is no such factor.
  [[nodiscard]] const GaussianFactor& at(std::size_t index) const;
  [[nodiscard]] auto begin() const { return factors_.begin(); }
  [[nodiscard]] auto end() const { return factors_.end(); }
  /// Ascending.
  [[nodiscard]] KeyVector keys() const;
  [[nodiscard]] const std::map<Key, int>& dims() const { return dims_; }

  /// Half of chi2.
  /// @throws UnknownKeyError or DimensionError if `x` does not fit.
  [[nodiscard]] double error(const VectorValues& x) const;

  /// The dense whitened (A, b). Columns follow `ordering`, or else ascend by key.
  [[nodiscard]] std::pair<Matrix, Vector> jacobian(const Ordering& ordering = {}) const {
    const auto [rows, columns] = denseSize();
    Matrix both = Matrix::Zero(rows, columns + 1);
    writeDense(ordering, both.data());
    return {both.leftCols(columns), both.col(columns)};
  }
  /// The dense (A'A, A'b), in the same order.
  [[nodiscard]] std::pair<Matrix, Vector> hessian(const Ordering& ordering = {}) const {
    const auto [A, b] = jacobian(ordering);
    return {A.transpose() * A, A.transpose() * b};
  }

  /// The values of least error; if several have it, those of least norm. A Bayes tree tells whether that was so.
  /// @throws NotFiniteError if the solution overflows, as do the eliminations.
  [[nodiscard]] VectorValues optimize(const Ordering& ordering = {}, const EliminationOptions& options = {}) const;
  /// @throws UndeterminedError if a variable is free to move, since it then has no density.
  [[nodiscard]] GaussianBayesNet eliminateSequential(const Ordering& ordering = {},
                                                     const EliminationOptions& options = {}) const;
  [[nodiscard]] GaussianBayesTree eliminateMultifrontal(const Ordering& ordering = {},
                                                        const EliminationOptions& options = {}) const;

 private:
  [[nodiscard]] std::pair<std::ptrdiff_t, std::ptrdiff_t> denseSize() const;
  void writeDense(const Ordering& ordering, double* byColumns) const;

  std::vector<GaussianFactor> factors_;
  std::map<Key, int> dims_;
};

}  // namespace bonsam
