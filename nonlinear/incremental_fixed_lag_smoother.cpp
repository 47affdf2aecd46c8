#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <utility>

#include "nonlinear/solver_access.h"

namespace bonsam {
namespace {

detail::TimeWindow::Length checkedLength(double lag, std::optional<std::size_t> count) {
  if (!(lag >= 0)) {
    throw InvalidArgumentError("IncrementalFixedLagSmoother: the lag is " + std::to_string(lag) + "; use 0 or more.");
  }
  if (count == 0U) throw InvalidArgumentError("IncrementalFixedLagSmoother: the window's size is 0; use 1 or more.");
  return {lag, count};
}

bool contains(const KeyVector& ascending, Key key) {
  return std::binary_search(ascending.begin(), ascending.end(), key);
}

void removeAll(const KeyVector& ascending, KeyVector& from) {
  from.erase(std::remove_if(from.begin(), from.end(), [&](Key key) { return contains(ascending, key); }), from.end());
}

/// Those of `expired` that do not go by the edit already.
KeyVector departingByAge(KeyVector expired, const ISAM2Edit& edit) {
  KeyVector going = edit.marginalize;
  going.insert(going.end(), edit.removeVariables.begin(), edit.removeVariables.end());
  std::sort(going.begin(), going.end());
  removeAll(going, expired);
  return expired;
}

/// Takes variables that have departed out of what a result says of the window.
void hide(const KeyVector& departed, ISAM2Result& result) {
  removeAll(departed, result.movedKeys);
  std::vector<UndeterminedGroup>& groups = result.undetermined;
  for (UndeterminedGroup& group : groups) removeAll(departed, group.keys);
  groups.erase(std::remove_if(groups.begin(), groups.end(), [](const auto& group) { return group.keys.empty(); }),
               groups.end());
}

[[noreturn]] void refuseOutside(Key key, const std::string& user) {
  throw OutsideWindowError(key, "IncrementalFixedLagSmoother: " + user + " is on " + formatKey(key) +
                                    ", which is no longer in the window, or never was. If it came too late, leave it "
                                    "out, lengthen the window or keep the variable; if the variable is new, insert a "
                                    "first guess into newValues.");
}

}  // namespace

IncrementalFixedLagSmoother::IncrementalFixedLagSmoother(double lag, const ISAM2Params& params)
    : window_(checkedLength(lag, std::nullopt)), isam_(params) {}

IncrementalFixedLagSmoother::IncrementalFixedLagSmoother(WindowSize size, const ISAM2Params& params)
    : window_(checkedLength(std::numeric_limits<double>::infinity(), size.count)), isam_(params) {}

ISAM2Result IncrementalFixedLagSmoother::update(const NonlinearFactorGraph& newFactors, const Values& newValues,
                                                const KeyTimestampMap& timestamps,
                                                const std::vector<FactorHandle>& removeFactors) {
  ISAM2Edit edit;
  edit.removeFactors = removeFactors;
  edit.newValues = newValues;
  edit.newFactors = newFactors;
  return update(std::move(edit), timestamps);
}

ISAM2Result IncrementalFixedLagSmoother::update(ISAM2Edit edit, const KeyTimestampMap& timestamps) {
  requireInWindow(edit, timestamps);
  const double nextCount = window_.latest().value_or(-1) + 1;
  detail::TimeWindow::Change change(window_);
  for (const auto& [key, time] : timestamps) change.stamp(key, time);
  if (window_.length().count) {
    for (const auto& [key, value] : edit.newValues) {
      if (timestamps.count(key) == 0) change.stamp(key, nextCount);
    }
  }
  const KeyVector expired = departingByAge(window_.expired(), edit);

  KeyVector waiting = waiting_;
  ISAM2Result result;
  isam_.beginTrial();
  try {
    result = slide(edit, expired, waiting);
  } catch (...) {
    isam_.undoTrial();
    throw;
  }
  isam_.commitTrial();
  change.commit();
  waiting_ = std::move(waiting);
  for (const Key key : edit.removeVariables) window_.forget(key);
  for (const Key key : edit.marginalize) window_.forget(key);
  for (const Key key : expired) window_.forget(key);
  return result;
}

/// Makes the edit, and lets `expired` depart: into `waiting`, or along with all that wait there.
ISAM2Result IncrementalFixedLagSmoother::slide(ISAM2Edit& edit, const KeyVector& expired, KeyVector& waiting) {
  std::vector<FactorHandle> consumedFirst;
  std::vector<FactorHandle> madeFirst;
  if (std::any_of(waiting.begin(), waiting.end(), [&](Key key) { return edit.newValues.exists(key); })) {
    // A key comes back, as a landmark's does, so its earlier variable cannot wait any longer.
    ISAM2Result first = isam_.marginalize(std::exchange(waiting, {}));
    consumedFirst = std::move(first.consumedFactors);
    madeFirst = std::move(first.marginalFactors);
  }

  const std::size_t staying = window_.stamps().size() - expired.size();
  const bool isBatchDue = waiting.size() + expired.size() >= staying || edit.condense;
  const std::size_t asked = edit.marginalize.size();
  if (isBatchDue) {
    edit.marginalize.insert(edit.marginalize.end(), waiting.begin(), waiting.end());
    edit.marginalize.insert(edit.marginalize.end(), expired.begin(), expired.end());
  }
  ISAM2Result result = isam_.update(edit);
  edit.marginalize.resize(asked);
  if (isBatchDue) {
    for (const Key key : waiting) result.marginalized.erase(key);
    removeAll(waiting, result.marginalizedWithoutFactors);
    waiting.clear();
  } else {
    nonlinear::SolverAccess::solverOf(isam_).reportDeparture(expired, result);
    waiting.insert(waiting.end(), expired.begin(), expired.end());
    std::sort(waiting.begin(), waiting.end());
    hide(waiting, result);
  }
  result.consumedFactors.insert(result.consumedFactors.begin(), consumedFirst.begin(), consumedFirst.end());
  std::sort(result.consumedFactors.begin(), result.consumedFactors.end());
  result.marginalFactors.insert(result.marginalFactors.begin(), madeFirst.begin(), madeFirst.end());
  return result;
}

ISAM2Result IncrementalFixedLagSmoother::converge(int maxIterations) {
  ISAM2Result result = isam_.converge(maxIterations);
  hide(waiting_, result);
  return result;
}

bool IncrementalFixedLagSmoother::valueExists(Key key) const {
  return isam_.valueExists(key) && !contains(waiting_, key);
}

Key IncrementalFixedLagSmoother::checked(Key key) const {
  if (!valueExists(key)) refuseOutside(key, "a query");
  return key;
}

Values IncrementalFixedLagSmoother::calculateEstimate() const {
  Values estimate = isam_.calculateEstimate();
  for (const Key key : waiting_) estimate.erase(key);
  return estimate;
}

/// A departed variable cannot be told from one that never was, since remembering them all would take memory.
void IncrementalFixedLagSmoother::requireInWindow(const ISAM2Edit& edit, const KeyTimestampMap& timestamps) const {
  const auto require = [&](Key key, const auto& user) {
    if (!edit.newValues.exists(key) && !valueExists(key)) refuseOutside(key, user());
  };
  const auto requireKeysOf = [&](const NonlinearFactor::shared_ptr& factor) {
    if (!factor) return;  // The solver refuses it.
    for (const Key key : factor->keys()) require(key, [&] { return factor->describe(); });
  };
  for (const NonlinearFactor::shared_ptr& factor : edit.newFactors) requireKeysOf(factor);
  for (const ISAM2Edit::Replacement& replacement : edit.replaceFactors) requireKeysOf(replacement.factor);
  const auto anEdit = [] { return std::string("an edit"); };
  for (const KeyVector* keys : {&edit.removeVariables, &edit.freeVariables, &edit.freezeJacobians, &edit.marginalize}) {
    for (const Key key : *keys) require(key, anEdit);
  }
  for (const ISAM2Edit::Fix& fix : edit.fixVariables) require(fix.key, anEdit);
  for (const auto& [key, value] : edit.overwriteValues) require(key, anEdit);
  for (const auto& [key, time] : timestamps) {
    require(key, [] { return std::string("a time stamp"); });
    if (std::isfinite(time)) continue;
    throw NotFiniteError(key, "IncrementalFixedLagSmoother::update: the time stamp of " + formatKey(key) +
                                  " is not finite. To have a variable stay for ever, call keep.");
  }
}

NonlinearFactorGraph IncrementalFixedLagSmoother::getFactors() const {
  ISAM2 window = isam_;
  if (!waiting_.empty()) window.marginalize(waiting_);
  NonlinearFactorGraph factors;
  for (const FactorHandle handle : window.factorHandles()) factors.push_back(window.factor(handle));
  return factors;
}

}  // namespace bonsam
