#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bonsam {

enum class Factorization {
  Automatic,  ///< Cholesky, and QR for as long as Cholesky would lose digits.
  QR,
};

/// The defaults need no tuning: they keep the estimate at the optimum, whatever the units and the noise's scale.
/// GTSAM's defaults are `relinearizeThreshold = 0.1`, `relinearizeSkip = 10` and `wildfireThreshold = 0.001`.
struct ISAM2Params {
  /// Unset, the solver measures the error that stale linearizations cause, and takes Gauss-Newton steps within each
  /// update until that is small. Set, a variable is relinearized once its step reaches this size on any axis, and an
  /// update is one Gauss-Newton step.
  std::optional<double> relinearizeThreshold;

  /// Thresholds for each axis, by the name of the variable's type ("Pose2"). They need `relinearizeThreshold`, which
  /// serves the other types.
  std::map<std::string, std::vector<double>> relinearizeThresholdByType;

  /// Relinearization is considered at every this-many-th update.
  int relinearizeSkip = 1;

  /// The most variables that one update may relinearize. The rest wait for later updates, most urgent first.
  std::optional<std::size_t> relinearizeBudget;

  /// Back-substitution stops where a variable changed by less than this on every axis. Unset, the bound follows each
  /// axis's stiffness and the size of the residuals.
  std::optional<double> wildfireThreshold;

  /// Set, steps are Powell's dogleg steps within a trust region that starts at this Euclidean radius, and none raises
  /// the error. Unset, they are Gauss-Newton steps.
  std::optional<double> doglegRadius;

  Factorization factorization = Factorization::Automatic;

  /// Refuse, with UndeterminedError, an update that leaves any direction free.
  bool strict = false;

  /// Fill `ISAM2Result::movedKeys`.
  bool listMovedKeys = false;

  /// The most threads for wide updates; 0 takes what the caller's task arena has. Results do not depend on it.
  int threads = 0;
};

}  // namespace bonsam
