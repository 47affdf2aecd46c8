#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "bonsam/core/export.h"
#include "bonsam/core/factor_handle.h"
#include "bonsam/core/key.h"

namespace bonsam {

/// The base of all that Bonsam throws. `what()` names the cause and the remedy.
class BONSAM_EXPORT Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}
  Error(Key key, const std::string& message) : std::runtime_error(message), key_(key) {}
  Error(std::optional<FactorHandle> factor, const std::string& message)
      : std::runtime_error(message), factor_(factor) {}

  /// The variable at fault, where there is one.
  [[nodiscard]] std::optional<Key> key() const { return key_; }
  /// The factor at fault, where it is one that the solver holds.
  [[nodiscard]] std::optional<FactorHandle> factor() const { return factor_; }

 private:
  std::optional<Key> key_;
  std::optional<FactorHandle> factor_;
};

/// A key that names no variable.
class BONSAM_EXPORT UnknownKeyError : public Error {
 public:
  using Error::Error;
};

/// A key that is taken already, or is listed twice.
class BONSAM_EXPORT DuplicateKeyError : public Error {
 public:
  using Error::Error;
};

/// A variable of another type than the caller or a factor expects.
class BONSAM_EXPORT WrongTypeError : public Error {
 public:
  using Error::Error;
};

/// Sizes that do not fit together.
class BONSAM_EXPORT DimensionError : public Error {
 public:
  using Error::Error;
};

/// A NaN or an infinity, given or computed.
class BONSAM_EXPORT NotFiniteError : public Error {
 public:
  using Error::Error;
};

/// Noise that no Gaussian has: negative, zero, not finite or indefinite.
class BONSAM_EXPORT InvalidNoiseModelError : public Error {
 public:
  using Error::Error;
};

/// An option or argument outside its range.
class BONSAM_EXPORT InvalidArgumentError : public Error {
 public:
  using Error::Error;
};

/// A factor handle that names no factor of this solver, or no longer does.
class BONSAM_EXPORT UnknownHandleError : public Error {
 public:
  using Error::Error;
};

/// The factors leave a direction free, and the caller asked for that to be refused.
class BONSAM_EXPORT UndeterminedError : public Error {
 public:
  using Error::Error;
};

}  // namespace bonsam
