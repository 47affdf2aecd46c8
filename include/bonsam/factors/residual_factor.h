#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "bonsam/core/errors.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/noise_model_factor.h"
#include "bonsam/factors/optional_jacobian.h"
#include "bonsam/factors/traits.h"
#include "bonsam/factors/value.h"

namespace bonsam {

/// The base of a factor with a residual of `Rows` entries over variables of the given types. `Derived` supplies the
/// residual, unwhitened, and each Jacobian that is asked for:
///
///     struct HeightFactor : ResidualFactor<HeightFactor, 1, Pose3> {
///       HeightFactor(Key key, double z, SharedNoiseModel model) : ResidualFactor(std::move(model), key), z(z) {}
///       Vector1 evaluateError(const Pose3& pose, OptionalJacobian<1, 6> H) const {
///         if (H) *H << 0, 0, 0, pose.rotation().matrix().row(2);
///         return Vector1(pose.z() - z);
///       }
///       double z;
///     };
///
/// `evaluateError` must be free of side effects, since a solver calls it at will. `Derived` may also hide
/// `kAllowsWorkerThreads` and `active`. With fixed sizes nothing is allocated. `Rows` and the variables' dimensions may
/// be Eigen::Dynamic; a residual or Jacobian of the wrong shape, or one left unset, then throws DimensionError.
template <class Derived, int Rows, class... Types>
class ResidualFactor : public NoiseModelFactor {
  static_assert(sizeof...(Types) > 0, "A factor needs a variable.");
  template <class>
  using KeyFor = Key;

 public:
  using shared_ptr = std::shared_ptr<Derived>;
  using Residual = Eigen::Matrix<double, Rows, 1>;

  /// Whether a solver's worker threads may call `evaluateError`.
  static constexpr bool kAllowsWorkerThreads = false;
  /// Where this is false the factor has no error and no influence.
  [[nodiscard]] bool active(const Types&... /*values*/) const { return true; }

  /// The keys, numbered from 1.
  template <std::size_t Number = 1>
  [[nodiscard]] Key key() const {
    static_assert(Number >= 1 && Number <= sizeof...(Types));
    return keys()[Number - 1];
  }
  [[nodiscard]] Key key1() const { return key<1>(); }
  [[nodiscard]] Key key2() const { return key<2>(); }
  [[nodiscard]] Key key3() const { return key<3>(); }

  /// The residual at `values`.
  /// @throws UnknownKeyError, WrongTypeError
  [[nodiscard]] Vector unwhitenedError(const Values& values) const {
    return residualAt(FactorArguments(detail::gatherArguments(*this, values).data()), Slots{});
  }
  [[nodiscard]] Vector whitenedError(const Values& values) const {
    return noiseModel()->whiten(unwhitenedError(values));
  }

  [[nodiscard]] const VariableType& argumentType(std::size_t slot) const final {
    return *std::array<const VariableType*, sizeof...(Types)>{&variableType<Types>()...}[slot];
  }
  [[nodiscard]] std::size_t dim() const final { return static_cast<std::size_t>(rowCount()); }
  [[nodiscard]] FactorPolicy policy() const override {
    return {Derived::kAllowsWorkerThreads, true, nullptr, noiseModel()->robustLoss() != nullptr};
  }

  void linearize(FactorArguments arguments, Linearization& result) const final {
    if (!isActive(arguments, Slots{})) {
      result.rows = result.exactRows = 0;
    } else if constexpr (kIsFixed) {
      writeFixedRows(arguments, result.data, Slots{});
      noiseModel()->template whiten<Rows, kFixedColumns>(result);
    } else {
      writeDynamicRows(arguments, result, Slots{});
      noiseModel()->whiten(result);
    }
  }

  int whitenedResidual(FactorArguments arguments, double* residual) const final {
    if (!isActive(arguments, Slots{})) return 0;
    Eigen::Map<Residual>(residual, rowCount()) = residualAt(arguments, Slots{});
    noiseModel()->template whitenRows<Rows, 1>(residual);
    return rowCount();
  }

  [[nodiscard]] double errorAt(FactorArguments arguments) const final {
    return isActive(arguments, Slots{}) ? noiseModel()->loss(squaredDistanceAt(arguments)) : 0;
  }

  [[nodiscard]] double weightAt(FactorArguments arguments) const final {
    const auto* loss = noiseModel()->robustLoss();
    return loss != nullptr && isActive(arguments, Slots{}) ? loss->weight(std::sqrt(squaredDistanceAt(arguments))) : 1;
  }

  [[nodiscard]] NonlinearFactor::shared_ptr clone() const override {
    if constexpr (std::is_copy_constructible_v<Derived>) {
      // A class derived from `Derived` would be sliced.
      if (typeid(*this) == typeid(Derived)) return std::make_shared<Derived>(derived());
    }
    return NonlinearFactor::clone();  // NOLINT(bugprone-parent-virtual-call): it throws the error.
  }

