#pragma once

#include <cstddef>

#include "bonsam/core/export.h"

namespace bonsam {

/// The arithmetic that a Hessian was computed in. It sets which of its directions count as rounding noise.
enum class Precision { Single, Double };

/// Where a factor writes its linear model |A delta - b|^2, in memory that the solver owns.
///
/// `data` holds the whitened rows [A | b] one after the other: the columns of the factor's variables in key order,
/// then b, which is minus the whitened residual. It arrives uninitialised. A factor that leaves `rows` at 0 is
/// inactive at this point.
struct BONSAM_EXPORT Linearization {
  double* data = nullptr;
  int columns = 0;    ///< The variables' dimensions, summed, plus one.
  int capacity = 0;   ///< Rows that `data` has room for.
  int rows = 0;       ///< Rows written.
  int exactRows = 0;  ///< The first this many rows are constraints, to be met exactly.

  [[nodiscard]] double* row(int index) const { return data + static_cast<std::ptrdiff_t>(index) * columns; }

  /// Writes the rows whose error is `error + gradient' delta + delta' hessian delta / 2`. The Hessian is a full
  /// symmetric matrix of order `columns - 1`, and may be singular. Needs a capacity of `columns` rows.
  /// @throws NotFiniteError, or InvalidArgumentError if the Hessian is indefinite beyond its precision.
  void setHessian(const double* hessian, const double* gradient, double error, Precision precision);
};

}  // namespace bonsam
