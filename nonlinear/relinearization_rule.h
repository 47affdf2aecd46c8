#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "bayestree/back_substitution.h"
#include "bonsam/nonlinear/isam2_params.h"
#include "nonlinear/live_graph.h"
#include "nonlinear/probe.h"

namespace bonsam::nonlinear {

/// The mean squared residual of a factor at the linear solution: the scale against which errors count as small.
double residualScale(const LiveGraph& graph);

struct Assessment {
  /// What is due should not wait for the next update.
  bool isUrgent = false;
  /// The step went so far that it may have raised the true error.
  bool isWild = false;
};

/// Decides which variables are due for relinearization, and keeps them in a queue. Its state is journaled.
class RelinearizationRule {
 public:
  virtual ~RelinearizationRule() = default;
  [[nodiscard]] virtual std::unique_ptr<RelinearizationRule> clone() const = 0;

  /// Tells of a variable that is new, or whose linearization point has moved.
  virtual void noteRestart(LiveGraph& /*graph*/, VariableId /*id*/) {}
  /// Tells of factors that were linearized or removed.
  virtual void noteLinearized(LiveGraph& /*graph*/, Span<const FactorId> /*factors*/) {}
  /// Queues what has become due by a pass of back-substitution.
  virtual Assessment assess(LiveGraph& graph, Probe& probe, Span<const bayestree::SolvedVariable> solved) = 0;

  void enqueue(Journal& journal, VariableId id);
  [[nodiscard]] bool hasDue() const { return !queue_.empty(); }
  void clearQueue(Journal& journal);
  /// Takes up to `most` variables from the queue, the most urgent if there are more.
  void takeDue(LiveGraph& graph, std::size_t most, Buffer<VariableId>& due);

  /// The queue; a rule adds its own state.
  virtual void archive(bayestree::StateArchive& archive, LiveGraph& graph);

 protected:
  RelinearizationRule() = default;
  RelinearizationRule(const RelinearizationRule& other) : queue_(other.queue_), isQueued_(other.isQueued_) {}

  /// Positive for a variable that is still due.
  [[nodiscard]] virtual double urgencyOf(const LiveGraph& graph, VariableId id) const = 0;

 private:
  struct Candidate {
    double urgency;
    VariableId id;
  };

  bayestree::JournaledList<VariableId> queue_;
  bayestree::ChunkedArray<VariableId, bool> isQueued_;
  Buffer<Candidate> candidates_;
};

/// The paper's rule: a variable is due once its step reaches a threshold on any axis.
std::unique_ptr<RelinearizationRule> makeThresholdRule(const ISAM2Params& params);

/// The default rule: variables are due once the linear model is measurably off, relative to the residuals' own size.
std::unique_ptr<RelinearizationRule> makeMeasuredRule();

}  // namespace bonsam::nonlinear
