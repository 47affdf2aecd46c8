#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/core/matrix.h"

namespace bonsam {

class ISAM2;
class NonlinearFactor;
class NonlinearFactorGraph;
class Values;

namespace nonlinear {
class LiveGraph;
}

/// The joint covariance or information of some variables, in blocks by key.
class BONSAM_EXPORT JointMarginal {
 public:
  /// In the order that they were asked for, which is that of the blocks.
  [[nodiscard]] const KeyVector& keys() const { return keys_; }

  [[nodiscard]] Matrix fullMatrix() const { return view(); }
  /// The rows of one variable and the columns of another. @throws UnknownKeyError
  [[nodiscard]] Matrix at(Key rows, Key columns) const {
    const std::size_t i = indexOf(rows);
    const std::size_t j = indexOf(columns);
    return view().block(starts_[i], starts_[j], starts_[i + 1] - starts_[i], starts_[j + 1] - starts_[j]);
  }
  [[nodiscard]] Matrix operator()(Key rows, Key columns) const { return at(rows, columns); }

 private:
  friend class Marginals;

  [[nodiscard]] std::size_t indexOf(Key key) const;
  [[nodiscard]] Eigen::Map<const Matrix> view() const { return {entries_.data(), starts_.back(), starts_.back()}; }

  KeyVector keys_;
  std::vector<int> starts_{0};
  std::vector<double> entries_;
};

/// The marginal covariance of every variable, at one moment.
class BONSAM_EXPORT MarginalCovariances {
 public:
  /// Ascending.
  [[nodiscard]] const KeyVector& keys() const { return keys_; }

  /// @throws UnknownKeyError
  [[nodiscard]] Matrix at(Key key) const {
    const Block& block = blockOf(key);
    return Eigen::Map<const Matrix>(&entries_[block.offset], block.dim, block.dim);
  }

 private:
  friend class Marginals;
  struct Block {
    std::size_t offset;
    int dim;
  };

  [[nodiscard]] const Block& blockOf(Key key) const;

  KeyVector keys_;
  std::vector<Block> blocks_;
  std::vector<double> entries_;
};

/// How a measurement compares with what the estimate predicts for it.
struct Innovation {
  /// Of the residual, under the measurement's noise and the estimate's uncertainty together. It is what adding the
  /// factor would add to chi2, to first order; for a true measurement it is chi-square distributed.
  double squaredMahalanobisDistance = 0;
  /// The residual's size, less the undetermined directions that can absorb it.
  int degreesOfFreedom = 0;
  /// The entropy that adding the factor would remove, in nats. Infinite if it determines a free direction, or holds
  /// an uncertain one exactly.
  double informationGain = 0;
};

/// The uncertainty of a solution: of a live solver's, or of a graph's at given values.
///
/// Frame: each variable's tangent at the linearization point; for poses the body frame. In a covariance, the row and
/// column of an undetermined axis are infinite, and those of a fixed axis zero. Information is zero along undetermined
/// directions, and infinite on the diagonal for a fixed axis.
///
/// Const members may be called from many threads at once, but not during an update of the solver. They throw
/// UnknownKeyError for a key that names no variable. Copies share their factorization.
class BONSAM_EXPORT Marginals {
 public:
  /// Linearizes `graph` at `solution` and factorizes it.
  /// @throws UnknownKeyError, WrongTypeError, DimensionError, NotFiniteError; each names the key or the factor.
  Marginals(const NonlinearFactorGraph& graph, const Values& solution);

  /// A view that costs nothing to make, and answers for the solver as it is at each call. The solver must outlive it.
  explicit Marginals(const ISAM2& solver) : solver_(&solver) {}
  explicit Marginals(const ISAM2&& solver) = delete;

  /// Cost: the cliques from its own up to the root, except those that a call since the last update has been through.
  [[nodiscard]] Matrix marginalCovariance(Key key) const {
    return square(dimensionOf(key), [&](double* entries) { writeCovariance(key, entries); });
  }
  [[nodiscard]] Matrix marginalInformation(Key key) const { return jointMarginalInformation({key}).fullMatrix(); }

  /// Cost: about twice that of factorizing the graph; until the next update, later calls only copy.
  [[nodiscard]] MarginalCovariances allMarginalCovariances() const;

  /// Cost: the cliques from the variables' own up to the root, times their total dimension.
  /// @throws DuplicateKeyError
  [[nodiscard]] JointMarginal jointMarginalCovariance(const KeyVector& keys) const;
  [[nodiscard]] JointMarginal jointMarginalInformation(const KeyVector& keys) const;

  /// The covariance of `origin.between(other)` in its own tangent, as a BetweenFactor's noise is given. It is as
  /// accurate under a weak anchor as under a firm one, and finite within a component that has none.
  /// @throws WrongTypeError unless both are Pose2 or both are Pose3; `predictedCovariance` serves other types.
  [[nodiscard]] Matrix relativeCovariance(Key origin, Key other) const {
    return square(dimensionOf(other), [&](double* entries) { writeRelativeCovariance(origin, other, entries); });
  }

  /// The covariance that the variables' uncertainty gives a factor's whitened residual. With unit noise, it is that of
  /// whatever function the factor computes. The factor need not be in the graph, and a robust loss on it is ignored.
  /// @throws WrongTypeError, DimensionError, NotFiniteError
  [[nodiscard]] Matrix predictedCovariance(const NonlinearFactor& factor) const { return predict(factor).fullMatrix(); }

  /// Tests a factor against the estimate without adding it. A robust loss on it is ignored.
  /// @throws WrongTypeError, DimensionError, NotFiniteError
  [[nodiscard]] Innovation innovation(const NonlinearFactor& candidate) const;

 private:
  template <class Write>
  static Matrix square(Eigen::Index size, const Write& write) {
    Matrix matrix(size, size);
    write(matrix.data());
    return matrix;
  }

  [[nodiscard]] const nonlinear::LiveGraph& graph() const;
  [[nodiscard]] int dimensionOf(Key key) const;
  void writeCovariance(Key key, double* covariance) const;
  void writeRelativeCovariance(Key origin, Key other, double* covariance) const;
  [[nodiscard]] JointMarginal layOut(const KeyVector& keys) const;
  [[nodiscard]] JointMarginal predict(const NonlinearFactor& factor) const;

  const ISAM2* solver_ = nullptr;
  std::shared_ptr<const nonlinear::LiveGraph> batch_;
};

}  // namespace bonsam
