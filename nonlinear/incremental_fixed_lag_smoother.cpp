#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <utility>

namespace bonsam {
namespace {

detail::TimeWindow::Length checkedLength(double lag, std::optional<std::size_t> count) {
  if (!(lag >= 0)) {
    throw InvalidArgumentError("IncrementalFixedLagSmoother: the lag is " + std::to_string(lag) + "; use 0 or more.");
  }
  if (count == 0U) throw InvalidArgumentError("IncrementalFixedLagSmoother: the window's size is 0; use 1 or more.");
  return {lag, count};
}

/// Adds those of `expired` to the edit's marginalization that do not go by the edit already.
void scheduleDeparture(const KeyVector& expired, ISAM2Edit& edit) {
  KeyVector going = edit.marginalize;
  going.insert(going.end(), edit.removeVariables.begin(), edit.removeVariables.end());
  std::sort(going.begin(), going.end());
  std::copy_if(expired.begin(), expired.end(), std::back_inserter(edit.marginalize),
               [&](Key key) { return !std::binary_search(going.begin(), going.end(), key); });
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
  scheduleDeparture(window_.expired(), edit);

  ISAM2Result result = isam_.update(edit);
  change.commit();
  for (const Key key : edit.removeVariables) window_.forget(key);
  for (const Key key : edit.marginalize) window_.forget(key);
  return result;
}

/// A departed variable cannot be told from one that never was, since remembering them all would take memory.
void IncrementalFixedLagSmoother::requireInWindow(const ISAM2Edit& edit, const KeyTimestampMap& timestamps) const {
  const auto require = [&](Key key, const auto& user) {
    if (edit.newValues.exists(key) || isam_.valueExists(key)) return;
    throw OutsideWindowError(key, "IncrementalFixedLagSmoother::update: " + user() + " is on " + formatKey(key) +
                                      ", which is no longer in the window, or never was. If it came too late, leave "
                                      "it out, lengthen the window or keep the variable; if the variable is new, "
                                      "insert a first guess into newValues.");
  };
  const auto requireKeysOf = [&](const NonlinearFactor::shared_ptr& factor) {
    if (!factor) return;  // The solver refuses it.
    for (const Key key : factor->keys()) require(key, [&] { return factor->describe(); });
  };
  for (const NonlinearFactor::shared_ptr& factor : edit.newFactors) requireKeysOf(factor);
  for (const ISAM2Edit::Replacement& replacement : edit.replaceFactors) requireKeysOf(replacement.factor);
  for (const auto& [key, time] : timestamps) {
    require(key, [] { return std::string("a time stamp"); });
    if (std::isfinite(time)) continue;
    throw NotFiniteError(key, "IncrementalFixedLagSmoother::update: the time stamp of " + formatKey(key) +
                                  " is not finite. To have a variable stay for ever, call keep.");
  }
}

NonlinearFactorGraph IncrementalFixedLagSmoother::getFactors() const {
  NonlinearFactorGraph factors;
  for (const FactorHandle handle : isam_.factorHandles()) factors.push_back(isam_.factor(handle));
  return factors;
}

}  // namespace bonsam
