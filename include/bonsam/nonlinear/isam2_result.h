#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bonsam/core/factor_handle.h"
#include "bonsam/core/key.h"
#include "bonsam/core/small_vector.h"
#include "bonsam/factors/values.h"

namespace bonsam {

/// Variables that can move together at no cost.
struct UndeterminedGroup {
  /// An update's result lists this many keys at most, so that it stays cheap; `ISAM2::diagnose` lists them all.
  static constexpr std::size_t kMostKeysInResult = 64;

  KeyVector keys;  ///< Ascending.
  std::size_t freeDirections = 0;
  /// Nothing ties these variables to the world, and the oldest of them is held still. Otherwise the free directions
  /// take the minimum-norm step.
  bool unanchored = false;
};

/// What the factors leave undetermined.
struct Diagnosis {
  std::vector<UndeterminedGroup> groups;
  std::string text;  ///< A line for each group: which variables and axes are free, why, and the remedy.
};

struct ISAM2Result {
  SmallVector<FactorHandle, 8> newFactorHandles;   ///< One for each new factor, in order.
  std::vector<FactorHandle> removedWithVariables;  ///< The factors that went because a variable of theirs was removed.

  Values marginalized;                   ///< The last estimates of the variables that were marginalized.
  KeyVector marginalizedWithoutFactors;  ///< Those of them that had no factor left, or never had one; ascending.
  /// The factors that marginalization consumed, oldest first. New factors and earlier marginals may be among them.
  std::vector<FactorHandle> consumedFactors;
  std::vector<FactorHandle> marginalFactors;  ///< The `MarginalFactor`s that took their place.

  // The counts are summed over the Gauss-Newton steps.
  std::size_t variablesRelinearized = 0;
  std::size_t factorsLinearized = 0;
  std::size_t variablesReeliminated = 0;
  int iterations = 0;  ///< Gauss-Newton steps taken; 0 if there was nothing to do.

  /// No variable is known to be due for relinearization.
  bool converged = false;
  bool usedQR = false;

  std::vector<UndeterminedGroup> undetermined;  ///< Of the whole graph, not of this update alone.
  KeyVector movedKeys;                          ///< Whose estimate changed, if `ISAM2Params::listMovedKeys`.
};

}  // namespace bonsam
