#include "bonsam/nonlinear/extended_kalman_filter.h"

namespace bonsam {
namespace {

/// One Gauss-Newton step in each update, from the estimate of the update before.
ISAM2Params filterParams() {
  ISAM2Params params;
  params.relinearizeThreshold = 0;
  params.wildfireThreshold = 0;
  return params;
}

}  // namespace

ExtendedKalmanFilter::ExtendedKalmanFilter(const NonlinearFactorGraph& priors, const Values& initial)
    : isam_(filterParams()) {
  update(priors, initial);
}

void ExtendedKalmanFilter::predict(const NonlinearFactorGraph& motion, const Values& predicted,
                                   const KeyVector& departing) {
  ISAM2Edit edit;
  edit.newValues = predicted;
  edit.newFactors = motion;
  edit.marginalize = departing;
  edit.freezesSeparator = false;
  edit.condense = true;
  isam_.update(edit);
}

void ExtendedKalmanFilter::update(const NonlinearFactorGraph& measurements, const Values& newValues) {
  predict(measurements, newValues, {});
}

}  // namespace bonsam
