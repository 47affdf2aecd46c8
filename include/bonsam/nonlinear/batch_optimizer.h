#pragma once

#include <memory>

#include "bonsam/core/export.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/values.h"
#include "bonsam/nonlinear/batch_params.h"
#include "bonsam/nonlinear/batch_summary.h"

namespace bonsam {

namespace nonlinear {
class BatchMethod;
}

/// Minimizes the error of a whole graph, from a first guess. See docs/batch.md.
///
/// The constructor orders the variables, once, and makes the first factorization. No iteration raises the true error,
/// except to meet exact constraints. Directions that the factors leave free are treated as `ISAM2` treats them, and
/// listed in the summary. A throw from an iteration undoes that iteration and keeps the earlier ones.
///
/// Constructors share the graph's factors, which must not change afterwards, and skip its null entries. They throw
/// InvalidArgumentError for a parameter, and UnknownKeyError, DuplicateKeyError, WrongTypeError, DimensionError or
/// NotFiniteError for the graph, naming the key or the factor. An optimizer is for one thread at a time.
class BONSAM_EXPORT NonlinearOptimizer {
 public:
  NonlinearOptimizer(const NonlinearOptimizer&) = delete;
  NonlinearOptimizer& operator=(const NonlinearOptimizer&) = delete;
  virtual ~NonlinearOptimizer();

  /// Iterates until one of the `StopReason`s holds, and returns `values()`. Another call goes on from there.
  const Values& optimize() &;
  Values optimize() && { return optimize(); }

  /// One iteration, whatever the tolerances say: it linearizes once, and takes at most one step.
  /// @throws NotFiniteError, DimensionError, and whatever a factor throws.
  IterationSummary iterate();

  /// Of the last call of `optimize` that returned. @throws InvalidArgumentError if there was none.
  [[nodiscard]] const OptimizationSummary& summary() const;

  /// The estimate. It is a cache that the first call after an iteration refreshes; copies of it never change.
  [[nodiscard]] const Values& values() const;
  /// Half of chi2, or the robust cost, at `values()`.
  [[nodiscard]] double error() const;
  /// All so far.
  [[nodiscard]] int iterations() const;

 protected:
  explicit NonlinearOptimizer(std::unique_ptr<nonlinear::BatchMethod> method);
  [[nodiscard]] const nonlinear::BatchMethod& method() const { return *method_; }

 private:
  std::unique_ptr<nonlinear::BatchMethod> method_;
};

/// Takes the Gauss-Newton step, halved for as long as it would raise the error.
class BONSAM_EXPORT GaussNewtonOptimizer : public NonlinearOptimizer {
 public:
  GaussNewtonOptimizer(const NonlinearFactorGraph& graph, const Values& initial, const GaussNewtonParams& params = {});
};

/// Damps the Gauss-Newton step until it gains enough. Each trial costs a factorization.
class BONSAM_EXPORT LevenbergMarquardtOptimizer : public NonlinearOptimizer {
 public:
  LevenbergMarquardtOptimizer(const NonlinearFactorGraph& graph, const Values& initial,
                              const LevenbergMarquardtParams& params = {});

  /// The damping that the next iteration starts with.
  [[nodiscard]] double lambda() const;
};

/// Takes Powell's dogleg step within a trust region. All trials of an iteration share one factorization.
class BONSAM_EXPORT DoglegOptimizer : public NonlinearOptimizer {
 public:
  DoglegOptimizer(const NonlinearFactorGraph& graph, const Values& initial, const DoglegParams& params = {});

  /// The trust region's radius.
  [[nodiscard]] double getDelta() const;
};

}  // namespace bonsam