 protected:
  /// @throws InvalidNoiseModelError if `model` is null; DimensionError if its dimension is not `Rows`.
  ResidualFactor(SharedNoiseModel model, KeyFor<Types>... keys) : NoiseModelFactor(std::move(model), {keys...}) {
    requireNoiseDimension(Rows, typeid(Derived));
  }

 private:
  using Slots = std::index_sequence_for<Types...>;
  static constexpr bool kIsFixed = Rows != Eigen::Dynamic && ((kDimensionOf<Types> != Eigen::Dynamic) && ...);
  static constexpr int kFixedColumns = (kDimensionOf<Types> + ... + 1);
  /// What `evaluateError` is handed for a variable of type T.
  template <class T>
  using JacobianFor = std::conditional_t<kIsFixed, Eigen::Matrix<double, Rows, kDimensionOf<T>>, Matrix>;

  [[nodiscard]] const Derived& derived() const { return static_cast<const Derived&>(*this); }
  [[nodiscard]] int rowCount() const { return Rows == Eigen::Dynamic ? static_cast<int>(noiseModel()->dim()) : Rows; }

  template <std::size_t... Slot>
  [[nodiscard]] bool isActive(FactorArguments arguments, std::index_sequence<Slot...> /*slots*/) const {
    return derived().active(arguments.at<Types>(Slot)...);
  }

  template <class Result>
  [[nodiscard]] EIGEN_ALWAYS_INLINE Residual checked(const Result& residual) const {
    if (residual.rows() != rowCount() || residual.cols() != 1) refuseResidual(residual.size());
    return residual;
  }

  EIGEN_ALWAYS_INLINE Residual evaluate(const Types&... values, JacobianFor<Types>*... jacobians) const {
    if constexpr (kIsFixed) {
      return checked(derived().evaluateError(values..., jacobians...));
    } else {
      Vector residual;
      try {
        residual = derived().evaluateError(values..., jacobians...);
      } catch (const DimensionError& cause) {
        refuseArguments(cause);
      }
      return checked(residual);
    }
  }

  template <std::size_t... Slot>
  [[nodiscard]] EIGEN_ALWAYS_INLINE Residual residualAt(FactorArguments arguments,
                                                        std::index_sequence<Slot...> /*slots*/) const {
    return evaluate(arguments.at<Types>(Slot)..., static_cast<JacobianFor<Types>*>(nullptr)...);
  }

  [[nodiscard]] double squaredDistanceAt(FactorArguments arguments) const {
    Residual residual = residualAt(arguments, Slots{});
    return noiseModel()->squaredDistanceInPlace(residual.data());
  }

  /// Copies a Jacobian into rows of `width` entries, and returns the place to its right.
  template <class Block>
  EIGEN_ALWAYS_INLINE double* place(std::size_t slot, const Block& block, double* target, Eigen::Index width) const {
    if (block.size() > 0 && detail::isUnset(block.coeff(0, 0))) refuseUnsetJacobian(slot);
    for (Eigen::Index i = 0; i < block.rows(); ++i) {
      for (Eigen::Index j = 0; j < block.cols(); ++j) target[i * width + j] = block.coeff(i, j);
    }
    return target + block.cols();
  }

  template <std::size_t... Slot>
  EIGEN_ALWAYS_INLINE void writeFixedRows(FactorArguments arguments, double* target,
                                          std::index_sequence<Slot...> /*slots*/) const {
    std::tuple<JacobianFor<Types>...> jacobians;
    (std::get<Slot>(jacobians).setConstant(detail::unsetEntry()), ...);
    const Residual residual = evaluate(arguments.at<Types>(Slot)..., &std::get<Slot>(jacobians)...);
    ((target = place(Slot, std::get<Slot>(jacobians), target, kFixedColumns)), ...);
    for (Eigen::Index i = 0; i < Rows; ++i) target[i * kFixedColumns] = -residual[i];
  }

  template <std::size_t... Slot>
  void writeDynamicRows(FactorArguments arguments, Linearization& result,
                        std::index_sequence<Slot...> /*slots*/) const {
    std::array<Matrix, sizeof...(Types)> jacobians;
    const std::array<int, sizeof...(Types)> dimensions{dimensionOf(arguments.at<Types>(Slot))...};
    const Residual residual = evaluate(arguments.at<Types>(Slot)..., &jacobians[Slot]...);
    double* target = result.data;
    for (std::size_t slot = 0; slot < jacobians.size(); ++slot) {
      const Matrix& block = jacobians[slot];
      if (block.rows() != rowCount() || block.cols() != dimensions[slot]) {
        refuseJacobian(slot, block.rows(), block.cols(), dimensions[slot]);
      }
      target = place(slot, block, target, result.columns);
    }
    for (Eigen::Index i = 0; i < residual.size(); ++i) target[i * result.columns] = -residual[i];
  }
};

}  // namespace bonsam
