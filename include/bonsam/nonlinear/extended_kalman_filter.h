#pragma once

#include <memory>
#include <type_traits>

#include "bonsam/core/export.h"
#include "bonsam/nonlinear/isam2.h"

namespace bonsam {

/// The window of one: an `ISAM2` that linearizes each factor once, at the present state, and holds a single Gaussian.
///
/// The state is any set of variables, such as a pose and a map. Models are factors, so their noise is additive in the
/// residual. A step costs the cube of the state's dimension and is all-or-nothing; it throws what `ISAM2::update` does.
class BONSAM_EXPORT ExtendedKalmanFilter {
 public:
  /// Starts from what `priors`, linearized at `initial`, tell. They may leave directions undetermined.
  ExtendedKalmanFilter(const NonlinearFactorGraph& priors, const Values& initial);
  /// Starts from one variable with this mean and noise.
  template <class T>
  ExtendedKalmanFilter(Key key, const T& mean, const SharedNoiseModel& noise)
      : ExtendedKalmanFilter(graphOf(PriorFactor<T>(key, mean, noise)), valuesOf(key, mean)) {}

  /// The variables of `predicted` take the place of `departing`, as `motion` tells. Give the motion model's own
  /// prediction, since that is where it is linearized.
  void predict(const NonlinearFactorGraph& motion, const Values& predicted, const KeyVector& departing);
  /// The factor's first variable departs, and its last is the new one.
  template <class Factor, class T>
  void predict(const Factor& motion, const T& predicted) {
    predict(graphOf(motion), valuesOf(motion.back(), predicted), {motion.front()});
  }

  /// Takes in measurements, all linearized at one state, and guesses for variables that are seen for the first time.
  void update(const NonlinearFactorGraph& measurements, const Values& newValues = {});
  template <class Factor, class = std::enable_if_t<std::is_base_of_v<NonlinearFactor, Factor>>>
  void update(const Factor& measurement) {
    update(graphOf(measurement));
  }

  [[nodiscard]] Values state() const { return isam_.calculateEstimate(); }
  template <class T>
  [[nodiscard]] T state(Key key) const {
    return isam_.calculateEstimate<T>(key);
  }
  /// See `ISAM2::marginalCovariance`.
  [[nodiscard]] Matrix covariance(Key key) const { return isam_.marginalCovariance(key); }
  /// For all other reads.
  [[nodiscard]] const ISAM2& getISAM2() const { return isam_; }

 private:
  template <class Factor>
  static NonlinearFactorGraph graphOf(const Factor& factor) {
    NonlinearFactorGraph graph;
    graph.push_back(factor);
    return graph;
  }
  template <class T>
  static Values valuesOf(Key key, const T& value) {
    Values values;
    values.insert(key, value);
    return values;
  }

  ISAM2 isam_;
};

}  // namespace bonsam
