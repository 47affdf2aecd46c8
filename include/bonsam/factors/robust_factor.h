#pragma once

#include <cstddef>

#include "bonsam/core/export.h"
#include "bonsam/factors/nonlinear_factor.h"
#include "bonsam/factors/robust_loss.h"

namespace bonsam {

/// Puts a robust loss on a factor that has no noise model to carry one, such as a scan match that gives a Hessian.
/// The distance is the root of twice that factor's error. The factor is linearized by itself, never in a batch.
class BONSAM_EXPORT RobustFactor final : public NonlinearFactor {
 public:
  /// @throws InvalidArgumentError if either is null or the factor is robust already, and from `linearize` if the factor
  ///         writes exact rows.
  RobustFactor(noiseModel::mEstimator::Base::shared_ptr loss, NonlinearFactor::shared_ptr factor);

  [[nodiscard]] const noiseModel::mEstimator::Base::shared_ptr& robust() const { return loss_; }
  [[nodiscard]] const NonlinearFactor::shared_ptr& factor() const { return factor_; }

  [[nodiscard]] const VariableType& argumentType(std::size_t slot) const override {
    return factor_->argumentType(slot);
  }
  [[nodiscard]] std::size_t dim() const override { return factor_->dim(); }
  [[nodiscard]] FactorPolicy policy() const override;
  void linearize(FactorArguments arguments, Linearization& result) const override;
  int whitenedResidual(FactorArguments arguments, double* residual) const override;
  [[nodiscard]] double errorAt(FactorArguments arguments) const override;
  [[nodiscard]] double weightAt(FactorArguments arguments) const override;
  /// The copy shares the factor inside, which keeps its keys if the copy is rekeyed.
  [[nodiscard]] NonlinearFactor::shared_ptr clone() const override;

 private:
  [[nodiscard]] double distanceAt(FactorArguments arguments) const;

  noiseModel::mEstimator::Base::shared_ptr loss_;
  NonlinearFactor::shared_ptr factor_;
};

}  // namespace bonsam
