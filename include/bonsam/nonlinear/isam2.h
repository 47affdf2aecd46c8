#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/values.h"
#include "bonsam/nonlinear/isam2_edit.h"
#include "bonsam/nonlinear/isam2_params.h"
#include "bonsam/nonlinear/isam2_result.h"

namespace bonsam {

namespace nonlinear {
class Solver;
struct SolverAccess;
}  // namespace nonlinear

/// Incremental smoothing and mapping on a Bayes tree (Kaess et al., IJRR 2012).
///
/// An update is all-or-nothing: after any throw, from a user's factor or an allocation too, the solver is as it was.
/// The state depends only on the sequence of updates; reads never change a later result.
///
/// Const members may be called from many threads at once, but not during a non-const one. A `Values` that was read
/// stays valid and unchanged for ever, on any thread. A copy is independent, except that it shares the factor objects.
class BONSAM_EXPORT ISAM2 {
 public:
  /// @throws InvalidArgumentError naming the parameter and its range.
  explicit ISAM2(const ISAM2Params& params = {});
  ISAM2(const ISAM2& other);
  ISAM2& operator=(const ISAM2& other);
  /// The solver that was moved from refuses all use until it is assigned to.
  ISAM2(ISAM2&& other) noexcept;
  ISAM2& operator=(ISAM2&& other) noexcept;
  ~ISAM2();

  /// Adds factors, and first guesses for the variables that are new. With neither, it goes on iterating if that is due.
  /// Cost: that of the cliques from the touched and the relinearized variables up to the root.
  /// @throws UnknownKeyError, DuplicateKeyError, WrongTypeError, DimensionError, NotFiniteError, and under
  ///         `ISAM2Params::strict` UndeterminedError; each names the key or the factor.
  ISAM2Result update(const NonlinearFactorGraph& newFactors = {}, const Values& newValues = {});
  /// The general form. @throws UnknownHandleError and InvalidArgumentError as well.
  ISAM2Result update(const ISAM2Edit& edit);

  /// Marginalizes any variables: the short form of `ISAM2Edit::marginalize`.
  /// Cost: eliminating them from their own factors, and the cliques from them and their neighbours up to the root.
  /// @throws UnknownKeyError, DuplicateKeyError
  ISAM2Result marginalize(const KeyVector& keys);

  /// Relinearizes everything and iterates to the optimum; the error never ends above where it was. A throw undoes the
  /// iteration that failed and keeps those that had lowered the error.
  ISAM2Result converge(int maxIterations = 200);

  /// Forgets all variables and factors, and keeps the parameters. Earlier handles stay stale.
  void reset();

  /// Starts recording, so that the updates from here on can be taken back, at their own cost.
  /// @throws InvalidArgumentError if a trial is running.
  void beginTrial();
  /// Returns to the state at `beginTrial`, bit for bit. The trial's handles are stale from now on.
  /// @throws InvalidArgumentError if no trial is running.
  void undoTrial();
  /// Ends the trial and keeps its updates. @throws InvalidArgumentError if no trial is running.
  void commitTrial();

  /// The whole estimate. Cost: the variables that have moved since the last call.
  [[nodiscard]] Values calculateEstimate() const;

  /// One variable's estimate, equal to its entry in the whole. Cost: at most the path from the root to its clique.
  /// @throws UnknownKeyError, WrongTypeError
  template <class T>
  [[nodiscard]] T calculateEstimate(Key key) const {
    alignas(T) std::byte storage[sizeof(T)];
    constructEstimate(key, variableType<T>(), storage);
    const auto destroy = [](T* value) { value->~T(); };
    const std::unique_ptr<T, decltype(destroy)> value(std::launder(reinterpret_cast<T*>(storage)), destroy);
    return std::move(*value);
  }

  /// Covariance of one variable, all others marginalized out, at the current linearization point.
  /// Frame: the variable's tangent; for poses the body frame. The row and column of a fixed axis are zero, and those
  /// of an undetermined axis infinite. `Marginals` has joint and relative covariances, and tests of candidate factors.
  /// Cost: the cliques from its own up to the root, except those that a call since the last update has been through;
  /// for the newest pose, the root alone.
  /// @throws UnknownKeyError
  [[nodiscard]] Matrix marginalCovariance(Key key) const {
    const auto dim = static_cast<Eigen::Index>(dimensionOf(key));
    Matrix covariance(dim, dim);
    writeMarginalCovariance(key, covariance.data());
    return covariance;
  }

  /// Half of chi2, or the robust cost, at the estimate. It evaluates every factor.
  [[nodiscard]] double error() const;

  /// Which variables and directions the factors leave free, and why.
  [[nodiscard]] Diagnosis diagnose() const;

  [[nodiscard]] Values getLinearizationPoint() const;
  [[nodiscard]] const ISAM2Params& params() const;

  [[nodiscard]] std::size_t variableCount() const;
  [[nodiscard]] bool valueExists(Key key) const;
  /// The size of a variable's tangent. @throws UnknownKeyError
  [[nodiscard]] std::size_t dimensionOf(Key key) const;

  [[nodiscard]] std::size_t factorCount() const;
  [[nodiscard]] bool factorExists(FactorHandle handle) const;
  /// The object that was added. @throws UnknownHandleError
  [[nodiscard]] NonlinearFactor::shared_ptr factor(FactorHandle handle) const;
  /// All handles, oldest first.
  [[nodiscard]] std::vector<FactorHandle> factorHandles() const;
  /// The handles of one variable's factors, oldest first. @throws UnknownKeyError
  [[nodiscard]] std::vector<FactorHandle> factorHandles(Key key) const;

 private:
  friend struct nonlinear::SolverAccess;

  void constructEstimate(Key key, const VariableType& type, void* storage) const;
  void writeMarginalCovariance(Key key, double* covariance) const;
  [[nodiscard]] nonlinear::Solver& solver() const;

  std::unique_ptr<nonlinear::Solver> solver_;
};

}  // namespace bonsam
