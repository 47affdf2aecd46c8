#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <typeinfo>
#include <utility>

#include "bonsam/core/export.h"
#include "bonsam/factors/noise_model.h"
#include "bonsam/factors/nonlinear_factor.h"

namespace bonsam {

/// A factor that is a residual under a noise model: the part of `ResidualFactor` that is the same for all types.
class BONSAM_EXPORT NoiseModelFactor : public NonlinearFactor {
 public:
  using shared_ptr = std::shared_ptr<NoiseModelFactor>;

  [[nodiscard]] const SharedNoiseModel& noiseModel() const { return model_; }
  [[nodiscard]] std::size_t dim() const override { return model_->dim(); }
  [[nodiscard]] NonlinearFactor::shared_ptr withNoiseModel(const SharedNoiseModel& model) const override;

 protected:
  NoiseModelFactor(SharedNoiseModel model, Keys keys) : NonlinearFactor(std::move(keys)), model_(std::move(model)) {}

  /// For constructors. `rows` is Eigen::Dynamic if any number will do.
  /// @throws InvalidNoiseModelError if the model is null; DimensionError if it has another dimension.
  void requireNoiseDimension(std::ptrdiff_t rows, const std::type_info& factorClass) const {
    if (!fits(model_, rows)) refuseNoiseModel(model_, rows, factorClass);
  }

  // Each throws a DimensionError that names this factor.
  [[noreturn]] void refuseResidual(std::ptrdiff_t rows) const;
  [[noreturn]] void refuseUnsetJacobian(std::size_t slot) const;
  [[noreturn]] void refuseJacobian(std::size_t slot, std::ptrdiff_t rows, std::ptrdiff_t columns, int dimension) const;
  [[noreturn]] void refuseArguments(const std::exception& cause) const;

 private:
  static bool fits(const SharedNoiseModel& model, std::ptrdiff_t rows) {
    return model && (rows == Eigen::Dynamic || static_cast<std::ptrdiff_t>(model->dim()) == rows);
  }
  [[noreturn]] void refuseNoiseModel(const SharedNoiseModel& model, std::ptrdiff_t rows,
                                     const std::type_info& factorClass) const;

  SharedNoiseModel model_;
};

}  // namespace bonsam
