#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/core/matrix.h"
#include "bonsam/core/span.h"

namespace bonsam {

/// A vector for each key: the solution of a linear system, or a point to evaluate one at.
class BONSAM_EXPORT VectorValues {
 public:
  /// @throws DuplicateKeyError, NotFiniteError
  void insert(Key key, const Vector& value) { insertEntries(key, value); }
  void insertEntries(Key key, Span<const double> entries);

  /// @throws UnknownKeyError
  [[nodiscard]] Vector at(Key key) const { return toVector(entries(key)); }
  [[nodiscard]] Span<const double> entries(Key key) const;
  /// @throws UnknownKeyError, or DimensionError unless there are `dim` entries.
  [[nodiscard]] Span<const double> entries(Key key, int dim) const;

  /// The vectors of `keys` end to end, or all in ascending order of key.
  /// @throws UnknownKeyError
  [[nodiscard]] Vector vector(const KeyVector& keys) const { return toVector(stack(keys)); }
  [[nodiscard]] Vector vector() const { return vector(keys()); }

  [[nodiscard]] bool exists(Key key) const { return values_.count(key) > 0; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  /// Ascending.
  [[nodiscard]] KeyVector keys() const;

 private:
  static Vector toVector(Span<const double> entries) {
    return Eigen::Map<const Vector>(entries.data(), static_cast<Eigen::Index>(entries.size()));
  }
  [[nodiscard]] std::vector<double> stack(const KeyVector& keys) const;

  std::map<Key, std::vector<double>> values_;
};

}  // namespace bonsam
