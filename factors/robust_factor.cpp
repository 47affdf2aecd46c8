#include "bonsam/factors/robust_factor.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bonsam/core/errors.h"

namespace bonsam {

RobustFactor::RobustFactor(noiseModel::mEstimator::Base::shared_ptr loss, NonlinearFactor::shared_ptr factor)
    : NonlinearFactor(factor ? factor->keys() : Keys()), loss_(std::move(loss)), factor_(std::move(factor)) {
  if (!loss_ || !factor_) throw InvalidArgumentError("RobustFactor: the loss or the factor is a null pointer.");
  if (factor_->policy().isRobust) {
    throw InvalidArgumentError("RobustFactor: " + factor_->describe() + " has a robust loss already.");
  }
}

FactorPolicy RobustFactor::policy() const {
  FactorPolicy policy = factor_->policy();
  policy.allowsWorkerThreads &= policy.batch == nullptr;
  policy.batch = nullptr;
  policy.isRobust = true;
  return policy;
}

void RobustFactor::linearize(FactorArguments arguments, Linearization& result) const {
  factor_->linearizeAlone(arguments, result);
  if (result.exactRows > 0) {
    throw InvalidArgumentError("RobustFactor: " + factor_->describe() + " has exact rows, which no weight can loosen.");
  }
  if (result.rows <= result.capacity) loss_->reweight(result);  // Otherwise the solver names the mistake.
}

int RobustFactor::whitenedResidual(FactorArguments arguments, double* residual) const {
  return factor_->whitenedResidual(arguments, residual);
}

double RobustFactor::distanceAt(FactorArguments arguments) const {
  return std::sqrt(std::max(2 * factor_->errorAt(arguments), 0.0));
}

double RobustFactor::errorAt(FactorArguments arguments) const { return loss_->loss(distanceAt(arguments)); }

double RobustFactor::weightAt(FactorArguments arguments) const { return loss_->weight(distanceAt(arguments)); }

NonlinearFactor::shared_ptr RobustFactor::clone() const { return std::make_shared<RobustFactor>(*this); }

}  // namespace bonsam
