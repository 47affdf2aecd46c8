#pragma once

#include <functional>

#include "bonsam/factors/values.h"
#include "bonsam/nonlinear/batch_summary.h"
#include "bonsam/nonlinear/isam2_params.h"

namespace bonsam {

enum class OrderingType {
  Automatic,  ///< Minimum degree, unless nested dissection is worth computing and turns out cheaper.
  MinimumDegree,
  NestedDissection,
};

/// What all batch optimizers take. Names and defaults are GTSAM's where it has them.
struct NonlinearOptimizerParams {
  /// For one call of `optimize`.
  int maxIterations = 100;
  /// Stop once an iteration gains at most this share of the error, or this much of it.
  double relativeErrorTol = 1e-5;
  double absoluteErrorTol = 1e-5;
  /// Stop once the error is at most this.
  double errorTol = 0;

  /// Called after each iteration of `optimize`, with the estimate. Return false to stop.
  std::function<bool(const IterationSummary&, const Values&)> onIteration;

  OrderingType orderingType = OrderingType::Automatic;
  Factorization factorization = Factorization::Automatic;
  /// The most threads; 0 takes what the caller's task arena has. Results do not depend on it.
  int threads = 0;
};

struct GaussNewtonParams : NonlinearOptimizerParams {};

struct LevenbergMarquardtParams : NonlinearOptimizerParams {
  double lambdaInitial = 1e-5;
  /// Lambda is multiplied by this after a refused step, and divided by it after a taken one.
  double lambdaFactor = 10;
  double lambdaUpperBound = 1e5;
  double lambdaLowerBound = 0;
  /// A step is taken if it gains more than this share of what the linear model promised.
  double minModelFidelity = 1e-3;
  /// If false, lambda follows that share after a taken step, and its factor doubles with each refusal (Nielsen, 1999).
  bool useFixedLambdaFactor = true;
  /// Damp by lambda times the Hessian's diagonal, kept within these bounds, in place of lambda times the identity.
  bool diagonalDamping = false;
  double minDiagonal = 1e-6;
  double maxDiagonal = 1e32;
};

struct DoglegParams : NonlinearOptimizerParams {
  /// The trust region's first radius: the Euclidean length of a step in all variables together.
  double deltaInitial = 1;
};

}  // namespace bonsam
