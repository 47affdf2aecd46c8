#pragma once

#include <vector>

#include "bonsam/core/factor_handle.h"
#include "bonsam/factors/noise_model.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/values.h"

namespace bonsam {

/// Any mix of changes to a solver, made by one update with one re-elimination. They apply in the order listed here.
struct ISAM2Edit {
  struct Replacement {
    FactorHandle handle;
    NonlinearFactor::shared_ptr factor;
  };
  struct NoiseChange {
    FactorHandle handle;
    SharedNoiseModel noiseModel;
  };
  struct Fix {
    Key key;
    std::vector<int> axes = {};  ///< Of the variable's tangent; none means all.
  };

  std::vector<FactorHandle> removeFactors;
  Values newValues;
  /// Each handle goes on to name the new factor, whose keys may differ.
  std::vector<Replacement> replaceFactors;
  /// The solver takes a copy of the factor with the new noise; the handle stays.
  std::vector<NoiseChange> changeNoise;
  /// Their factors go with them. Their keys can be used again from the next update on.
  KeyVector removeVariables;
  NonlinearFactorGraph newFactors;
  /// Restarts these variables from the given values. For a fixed variable, that is where it then stays.
  Values overwriteValues;
  KeyVector freeVariables;
  /// Holds these axes where they are now, with zero variance. It replaces any earlier choice of axes.
  std::vector<Fix> fixVariables;
  /// From now on, Jacobians are taken with these variables at their present estimates, and only residuals follow them.
  /// A factor whose Jacobian has since changed by more than twice its size goes back to the present one.
  KeyVector freezeJacobians;
  /// These variables leave, and their factors are replaced by `MarginalFactor`s on their neighbours: the Gaussian
  /// marginal at the linearization point. An update that gives them factors, or does more than add, is solved first.
  KeyVector marginalize;

  /// Freezes the Jacobians of the variables that get a marginal factor, at their linearization points. Without it,
  /// directions that nothing observes gain information as the estimate moves on.
  bool freezesSeparator = true;
  /// Ends the update by replacing all factors with one `MarginalFactor`, as a filter does. It is dense.
  bool condense = false;
  /// Considers relinearization in this update, whatever `ISAM2Params::relinearizeSkip` says.
  bool forceRelinearize = false;
};

}  // namespace bonsam
