#pragma once

#include <vector>

#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/nonlinear/batch_params.h"
#include "nonlinear/linearizer.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// A whole graph of fixed structure. Its estimate is its linearization point: between iterations all steps are zero.
class BatchProblem {
 public:
  /// Undoes all that follows it unless it is kept, except that rows and factorization are lost: see `recover`.
  /// Only trials of a step may nest in it.
  class Transaction {
   public:
    explicit Transaction(BatchProblem& problem);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void keep() { isKept_ = true; }

   private:
    BatchProblem* problem_;
    Journal::Savepoint start_;
    bool isKept_ = false;
  };

  /// Leaves the problem linearized and factorized.
  /// @param isDamped Gives each variable a factor for `damp`, with no rows yet.
  BatchProblem(const NonlinearFactorGraph& factors, const Values& initial, const NonlinearOptimizerParams& params,
               const char* solverName, bool isDamped);

  LiveGraph& graph() { return graph_; }
  [[nodiscard]] const std::vector<VariableId>& variables() const { return variables_; }
  [[nodiscard]] double error() const { return state_.error; }
  [[nodiscard]] const Values& values() const;

  /// Makes rows and factorization again, if a throw has lost them.
  void recover();
  /// Linearizes all factors, unless they are so already.
  void linearize();
  /// After a change that the rows depend on, other than a step.
  void forgetLinearization();
  /// Adds `weights[j] * step[j]^2` to the linear problem, in place of earlier damping. Scalars are numbered in the
  /// order of `variables()`. Empty weights take the damping away.
  void damp(Span<const double> weights);
  /// Brings the factorization up to date with the rows.
  void factorize();
  /// Sets the steps to the factorization's solution.
  void solve(bool keepsPreviousSteps = false);
  void scaleSteps(double factor);

  /// Moves the estimate by the steps, if `accepts(error)` of the true error there. Otherwise nothing changes.
  template <class Accepts>
  bool tryStep(const Accepts& accepts) {
    Transaction trial(*this);
    move();
    if (!accepts(state_.error)) return false;
    trial.keep();
    return true;
  }

  /// The linear model's error at a step of zero, without exact rows.
  [[nodiscard]] double modelErrorAtZero() const;
  /// Whether some exact row is off by more than rounding, so that a step must be taken whatever the error does.
  [[nodiscard]] bool violatesConstraints() const;

 private:
  void analyse(OrderingType type);
  void move();
  double errorOf(const Term& term);
  void requireFiniteError();
  void locateFactors();

  LiveGraph graph_;
  Linearizer linearizer_{graph_};
  std::vector<VariableId> variables_;  // In the order of their keys.
  std::vector<FactorId> dampers_;      // For each of them.
  struct State {
    double error = 0;
    bool isLinearized = false;
  } state_;
  int openTransactions_ = 0;
  bool areNumbersLost_ = false;

  mutable Values values_;
  mutable bool areValuesStale_ = false;

  Buffer<FactorId> factors_;  // Of the terms, in the order that they lie in memory.
  bool areFactorsLocated_ = false;
  Buffer<const void*> arguments_;
  Buffer<double> step_;
};

}  // namespace bonsam::nonlinear
