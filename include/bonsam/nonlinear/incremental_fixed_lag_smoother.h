#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "bonsam/core/errors.h"
#include "bonsam/core/export.h"
#include "bonsam/nonlinear/detail/time_window.h"
#include "bonsam/nonlinear/isam2.h"

namespace bonsam {

/// A factor or time stamp on a variable that the window does not hold.
class BONSAM_EXPORT OutsideWindowError : public UnknownKeyError {
 public:
  using UnknownKeyError::UnknownKeyError;
};

/// The length of a window that holds the variables of the latest `count` distinct time stamps.
struct WindowSize {
  std::size_t count;
};

/// An `ISAM2` that marginalizes old variables as it goes, so that memory and step time stay flat.
///
/// A variable departs once its time stamp has left the window. It stays longer if it is stamped again, and for ever if
/// it is kept. Departed variables are out of reach at once, but are marginalized a whole window at a time, which
/// costs far less than one by one. An update is all-or-nothing, time stamps included. The rules for threads and copies
/// are `ISAM2`'s.
class BONSAM_EXPORT IncrementalFixedLagSmoother {
 public:
  using KeyTimestampMap = std::map<Key, double>;

  /// A window by time: variables depart that are more than `lag` older than the latest stamp ever given. A variable
  /// with no stamp stays.
  /// @throws InvalidArgumentError if `lag` is negative or NaN, or a parameter is out of range.
  explicit IncrementalFixedLagSmoother(double lag, const ISAM2Params& params = {});
  /// A window by count. New variables that come with no stamp get the latest earlier stamp plus one, at first 0, so
  /// that with no stamps at all it holds the variables of the last `size.count` updates that brought any.
  /// @throws InvalidArgumentError if the count is 0, or a parameter is out of range.
  explicit IncrementalFixedLagSmoother(WindowSize size, const ISAM2Params& params = {});

  /// Adds factors and first guesses, sets time stamps, and lets go of what has left the window.
  /// `ISAM2Result::marginalized` has the last estimates of those variables. They may still get factors in this update.
  /// The handles of their factors are not to be used any more, and are listed as consumed with their batch.
  /// @throws OutsideWindowError, NotFiniteError for a stamp, and what `ISAM2::update` throws.
  ISAM2Result update(const NonlinearFactorGraph& newFactors = {}, const Values& newValues = {},
                     const KeyTimestampMap& timestamps = {}, const std::vector<FactorHandle>& removeFactors = {});
  /// The general form. The variables that `edit` removes or marginalizes go whatever their age, kept ones too.
  ISAM2Result update(ISAM2Edit edit, const KeyTimestampMap& timestamps = {});

  /// This variable never departs by age, nor counts towards a `WindowSize`. It may be one that is yet to come.
  void keep(Key key) { window_.keep(key); }
  /// Undoes `keep`. If the variable is old, it departs in the next update.
  void release(Key key) { window_.release(key); }

  /// See `ISAM2::converge`.
  ISAM2Result converge(int maxIterations = 200);

  /// Whether the window holds this variable.
  [[nodiscard]] bool valueExists(Key key) const;
  [[nodiscard]] Values calculateEstimate() const;
  /// @throws OutsideWindowError, WrongTypeError
  template <class T>
  [[nodiscard]] T calculateEstimate(Key key) const {
    return isam_.calculateEstimate<T>(checked(key));
  }
  /// @throws OutsideWindowError
  [[nodiscard]] Matrix marginalCovariance(Key key) const { return isam_.marginalCovariance(checked(key)); }

  /// Of the variables in the window.
  [[nodiscard]] const KeyTimestampMap& timestamps() const { return window_.stamps(); }
  [[nodiscard]] const std::set<Key>& keptKeys() const { return window_.kept(); }
  /// The factors in the window, oldest first, marginal ones included.
  [[nodiscard]] NonlinearFactorGraph getFactors() const;
  /// For all other reads. It also holds the departed variables that wait for their batch.
  [[nodiscard]] const ISAM2& getISAM2() const { return isam_; }

 private:
  friend struct nonlinear::SolverAccess;

  IncrementalFixedLagSmoother(detail::TimeWindow window, ISAM2 isam, KeyVector waiting)
      : window_(std::move(window)), isam_(std::move(isam)), waiting_(std::move(waiting)) {}

  [[nodiscard]] Key checked(Key key) const;
  void requireInWindow(const ISAM2Edit& edit, const KeyTimestampMap& timestamps) const;
  ISAM2Result slide(ISAM2Edit& edit, const KeyVector& expired, KeyVector& waiting);

  detail::TimeWindow window_;
  ISAM2 isam_;
  KeyVector waiting_;  // Departed but not yet marginalized; ascending.
};

}  // namespace bonsam
