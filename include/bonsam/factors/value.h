#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <new>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "bonsam/core/errors.h"
#include "bonsam/core/export.h"
#include "bonsam/factors/traits.h"
#include "bonsam/factors/variable_type.h"

namespace bonsam {

/// The descriptor through which the library handles a T, made from `traits<T>`.
template <class T>
const VariableType& variableType();

/// A variable's value, of any type: what `Values` holds.
class BONSAM_EXPORT Value {
 public:
  virtual ~Value();

  [[nodiscard]] virtual const VariableType& type() const = 0;
  /// The object of that type.
  [[nodiscard]] virtual const void* payload() const = 0;

  [[nodiscard]] std::size_t dim() const { return static_cast<std::size_t>(type().dimension(payload())); }

  /// The object if it is a T, else null.
  template <class T>
  [[nodiscard]] const T* tryCast() const;

  /// @throws WrongTypeError
  template <class T>
  [[nodiscard]] const T& cast() const {
    if (const T* object = tryCast<T>()) return *object;
    refuseCast(variableType<T>());
  }

 protected:
  Value() = default;
  Value(const Value&) = default;
  Value& operator=(const Value&) = default;

 private:
  [[noreturn]] void refuseCast(const VariableType& wanted) const;
};

/// The `Value` that holds a T.
template <class T>
class GenericValue final : public Value {
 public:
  explicit GenericValue(const T& value) : value_(value) {}  // NOLINT(modernize-pass-by-value): T may be over-aligned.

  [[nodiscard]] const T& value() const { return value_; }
  [[nodiscard]] T& value() { return value_; }
  [[nodiscard]] const VariableType& type() const override { return variableType<T>(); }
  [[nodiscard]] const void* payload() const override { return &value_; }

 private:
  T value_;
};

template <class T>
const T* Value::tryCast() const {
  return typeid(*this) == typeid(GenericValue<T>) ? &static_cast<const GenericValue<T>*>(this)->value() : nullptr;
}

namespace detail {

/// The name of a type as C++ spells it.
BONSAM_EXPORT std::string demangledName(const std::type_info& type);

template <class T>
using DeclaredName = decltype(traits<T>::name);

template <class T>
inline constexpr bool kIsPlain = std::is_trivially_copyable_v<T>;
template <int Size>
inline constexpr bool kIsPlain<Eigen::Matrix<double, Size, 1>> = Size != Eigen::Dynamic;

/// The functions of T's descriptor.
template <class T>
struct ErasedOperations {
  static const T& in(const void* value) { return *static_cast<const T*>(value); }
  static T& out(void* value) { return *static_cast<T*>(value); }

  static constexpr const char* name() {
    if constexpr (kCompiles<DeclaredName, T>) {
      return traits<T>::name;
    } else {
      return spelledName();
    }
  }
  static const char* spelledName() {
    static const std::string spelling = demangledName(typeid(T));
    return spelling.c_str();
  }

  static void copyConstruct(const void* from, void* storage) { ::new (storage) T(in(from)); }
  static void destroy(void* value) noexcept { out(value).~T(); }
  static int dimension(const void* value) { return dimensionOf(in(value)); }
  static bool isFinite(const void* value) { return isFiniteValue(in(value)); }
  static void retract(const void* origin, const double* delta, void* result) {
    out(result) = traits<T>::Retract(in(origin), Eigen::Map<const TangentOf<T>>(delta, dimension(origin)));
  }
  static void localCoordinates(const void* origin, const void* other, double* delta) {
    const auto step = traits<T>::Local(in(origin), in(other)).eval();
    if (step.size() != dimension(origin)) {
      throw DimensionError(std::string("traits<") + name() + ">::Local returned " + std::to_string(step.size()) +
                           " entries for a value of dimension " + std::to_string(dimension(origin)) + ".");
    }
    Eigen::Map<TangentOf<T>>(delta, step.size()) = step;
  }
  static void constructBox(const void* from, void* storage) { ::new (storage) GenericValue<T>(in(from)); }
  static void assign(const void* from, void* to) { out(to) = T(in(from)); }
};

}  // namespace detail

template <class T>
const VariableType& variableType() {
  using Operations = detail::ErasedOperations<T>;
  static const VariableType type{&typeid(T),
                                 Operations::name(),
                                 sizeof(T),
                                 alignof(T),
                                 &Operations::copyConstruct,
                                 std::is_trivially_destructible_v<T> ? nullptr : &Operations::destroy,
                                 &Operations::dimension,
                                 &Operations::isFinite,
                                 &Operations::retract,
                                 &Operations::localCoordinates,
                                 detail::kIsPlain<T>,
                                 sizeof(GenericValue<T>),
                                 alignof(GenericValue<T>),
                                 &Operations::constructBox,
                                 std::is_nothrow_move_assignable_v<T> ? &Operations::assign : nullptr};
  return type;
}

}  // namespace bonsam
