#include <algorithm>

#include "bonsam/core/errors.h"
#include "nonlinear/diagnosis.h"
#include "nonlinear/marginalizer.h"
#include "nonlinear/solver.h"

namespace bonsam::nonlinear {

Solver::Solver(const ISAM2Params& params, std::uint32_t lastSerial)
    : params_(params),
      graph_({params.factorization == Factorization::QR, bayestree::Merging::ForSpeed, params.threads}),
      rule_(params.relinearizeThreshold ? makeThresholdRule(params) : makeMeasuredRule()) {
  graph_.lastSerial = lastSerial;
  progress_.radius = params.doglegRadius.value_or(0);
}

Solver::Solver(const Solver& other)
    : params_(other.params_), graph_(other.graph_), rule_(other.rule_->clone()), progress_(other.progress_) {
  graph_.forest().variables.forEach([&](VariableId id) { estimates_.noteReplaced(id); });
}

std::unique_ptr<Solver> Solver::copy() {
  const std::lock_guard lock(readMutex_);
  endRead();
  return std::unique_ptr<Solver>(new Solver(*this));
}

Solver::~Solver() { graph_.journal().commit(); }

Solver::Transaction::Transaction(Solver& solver) : solver_(&solver) {
  solver.endRead();
  solver.result_ = {};
  solver.lastKnownSerial_ = solver.graph_.lastSerial;
  start_ = solver.graph_.journal().savepoint();
  solver.graph_.journal().save(solver.progress_);
}

Solver::Transaction::~Transaction() {
  solver_->probe_.forget();
  if (isCommitted_) return;
  solver_->rollBack(start_);
  solver_->graph_.lastSerial = solver_->lastKnownSerial_;
}

void Solver::Transaction::commit() noexcept {
  isCommitted_ = true;
  if (solver_->trial_) return;
  solver_->graph_.journal().commit();
  solver_->estimates_.noteCommit();
}

void Solver::Transaction::checkpoint() {
  commit();
  isCommitted_ = false;
  start_ = solver_->graph_.journal().savepoint();
  solver_->graph_.journal().save(solver_->progress_);
}

void Solver::rollBack(const Journal::Savepoint& savepoint) noexcept {
  graph_.engine().rollBack(savepoint);
  restarted_.clear();
  dueFactors_.clear();
  undetermined_.reset();
}

void Solver::beginTrial() {
  if (trial_) throw InvalidArgumentError("ISAM2::beginTrial: a trial is running. Commit or undo it first.");
  endRead();
  trial_ = graph_.journal().savepoint();
  estimates_.noteCommit();
}

void Solver::endTrial(bool keeps) {
  if (!trial_) throw InvalidArgumentError("ISAM2: no trial is running. Call beginTrial before the updates to try.");
  endRead();
  if (!keeps) {
    rollBack(*trial_);
    estimates_.noteRollback();
  }
  trial_.reset();
  graph_.journal().commit();
  estimates_.noteCommit();
}

void Solver::solveForRead(VariableId only) {
  if (!owesSteps()) return;
  bayestree::BackSubstitution& pass = graph_.engine().backSubstitution();
  if (!read_) {
    read_ = graph_.journal().savepoint();
    pass.begin(wildfire());
    solvedForCache_ = 0;
  }
  try {
    if (only == VariableId::None) {
      pass.solveAll();
    } else {
      pass.solvePathTo(only);
    }
  } catch (...) {
    endRead();
    throw;
  }
}

void Solver::endRead() noexcept {
  if (!read_) return;
  const Span<const bayestree::SolvedVariable> solved = graph_.engine().backSubstitution().solved();
  for (std::size_t i = 0; i < solvedForCache_; ++i) estimates_.noteMoved(solved[i].id);
  graph_.journal().rollBack(*read_);
  read_.reset();
}

Values Solver::estimate() {
  const std::lock_guard lock(readMutex_);
  solveForRead();
  const Span<const bayestree::SolvedVariable> solved = graph_.engine().backSubstitution().solved();
  while (read_ && solvedForCache_ < solved.size()) estimates_.noteMoved(solved[solvedForCache_++].id);
  return estimates_.refresh(graph_);
}

void Solver::constructEstimate(VariableId id, void* storage) {
  const std::lock_guard lock(readMutex_);
  solveForRead(id);
  const VariableRecord& record = graph_.variable(id);
  record.type->copyConstruct(record.point, storage);
  try {
    record.type->retract(record.point, graph_.stepOf(id), storage);
  } catch (...) {
    if (record.type->destroy != nullptr) record.type->destroy(storage);
    throw;
  }
}

double Solver::error() {
  const std::lock_guard lock(readMutex_);
  solveForRead();
  return sumOfErrors();
}

double Solver::sumOfErrors() {
  double sum = 0;
  graph_.terms().forEach([&](TermId id) {
    const Term& term = graph_.terms()[id];
    probe_.forget();
    sum += term.factor->errorAt(probe_.argumentsOf(graph_.forest().factors[term.linear]));
  });
  return sum;
}

Diagnosis Solver::diagnose() {
  const std::lock_guard lock(readMutex_);
  return nonlinear::diagnose(graph_);
}

std::vector<FactorHandle> Solver::handlesOf(VariableId id) {
  const std::lock_guard lock(readMutex_);
  Buffer<FactorId> factors;
  graph_.engine().collectFactors({&id, 1}, factors);
  std::vector<FactorHandle> handles;
  for (const FactorId factor : factors) {
    if (graph_.termOf(factor) != TermId::None) handles.push_back(graph_.handleOf(graph_.termOf(factor)));
  }
  std::sort(handles.begin(), handles.end());
  return handles;
}

}  // namespace bonsam::nonlinear
