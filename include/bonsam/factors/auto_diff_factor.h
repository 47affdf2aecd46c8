#pragma once

#include <Eigen/Core>
#include <array>
#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "bonsam/factors/detail/dual_seed.h"
#include "bonsam/factors/dual.h"
#include "bonsam/factors/residual_factor.h"

namespace bonsam {
namespace detail {

template <class T>
struct ScalarTypeOf {
  using Type = T;
};
template <template <class> class Geometry, class Scalar>
struct ScalarTypeOf<Geometry<Scalar>> {
  using Type = Scalar;
};
template <class Scalar, int Rows>
struct ScalarTypeOf<Eigen::Matrix<Scalar, Rows, 1>> {
  using Type = Scalar;
};

template <class Scalar>
Eigen::Matrix<Scalar, 1, 1> asColumn(const Scalar& number) {
  return Eigen::Matrix<Scalar, 1, 1>::Constant(number);
}
template <class Scalar, int Rows>
Eigen::Matrix<Scalar, Rows, 1> asColumn(const Eigen::Matrix<Scalar, Rows, 1>& column) {
  return column;
}

template <class Result>
constexpr int rowsOfResidual() {
  if constexpr (std::is_same_v<Result, double>) {
    return 1;
  } else {
    static_assert(std::is_same_v<Result, Eigen::Matrix<double, Result::RowsAtCompileTime, 1>>,
                  "Return a number or a column vector. An Eigen expression would refer to the residual's dead "
                  "temporaries: call .eval() on it.");
    static_assert(Result::RowsAtCompileTime > 0, "Automatic differentiation needs a residual of fixed size.");
    return Result::RowsAtCompileTime;
  }
}

template <class Function, class... Types>
inline constexpr int kRowsOf = rowsOfResidual<std::decay_t<std::invoke_result_t<const Function&, const Types&...>>>();

}  // namespace detail

/// The number type of a residual's argument, double or a `Dual`: `measured.cast<ScalarOf<decltype(pose)>>()`.
template <class Argument>
using ScalarOf = typename detail::ScalarTypeOf<std::decay_t<Argument>>::Type;

/// A factor that is given by its residual alone, and has exact Jacobians by dual numbers.
///
/// `Function` is a generic lambda or functor without side effects. It takes the variables, with doubles or with `Dual`s
/// for their numbers, and returns a number or a column vector of fixed size. A variable of the user's own type needs
/// the members `cast<Scalar>()` and `retract`, for any scalar.
template <class Function, class... Types>
class AutoDiffFactor final
    : public ResidualFactor<AutoDiffFactor<Function, Types...>, detail::kRowsOf<Function, Types...>, Types...> {
  static_assert(((kDimensionOf<Types> > 0) && ...), "Automatic differentiation needs variables of fixed dimension.");
  static constexpr int kRows = detail::kRowsOf<Function, Types...>;
  using Residual = Eigen::Matrix<double, kRows, 1>;
  template <class T>
  using Jacobian = OptionalJacobian<kRows, kDimensionOf<T>>;
  template <class>
  using KeyFor = Key;

 public:
  /// @throws InvalidNoiseModelError if `model` is null; DimensionError if it does not fit the residual.
  AutoDiffFactor(SharedNoiseModel model, KeyFor<Types>... keys, Function function)
      : AutoDiffFactor::ResidualFactor(std::move(model), keys...), function_(std::move(function)) {}

  [[nodiscard]] const Function& function() const { return function_; }

  Residual evaluateError(const Types&... values, Jacobian<Types>... jacobians) const {
    if ((!jacobians && ...)) return detail::asColumn(function_(values...));
#if defined(__x86_64__) && !defined(__AVX2__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return withAvx2(values..., jacobians...);
#endif
    return withDuals(values..., jacobians...);
  }

 private:
  using Scalar = Dual<(kDimensionOf<Types> + ...)>;
  using Slots = std::index_sequence_for<Types...>;

  static constexpr int firstAxis(std::size_t slot) {
    constexpr std::array<int, sizeof...(Types)> kDimensions{kDimensionOf<Types>...};
    int sum = 0;
    for (std::size_t i = 0; i < slot; ++i) sum += kDimensions[i];
    return sum;
  }

  template <std::size_t... Slot>
  Residual differentiate(std::index_sequence<Slot...> /*slots*/, const Types&... values,
                         const Jacobian<Types>&... jacobians) const {
    const Eigen::Matrix<Scalar, kRows, 1> duals =
        detail::asColumn(function_(detail::DualSeed::of<Scalar, firstAxis(Slot)>(values)...));
    const auto store = [&](const auto& jacobian, int first) {
      for (int j = 0; jacobian && j < jacobian->cols(); ++j) {
        for (int i = 0; i < kRows; ++i) (*jacobian)(i, j) = duals[i].derivative(first + j);
      }
    };
    (store(jacobians, firstAxis(Slot)), ...);
    return duals.unaryExpr([](const Scalar& dual) { return dual.value(); });
  }

  // Flattening puts the whole residual in one function, where the derivatives stay in vector registers.
  [[gnu::flatten]] Residual withDuals(const Types&... values, const Jacobian<Types>&... jacobians) const {
    return differentiate(Slots{}, values..., jacobians...);
  }
#if defined(__x86_64__) && !defined(__AVX2__)
  [[gnu::flatten, gnu::target("avx2,fma")]] Residual withAvx2(const Types&... values,
                                                              const Jacobian<Types>&... jacobians) const {
    return differentiate(Slots{}, values..., jacobians...);
  }
#endif

  Function function_;
};

/// An `AutoDiffFactor` on variables of the given types:
///
///     graph.push_back(makeAutoDiffFactor<Pose3>(noise, {key}, [z](const auto& pose) { return pose.z() - z; }));
template <class... Types, class Function>
std::shared_ptr<AutoDiffFactor<Function, Types...>> makeAutoDiffFactor(SharedNoiseModel model,
                                                                       const std::array<Key, sizeof...(Types)>& keys,
                                                                       Function function) {
  const auto make = [&](auto... key) {
    return std::make_shared<AutoDiffFactor<Function, Types...>>(std::move(model), key..., std::move(function));
  };
  return std::apply(make, keys);
}

}  // namespace bonsam
