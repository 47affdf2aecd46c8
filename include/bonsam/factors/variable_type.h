#pragma once

#include <cstddef>
#include <typeinfo>

namespace bonsam {

/// All that the library knows of a variable's type. It is instantiated in the caller's code, from `traits<T>`, by
/// `variableType<T>()` in value.h; each `void*` below points at a T.
struct VariableType {
  const std::type_info* id;
  const char* name;  ///< The same on every build: "Pose2".
  std::size_t size;
  std::size_t alignment;

  void (*copyConstruct)(const void* from, void* storage);
  void (*destroy)(void* value) noexcept;  ///< Null where there is nothing to do.
  int (*dimension)(const void* value);
  bool (*isFinite)(const void* value);
  /// Assigns `origin` moved by `delta` to the existing object `result`.
  void (*retract)(const void* origin, const double* delta, void* result);
  /// The inverse of `retract`: the step that takes `origin` to `other`.
  void (*localCoordinates)(const void* origin, const void* other, double* delta);

  // What `Values` needs in order to hold a `GenericValue<T>`, the box around a T.
  bool isPlain;  ///< A T may be copied as bytes, and needs no destruction.
  std::size_t boxSize;
  std::size_t boxAlignment;
  void (*constructBox)(const void* from, void* storage);
  /// Assigns to an existing T, which stays as it was if this throws. Null where T cannot promise that.
  void (*assign)(const void* from, void* to);
};

/// Each shared library has its own copy of a descriptor, so equal addresses are only the quick answer.
inline bool isSameType(const VariableType& a, const VariableType& b) { return &a == &b || *a.id == *b.id; }

}  // namespace bonsam
