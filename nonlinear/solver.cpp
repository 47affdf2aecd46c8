#include "nonlinear/solver.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayestree/free_directions.h"
#include "bonsam/core/errors.h"
#include "nonlinear/diagnosis.h"

namespace bonsam::nonlinear {
namespace {

// The cost of a change that back-substitution passes on to the cliques below, in units of `residualScale`.
constexpr double kFineCost = 0.01;
constexpr double kRoughCost = 5;
constexpr double kStiffCost = 0.25;  // Beside a threshold that the user has set.
/// Bounds the work that rough passes leave to a read.
constexpr int kMostRoughUpdates = 24;

/// The largest entry of the steps, squared, in units of its axis's stiffness.
double squaredStepLength(const LiveGraph& graph, Span<const bayestree::SolvedVariable> solved) {
  double largest = 0;
  for (const bayestree::SolvedVariable& entry : solved) {
    const bayestree::Variable& variable = graph.forest().variables[entry.id];
    for (int j = 0; j < variable.dim; ++j) {
      largest = std::max(largest, variable.step[j] * variable.step[j] * entry.stiffness[j]);
    }
  }
  return largest;
}

}  // namespace

ISAM2Result Solver::update(const NonlinearFactorGraph& newFactors, const Values& newValues, const ISAM2Edit* edit) {
  Transaction change(*this);
  const std::uint64_t number = ++progress_.updates;
  const bool relinearizes = considersRelinearization(number) || (edit != nullptr && edit->forceRelinearize);
  const bool iterates = relinearizes && !params_.relinearizeThreshold;
  const bool edits = edit != nullptr && doesMoreThanAdd(*edit);
  const int freeBefore = graph_.forest().freeDirections();

  if ((!progress_.isSettled && relinearizes) || (edits && owesSteps())) settle();
  applyEdit(newFactors, newValues, edit);
  const Departure departure = planDeparture(edit);
  if (relinearizes) relinearizeDue();
  if (departure == Departure::BeforeSolving) marginalize(*edit);
  eliminate();
  if (edits && graph_.forest().freeDirections() > freeBefore) holdWhatCameLoose();

  // Most updates need the steps only well enough to tell what is due, and leave the rest to reads.
  const bool isRough = iterates && !edits && !newFactors.empty() && allowsRoughPass();
  // Back-substitution waits for a read, unless the update itself needs the steps.
  const bool needsSteps =
      iterates || considersRelinearization(number + 1) || params_.listMovedKeys || params_.doglegRadius;
  bool goesOn = needsSteps && (owesSteps() || progress_.isLagging) && settle(isRough);
  constexpr int kMostIterations = 10;
  for (int i = 1; iterates && goesOn && i < kMostIterations; ++i) {
    relinearizeDue();
    if (restarted_.empty()) break;
    eliminate();
    goesOn = settle(isRough);
  }
  if (departure == Departure::AfterSolving) marginalizeSolved(*edit);
  if (isRough) ++progress_.roughUpdates;

  result_.converged = progress_.isSettled && !progress_.isLagging && !rule_->hasDue();
  summarize();
  change.commit();
  return std::move(result_);
}

/// Fluid relinearization, as far as the budget allows.
void Solver::relinearizeDue() {
  if (!rule_->hasDue()) return;
  const std::size_t budget = params_.relinearizeBudget.value_or(std::numeric_limits<std::size_t>::max());
  due_.clear();
  rule_->takeDue(graph_, budget - std::min(budget, result_.variablesRelinearized), due_);
  for (const VariableId id : due_) relinearize(id);
}

void Solver::relinearize(VariableId id) {
  graph_.relinearize(id);
  rule_->noteRestart(graph_, id);
  restarted_.push_back(id);
  ++result_.variablesRelinearized;
}

/// Linearizes the new factors and those of the restarted variables.
void Solver::linearizeDue() {
  bayestree::Engine& engine = graph_.engine();
  if (!restarted_.empty()) engine.collectFactors(restarted_, dueFactors_);
  if (!dueFactors_.empty()) {
    reweighting_.weigh(dueFactors_);
    result_.factorsLinearized += linearizer_.linearize(dueFactors_, lastKnownSerial_);
    rule_->noteLinearized(graph_, dueFactors_);
  }
  if (engine.hasChanges() || !restarted_.empty()) progress_.isSettled = false;
  restarted_.clear();
  dueFactors_.clear();
}

/// Brings the rows, and then the tree, up to date.
void Solver::eliminate() {
  linearizeDue();
  bayestree::Engine& engine = graph_.engine();
  if (!engine.hasChanges()) return;

  const bayestree::EliminationReport report = engine.eliminate();
  result_.variablesReeliminated += report.variables;
  result_.usedQR |= report.usedQr;
  ++result_.iterations;
  undetermined_.reset();
}

/// A free direction takes no step. So where an edit has just set variables free, their linearization points move to
/// their estimates, which would otherwise jump back.
void Solver::holdWhatCameLoose() {
  const bayestree::Forest& forest = graph_.forest();
  const auto hold = [&](VariableId id) {
    const double* step = graph_.stepOf(id);
    if (std::any_of(step, step + forest.variables[id].dim, [](double entry) { return entry != 0; })) relinearize(id);
  };
  for (const bayestree::FreeGroup& group : findFreeGroups(forest, forest.variables.size())) {
    std::for_each(group.variables.begin(), group.variables.end(), hold);
  }
  eliminate();
}

/// The partial state update, and what it makes due.
bool Solver::settle(bool roughly) {
  const bayestree::BackSubstitution& pass = graph_.engine().backSubstitution();
  backSubstitute(wildfire(roughly));
  if (params_.doglegRadius) limitStep(&progress_.radius);
  const Assessment assessment = rule_->assess(graph_, probe_, pass.solved());
  if (assessment.isWild && !params_.doglegRadius) limitStep(nullptr);
  const bool hasStaleWeights = reweighting_.enqueueStale(pass.solved(), *rule_);
  if (progress_.isLagging && !params_.relinearizeThreshold) {
    for (const bayestree::SolvedVariable& solved : pass.solved()) {
      if (solved.isPublished) rule_->enqueue(graph_.journal(), solved.id);
    }
  }
  return assessment.isUrgent || hasStaleWeights || progress_.isLagging;
}

/// Robust weights, trust regions and the list of what moved all go by the steps themselves.
bool Solver::allowsRoughPass() const {
  return !graph_.hasReweightedTerms() && !params_.doglegRadius && !params_.listMovedKeys &&
         !params_.wildfireThreshold && progress_.roughUpdates < kMostRoughUpdates;
}

bayestree::Wildfire Solver::wildfire(bool isRough) const {
  const double scale = residualScale(graph_);
  if (!params_.wildfireThreshold) return {HUGE_VAL, (isRough ? kRoughCost : kFineCost) * scale, isRough};
  // Across a very stiff factor, a change below the user's threshold can still be most of a sigma.
  return {*params_.wildfireThreshold * *params_.wildfireThreshold, kStiffCost * std::max(scale, 1.0)};
}

void Solver::backSubstitute(bayestree::Wildfire wildfire) {
  bayestree::BackSubstitution& pass = graph_.engine().backSubstitution();
  const bool isPlain = params_.relinearizeThreshold && !params_.doglegRadius && !params_.listMovedKeys;
  pass.begin(wildfire, !isPlain || wildfire.squaredChange == 0);
  pass.solveAll();
  progress_.isSettled = true;
  if (!wildfire.isRough) progress_.roughUpdates = 0;
  progress_.isLagging = false;
  for (const bayestree::SolvedVariable& solved : pass.solved()) estimates_.noteMoved(solved.id);
  if (!params_.listMovedKeys) return;
  const double* previous = pass.previousSteps().data();
  for (const bayestree::SolvedVariable& solved : pass.solved()) {
    const bayestree::Variable& variable = graph_.forest().variables[solved.id];
    if (!std::equal(previous, previous + variable.dim, variable.step))
      result_.movedKeys.push_back(graph_.keyOf(solved.id));
    previous += variable.dim;
  }
}

TrustRegion::Outcome Solver::limitStep(double* radius) {
  const TrustRegion::Outcome outcome = trustRegion_.limit(graph_.engine().backSubstitution(), radius);
  // A step that is refused whole, with next to nothing to gain, is as far as this linearization can go.
  progress_.isLagging = outcome.isShortened && (outcome.decrease > 0 || outcome.modelDecrease > residualScale(graph_));
  return outcome;
}

void Solver::summarize() {
  std::sort(result_.movedKeys.begin(), result_.movedKeys.end());
  result_.movedKeys.erase(std::unique(result_.movedKeys.begin(), result_.movedKeys.end()), result_.movedKeys.end());
  if (graph_.forest().freeDirections() == 0) return;
  if (!undetermined_) undetermined_ = findUndetermined(graph_);
  result_.undetermined = *undetermined_;
  if (params_.strict) {
    const Diagnosis diagnosis = nonlinear::diagnose(graph_);
    throw UndeterminedError(diagnosis.groups.front().keys.front(),
                            "ISAM2::update: refused, because ISAM2Params::strict is set and " + diagnosis.text);
  }
}

ISAM2Result Solver::converge(int maxIterations) {
  if (maxIterations < 1) {
    throw InvalidArgumentError("ISAM2::converge: maxIterations is " + std::to_string(maxIterations) +
                               "; use 1 or more.");
  }
  Transaction change(*this);
  const bayestree::Forest& forest = graph_.forest();
  if (owesSteps()) backSubstitute(wildfire());
  const double errorBefore = sumOfErrors();
  bool isKept = false;
  double lastLength = std::numeric_limits<double>::infinity();
  for (int i = 0; i < maxIterations && !result_.converged; ++i) {
    forest.variables.forEach([&](VariableId id) { relinearize(id); });
    eliminate();
    backSubstitute({});
    const double length = squaredStepLength(graph_, graph_.engine().backSubstitution().solved());
    const TrustRegion::Outcome outcome = limitStep(nullptr);

    // Done when the steps are far below the noise, or have stopped shrinking where the error no longer tells.
    const double scale = residualScale(graph_);
    const bool isFlat = outcome.modelDecrease <= 1e-12 * (forest.cost() + scale);
    const bool isRefused = outcome.isShortened && outcome.decrease <= 0;
    result_.converged = length <= 1e-16 * scale || isRefused || (isFlat && length >= lastLength);
    lastLength = length;
    isKept |= outcome.decrease > 1e-9 * errorBefore || outcome.isForced;
    if (isKept) change.checkpoint();
  }
  rule_->clearQueue(graph_.journal());
  progress_.isLagging &= !result_.converged;
  if (!result_.converged) rule_->assess(graph_, probe_, graph_.engine().backSubstitution().solved());
  summarize();
  // Rounding alone must not leave the error above where it was.
  if (isKept || sumOfErrors() <= errorBefore) change.commit();
  return std::move(result_);
}

}  // namespace bonsam::nonlinear
