#pragma once

#include <optional>

#include "bonsam/nonlinear/batch_params.h"
#include "bonsam/nonlinear/batch_summary.h"
#include "nonlinear/batch_problem.h"

namespace bonsam::nonlinear {

/// All that is behind a `NonlinearOptimizer`: the loop and when it stops. A subclass chooses the steps.
class BatchMethod {
 public:
  BatchMethod(const BatchMethod&) = delete;
  BatchMethod& operator=(const BatchMethod&) = delete;
  virtual ~BatchMethod() = default;

  void optimize();
  IterationSummary iterate() { return takeIteration().summary; }

  [[nodiscard]] const BatchProblem& problem() const { return problem_; }
  [[nodiscard]] int iterations() const { return iterations_; }
  [[nodiscard]] const std::optional<OptimizationSummary>& summary() const { return summary_; }

 protected:
  struct Step {
    int trials = 0;
    bool moved = false;
    /// What the linear model says that the step left undone. A small gain means convergence only if this is small too.
    double forgone = 0;
    StopReason failure = StopReason::NoDescent;  ///< Why it has not moved.
  };

  BatchMethod(const NonlinearFactorGraph& graph, const Values& initial, const NonlinearOptimizerParams& params,
              const char* name, bool isDamped = false);

  /// Moves the estimate or leaves it, with zero steps either way. It runs inside a transaction.
  virtual Step step() = 0;
  /// Fills in what is undetermined. Returns false if that shows that the iterations must go on.
  virtual bool review(Diagnosis& diagnosis);

  /// Takes the present steps, halved for as long as they would raise the error.
  Step descend();
  /// The decrease that the last factorization's solution promises.
  [[nodiscard]] double promisedDecrease();
  /// The tolerance, if any, that a gain of this size from `error` is within.
  [[nodiscard]] std::optional<StopReason> toleranceMetBy(double gain, double error) const;

  BatchProblem& editProblem() { return problem_; }

 private:
  struct Iteration {
    IterationSummary summary;
    std::optional<StopReason> reason;
  };

  Iteration takeIteration();

  NonlinearOptimizerParams params_;
  BatchProblem problem_;
  int iterations_ = 0;
  std::optional<OptimizationSummary> summary_;
};

}  // namespace bonsam::nonlinear
