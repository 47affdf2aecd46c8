#pragma once

#include <vector>

#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/export.h"

namespace bonsam {

namespace bayestree {
class EliminatedGraph;
}

/// The density of some frontal variables x given their parents y: R x + S y = d + noise.
///
/// R is upper triangular with a positive diagonal. The noise has the standard deviations `sigmas()`.
class BONSAM_EXPORT GaussianConditional {
 public:
  [[nodiscard]] KeyVector frontals() const { return {keys_.begin(), keys_.begin() + frontalCount_}; }
  [[nodiscard]] KeyVector parents() const { return {keys_.begin() + frontalCount_, keys_.end()}; }

  [[nodiscard]] Matrix R() const { return columns(0, rows()); }
  /// Its column blocks are in the order of `parents()`.
  [[nodiscard]] Matrix S() const { return columns(rows(), width() - 1 - rows()); }
  [[nodiscard]] Vector d() const { return columns(width() - 1, 1); }
  /// For each row 1, or 0 if it is an exact constraint.
  [[nodiscard]] Vector sigmas() const { return Eigen::Map<const Vector>(sigmas_.data(), rows()); }

  /// Adds to `values` the most likely frontals, given the parents in it.
  /// @throws UnknownKeyError or DimensionError for a parent, DuplicateKeyError for a frontal.
  void solveInPlace(VectorValues& values) const;

 private:
  friend class bayestree::EliminatedGraph;
  GaussianConditional() = default;

  [[nodiscard]] int rows() const { return static_cast<int>(sigmas_.size()); }
  [[nodiscard]] int width() const { return static_cast<int>(entries_.size() / sigmas_.size()); }
  [[nodiscard]] Matrix columns(int first, int count) const {
    return Eigen::Map<const Matrix>(entries_.data(), width(), rows()).middleRows(first, count).transpose();
  }

  KeyVector keys_;
  std::vector<int> dims_;
  int frontalCount_ = 0;
  std::vector<double> entries_;  // The rows [R S d].
  std::vector<double> sigmas_;
};

}  // namespace bonsam
