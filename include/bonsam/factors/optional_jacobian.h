#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace bonsam {
namespace detail {

/// Jacobians start out as a NaN that no arithmetic produces, so that a forgotten one can be told from a failed one.
inline constexpr std::uint64_t kUnsetBits = 0x7ff8'0b05'a000'0000;

inline double unsetEntry() {
  double entry = 0;
  std::memcpy(&entry, &kUnsetBits, sizeof entry);
  return entry;
}

inline bool isUnset(double entry) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &entry, sizeof bits);
  return bits == kUnsetBits;
}

}  // namespace detail

// NOLINTBEGIN(google-explicit-constructor): callers pass a matrix, a pointer to one or nothing.

/// Where a function writes a derivative, if the caller wants it: `if (H) *H = ...`. It refers to the caller's matrix.
///
/// Derivatives are taken with respect to the step in `x.retract(step)`; see docs/conventions.md.
template <int Rows, int Columns, class Scalar = double,
          bool IsFixed = (Rows != Eigen::Dynamic && Columns != Eigen::Dynamic)>
class OptionalJacobian {
 public:
  using Jacobian = Eigen::Matrix<Scalar, Rows, Columns>;
  using DynamicJacobian = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

  OptionalJacobian() : map_(nullptr) {}
  OptionalJacobian(std::nullptr_t) : map_(nullptr) {}
  OptionalJacobian(Jacobian& matrix) : map_(matrix.data()) {}
  OptionalJacobian(Jacobian* matrix) : map_(matrix != nullptr ? matrix->data() : nullptr) {}
  /// A matrix of run-time size is resized.
  OptionalJacobian(DynamicJacobian& matrix) : map_(resized(matrix)) {}
  OptionalJacobian(DynamicJacobian* matrix) : map_(matrix != nullptr ? resized(*matrix) : nullptr) {}
  template <int OtherRows, int OtherColumns>
  OptionalJacobian(const OptionalJacobian<OtherRows, OtherColumns, Scalar, false>& other)
      : OptionalJacobian(other.operator->()) {}

  OptionalJacobian(const OptionalJacobian&) = default;
  OptionalJacobian& operator=(const OptionalJacobian&) = delete;
  ~OptionalJacobian() = default;

  explicit operator bool() const { return map_.data() != nullptr; }
  Eigen::Map<Jacobian>& operator*() const { return map_; }
  Eigen::Map<Jacobian>* operator->() const { return &map_; }

 private:
  static Scalar* resized(DynamicJacobian& matrix) {
    return matrix.setConstant(Rows, Columns, Scalar(detail::unsetEntry())).data();
  }

  mutable Eigen::Map<Jacobian> map_;
};

/// With a size known only at run time, the matrix takes the shape of what is assigned to it.
template <int Rows, int Columns, class Scalar>
class OptionalJacobian<Rows, Columns, Scalar, false> {
 public:
  using Jacobian = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

  OptionalJacobian() = default;
  OptionalJacobian(Jacobian& matrix) : matrix_(&matrix) {}
  OptionalJacobian(Jacobian* matrix) : matrix_(matrix) {}
  OptionalJacobian(std::nullptr_t) {}
  template <int OtherRows, int OtherColumns>
  OptionalJacobian(const OptionalJacobian<OtherRows, OtherColumns, Scalar, false>& other)
      : matrix_(other.operator->()) {}

  explicit operator bool() const { return matrix_ != nullptr; }
  Jacobian& operator*() const { return *matrix_; }
  Jacobian* operator->() const { return matrix_; }

 private:
  Jacobian* matrix_ = nullptr;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace bonsam
