#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "bonsam/nonlinear/isam2_edit.h"
#include "bonsam/nonlinear/isam2_params.h"
#include "bonsam/nonlinear/isam2_result.h"
#include "nonlinear/estimate_cache.h"
#include "nonlinear/linearizer.h"
#include "nonlinear/live_graph.h"
#include "nonlinear/probe.h"
#include "nonlinear/relinearization_rule.h"
#include "nonlinear/reweighting.h"
#include "nonlinear/trust_region.h"

namespace bonsam::nonlinear {

class Marginalizer;
struct DepartingSet;

/// All that is behind an `ISAM2`. solver.cpp has the algorithm, solver_edits.cpp the edits,
/// solver_marginalization.cpp the departure of variables, and solver_state.cpp the transactions and reads.
class Solver {
 public:
  Solver(const ISAM2Params& params, std::uint32_t lastSerial);
  Solver& operator=(const Solver&) = delete;
  ~Solver();
  std::unique_ptr<Solver> copy();

  /// @param edit The rest of the update, if it has more; its own new factors and values are not read.
  ISAM2Result update(const NonlinearFactorGraph& newFactors, const Values& newValues, const ISAM2Edit* edit);
  ISAM2Result converge(int maxIterations);

  void beginTrial();
  void endTrial(bool keeps);

  // Reads. Any number of threads may be in these at once.
  [[nodiscard]] const ISAM2Params& params() const { return params_; }
  [[nodiscard]] const LiveGraph& graph() const { return graph_; }
  Values estimate();
  void constructEstimate(VariableId id, void* storage);
  double error();
  Diagnosis diagnose();
  std::vector<FactorHandle> handlesOf(VariableId id);
  /// Lists these variables in `result` as marginalization would, but leaves them in the graph.
  void reportDeparture(const KeyVector& keys, ISAM2Result& result);

 private:
  friend class SolverArchive;

  /// Undoes all that follows it unless it is committed.
  class Transaction {
   public:
    explicit Transaction(Solver& solver);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    /// Makes the changes final, unless a trial is running.
    void commit() noexcept;
    /// Commits, and goes on as a new transaction.
    void checkpoint();

   private:
    Solver* solver_;
    Journal::Savepoint start_;
    bool isCommitted_ = false;
  };

  struct Progress {
    std::uint64_t updates = 0;
    double radius = 0;
    bool isSettled = true;   ///< The steps are the estimate; otherwise back-substitution is still owed.
    int roughUpdates = 0;    ///< Since the first rough pass that a fine one has not followed; 0 if there is none.
    bool isLagging = false;  ///< A trust region has stopped the steps short of the linear solution.

    template <class Archive>
    void archive(Archive& archive) {
      archive.allFieldsOf(*this, updates, radius, isSettled, roughUpdates, isLagging);
    }
  };

  enum class Departure { None, BeforeSolving, AfterSolving };

  Solver(const Solver& other);

  // The steps of an update.
  void applyEdit(const NonlinearFactorGraph& newFactors, const Values& newValues, const ISAM2Edit* edit);
  void removeFactor(TermId id);
  void replaceFactors(const ISAM2Edit& edit);
  void removeVariables(const KeyVector& keys);
  void removeVariable(VariableId id);
  void restartVariables(const ISAM2Edit& edit);
  void relinearizeDue();
  void relinearize(VariableId id);
  void linearizeDue();
  void eliminate();
  /// Returns whether another Gauss-Newton step is called for.
  bool settle(bool roughly = false);
  void holdWhatCameLoose();
  void backSubstitute(bayestree::Wildfire wildfire);
  TrustRegion::Outcome limitStep(double* radius);
  void summarize();

  Departure planDeparture(const ISAM2Edit* edit);
  void marginalize(const ISAM2Edit& edit);
  void marginalizeSolved(const ISAM2Edit& edit);
  void reportDeparting();
  void reportDeparture(VariableId id, ISAM2Result& result) const;
  void replaceByMarginal(const DepartingSet& set, bool freezesSeparator);

  /// Puts the variables that `keys` name into `ids`, ascending. @param use Begins the message of an error.
  void requireDistinct(const KeyVector& keys, const char* use, Buffer<VariableId>& ids) const;
  /// Whether a factor has one of these variables, which must be ascending.
  [[nodiscard]] bool touches(FactorId id, const Buffer<VariableId>& variables) const;

  [[nodiscard]] bool considersRelinearization(std::uint64_t update) const {
    return update % static_cast<std::uint64_t>(params_.relinearizeSkip) == 0;
  }
  [[nodiscard]] static bool changesFactors(const ISAM2Edit& edit);
  [[nodiscard]] static bool doesMoreThanAdd(const ISAM2Edit& edit);
  [[nodiscard]] bool allowsRoughPass() const;
  [[nodiscard]] bool owesSteps() const { return !progress_.isSettled || progress_.roughUpdates > 0; }
  [[nodiscard]] bayestree::Wildfire wildfire(bool isRough = false) const;
  [[nodiscard]] double sumOfErrors();

  void rollBack(const Journal::Savepoint& savepoint) noexcept;
  /// Solves what a read needs, everything by default, in a pass that the next update takes back.
  void solveForRead(VariableId only = VariableId::None);
  void endRead() noexcept;

  ISAM2Params params_;
  LiveGraph graph_;
  std::unique_ptr<RelinearizationRule> rule_;
  Progress progress_;
  std::optional<Journal::Savepoint> trial_;

  // Caches.
  std::mutex readMutex_;
  std::optional<Journal::Savepoint> read_;
  EstimateCache estimates_;
  std::size_t solvedForCache_ = 0;  // How much of the read's pass `estimates_` has been told of.
  std::optional<std::vector<UndeterminedGroup>> undetermined_;

  // Workspace of one update.
  ISAM2Result result_;
  std::uint32_t lastKnownSerial_ = 0;
  Buffer<VariableId> restarted_, due_, departing_;
  Buffer<FactorId> dueFactors_;
  Linearizer linearizer_{graph_};
  std::unique_ptr<Marginalizer> marginalizer_;  // Made on first use.
  Probe probe_{graph_};
  Reweighting reweighting_{graph_, probe_};
  TrustRegion trustRegion_{graph_, probe_};
};

}  // namespace bonsam::nonlinear
