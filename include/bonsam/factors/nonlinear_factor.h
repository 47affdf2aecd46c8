#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <typeinfo>
#include <utility>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/core/linearization.h"
#include "bonsam/core/small_vector.h"
#include "bonsam/core/span.h"
#include "bonsam/factors/variable_type.h"

namespace bonsam {

class NonlinearFactor;
class Values;

namespace noiseModel {
class Base;
}
using SharedNoiseModel = std::shared_ptr<noiseModel::Base>;

/// The values at which a factor is evaluated, one for each of its keys, in the keys' order.
class FactorArguments {
 public:
  explicit FactorArguments(const void* const* values) : values_(values) {}

  /// T must be the type that the factor's `argumentType(slot)` names; the solver has checked that.
  template <class T>
  [[nodiscard]] const T& at(std::size_t slot) const {
    return *static_cast<const T*>(values_[slot]);
  }

 private:
  const void* const* values_;
};

/// One factor that is due for linearization.
struct LinearizationTask {
  const NonlinearFactor* factor;
  FactorArguments arguments;
  Linearization result;
};

/// Linearizes many factors in one call, on a GPU for instance.
class BONSAM_EXPORT BatchLinearizer {
 public:
  virtual ~BatchLinearizer() = default;

  /// Called on the caller's thread, once per Gauss-Newton step, with all the due factors that name this object.
  virtual void linearize(Span<LinearizationTask> tasks) = 0;
};

/// How a solver may call a factor. Asked once, when the factor is added.
struct FactorPolicy {
  /// Worker threads may call it. Even then, no two threads call one factor at once.
  bool allowsWorkerThreads = false;
  /// `whitenedResidual` is implemented, cheap and free of side effects: a solver calls it at will, to measure how
  /// stale a linearization is. Without it, a factor is only linearized: when it is added, and then at most once per
  /// Gauss-Newton step, in those steps that move the linearization point of one of its variables.
  bool hasCheapResidual = false;
  /// If set, it is called in place of `linearize`. It must outlive the factor.
  BatchLinearizer* batch = nullptr;
  /// Its rows carry a weight that depends on the residual; `weightAt` gives it.
  bool isRobust = false;
};

/// A term of the cost, over a few variables. Most factors derive from `ResidualFactor`, which supplies all of this
/// from one function; those with run-time sizes, or with a Hessian and no residual, derive from here.
class BONSAM_EXPORT NonlinearFactor {
 public:
  using shared_ptr = std::shared_ptr<NonlinearFactor>;
  using Keys = SmallVector<Key, 2>;

  explicit NonlinearFactor(Keys keys) : keys_(std::move(keys)) {}
  virtual ~NonlinearFactor() = default;

  [[nodiscard]] const Keys& keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] Key front() const { return keys_.front(); }
  [[nodiscard]] Key back() const { return keys_.back(); }

  /// The type that the variable at `keys()[slot]` must have.
  [[nodiscard]] virtual const VariableType& argumentType(std::size_t slot) const = 0;

  /// The most rows that `linearize` will write; asked before each linearization. A factor that gives a Hessian needs
  /// one more than the sum of its variables' dimensions.
  [[nodiscard]] virtual std::size_t dim() const = 0;

  [[nodiscard]] virtual FactorPolicy policy() const { return {}; }

  /// Writes the linear model around `arguments`.
  virtual void linearize(FactorArguments arguments, Linearization& result) const = 0;
  /// `linearize`, or where the policy names a batch, a batch of one.
  void linearizeAlone(FactorArguments arguments, Linearization& result) const;

  /// Writes minus the b that `linearize` would write at `arguments` with no robust weight, and returns the number of
  /// rows. Called only if `policy().hasCheapResidual`.
  virtual int whitenedResidual(FactorArguments /*arguments*/, double* /*residual*/) const { return 0; }

  /// Half the squared whitened residual, or the robust loss; 0 where the factor is inactive.
  [[nodiscard]] virtual double errorAt(FactorArguments arguments) const = 0;

  /// What a robust loss multiplies the factor's information by: near 1 for an inlier, and near 0 for an outlier.
  [[nodiscard]] virtual double weightAt(FactorArguments /*arguments*/) const { return 1; }

  /// `errorAt` and `weightAt` the factor's variables in `values`.
  /// @throws UnknownKeyError, WrongTypeError
  [[nodiscard]] double error(const Values& values) const;
  [[nodiscard]] double weight(const Values& values) const;

  /// The factor's class and keys, for messages: "BetweenFactor<Pose2>(x1, x2)".
  [[nodiscard]] std::string describe() const;

  /// A copy. Every `ResidualFactor` that can be copied has one; other classes override this to offer it.
  /// @throws InvalidArgumentError if the class offers none.
  [[nodiscard]] virtual shared_ptr clone() const;

  /// A `clone` on other variables: one for each slot, or those that `mapping` renames.
  /// @throws DimensionError if the number of keys differs.
  [[nodiscard]] shared_ptr rekey(const KeyVector& keys) const;
  [[nodiscard]] shared_ptr rekey(const std::map<Key, Key>& mapping) const;

  /// A `clone` with other noise.
  /// @throws InvalidArgumentError if the class has no noise model; DimensionError if `model` does not fit.
  [[nodiscard]] virtual shared_ptr withNoiseModel(const SharedNoiseModel& model) const;

 protected:
  /// `describe` for constructors, in which the object does not have its final class yet.
  [[nodiscard]] std::string describeAs(const std::type_info& factorClass) const;

  NonlinearFactor(const NonlinearFactor&) = default;
  NonlinearFactor& operator=(const NonlinearFactor&) = default;

 private:
  Keys keys_;
};

namespace detail {

/// The factor's variables in `values`, for `FactorArguments`.
/// @throws UnknownKeyError, WrongTypeError
BONSAM_EXPORT SmallVector<const void*, 6> gatherArguments(const NonlinearFactor& factor, const Values& values);

}  // namespace detail

}  // namespace bonsam
