#pragma once

#include <memory>

#include "bonsam/core/export.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/values.h"
#include "bonsam/nonlinear/isam2_params.h"
#include "bonsam/nonlinear/isam2_result.h"

namespace bonsam {

/// Incremental smoothing and mapping on a Bayes tree (Kaess et al., IJRR 2012).
class BONSAM_EXPORT ISAM2 {
 public:
  explicit ISAM2(const ISAM2Params& params = {});
  ~ISAM2();

  ISAM2Result update(const NonlinearFactorGraph& newFactors = {}, const Values& newValues = {});
  ISAM2Result converge();

  [[nodiscard]] Values calculateEstimate() const;
  template <class T>
  [[nodiscard]] T calculateEstimate(Key key) const;
  [[nodiscard]] Matrix marginalCovariance(Key key) const;

  /// Half of chi2 at the estimate.
  [[nodiscard]] double error() const;
};

}  // namespace bonsam
