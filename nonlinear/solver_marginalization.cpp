#include <algorithm>

#include "nonlinear/marginalizer.h"
#include "nonlinear/solver.h"

namespace bonsam::nonlinear {

/// Variables can go before the update is solved, which saves an elimination, unless the update bears on them directly.
Solver::Departure Solver::planDeparture(const ISAM2Edit* edit) {
  if (edit == nullptr || (edit->marginalize.empty() && !edit->condense)) return Departure::None;
  requireDistinct(edit->marginalize, "ISAM2Edit::marginalize", departing_);
  const bool onlyAdds = !changesFactors(*edit) && restarted_.empty() && !edit->condense;
  const auto isNew = [&](VariableId id) { return graph_.forest().variables[id].clique == bayestree::CliqueId::None; };
  const auto touchesDeparting = [&](FactorId id) { return touches(id, departing_); };
  return onlyAdds && std::none_of(departing_.begin(), departing_.end(), isNew) &&
                 std::none_of(dueFactors_.begin(), dueFactors_.end(), touchesDeparting)
             ? Departure::BeforeSolving
             : Departure::AfterSolving;
}

/// Replaces the departing variables and their factors by marginal factors, which are then due.
void Solver::marginalize(const ISAM2Edit& edit) {
  linearizeDue();
  reportDeparting();
  if (!marginalizer_) marginalizer_ = std::make_unique<Marginalizer>(graph_);
  if (edit.condense) {
    replaceByMarginal(wholeGraphAsSet(graph_, departing_), edit.freezesSeparator);
  } else {
    for (const DepartingSet& set : findDepartingSets(graph_, departing_)) replaceByMarginal(set, edit.freezesSeparator);
  }
  std::sort(result_.consumedFactors.begin(), result_.consumedFactors.end());
}

void Solver::marginalizeSolved(const ISAM2Edit& edit) {
  if (owesSteps()) settle();
  marginalize(edit);
  eliminate();
  settle();
}

void Solver::reportDeparture(const KeyVector& keys, ISAM2Result& result) {
  const std::lock_guard lock(readMutex_);
  for (const Key key : keys) {
    const VariableId id = graph_.find(key);
    solveForRead(id);
    reportDeparture(id, result);
  }
}

void Solver::reportDeparture(VariableId id, ISAM2Result& result) const {
  const VariableRecord& record = graph_.variable(id);
  const Key key = graph_.keyOf(id);
  result.marginalized.insert(key, *record.type, record.point);
  record.type->retract(record.point, graph_.stepOf(id), Values::Writer(result.marginalized).payload(key));
  if (graph_.forest().variables[id].factorCount > 0) return;
  KeyVector& bare = result.marginalizedWithoutFactors;
  bare.insert(std::upper_bound(bare.begin(), bare.end(), key), key);
}

void Solver::reportDeparting() {
  for (const VariableId id : departing_) reportDeparture(id, result_);
  KeyVector& moved = result_.movedKeys;
  moved.erase(std::remove_if(moved.begin(), moved.end(), [&](Key key) { return result_.marginalized.exists(key); }),
              moved.end());
}

void Solver::replaceByMarginal(const DepartingSet& set, bool freezesSeparator) {
  // The rows at hand have zeros for fixed axes, but the marginal must still hold once those are freed.
  const auto isPinned = [&](VariableId id) { return graph_.variable(id).pin != FactorId::None; };
  if (std::any_of(set.separator.begin(), set.separator.end(), isPinned)) {
    Buffer<FactorId> active;
    for (const FactorId id : set.factors) {
      if (graph_.forest().factors[id].rowCount > 0) active.push_back(id);
    }
    result_.factorsLinearized += linearizer_.linearize(active, lastKnownSerial_, Linearizer::FixedColumns::Kept);
  }
  const std::shared_ptr<MarginalFactor> marginal = marginalizer_->marginalOf(set);

  for (const FactorId id : set.factors) {
    result_.consumedFactors.push_back(graph_.handleOf(graph_.termOf(id)));
    removeFactor(graph_.termOf(id));
  }
  for (const VariableId id : set.variables) removeVariable(id);
  if (!marginal) return;
  const TermId term = graph_.addFactor(marginal, result_.newFactorHandles.size() + result_.marginalFactors.size());
  dueFactors_.push_back(graph_.terms()[term].linear);
  result_.marginalFactors.push_back(graph_.handleOf(term));
  if (!freezesSeparator) return;
  for (const VariableId id : set.separator) graph_.freezeJacobians(id);
}

}  // namespace bonsam::nonlinear
