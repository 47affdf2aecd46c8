#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/core/semidefinite_cholesky.h"

namespace bonsam {

/// The arithmetic that a Hessian was computed in. It sets which of its directions count as rounding noise.
enum class Precision { Single, Double };

/// Where a factor writes its linear model |A delta - b|^2, in memory that the solver owns.
///
/// `data` holds the whitened rows [A | b] one after the other: the columns of the factor's variables in key order,
/// then b, which is minus the whitened residual. It arrives uninitialised. A factor that leaves `rows` at 0 is
/// inactive at this point.
struct Linearization {
  double* data = nullptr;
  int columns = 0;   ///< The variables' dimensions, summed, plus one.
  int capacity = 0;  ///< Rows that `data` has room for.
  /// If set, a robust factor takes this weight, and not the one that its loss gives the residual.
  std::optional<double> lossWeight = std::nullopt;
  int rows = 0;       ///< Rows written.
  int exactRows = 0;  ///< The first this many rows are constraints, to be met exactly.
  Precision precision = Precision::Double;

  [[nodiscard]] double* row(int index) const { return data + static_cast<std::ptrdiff_t>(index) * columns; }

  /// Writes the rows whose error is `error + gradient' delta + delta' hessian delta / 2`. The Hessian is a full
  /// symmetric matrix of order `columns - 1`, and may be singular. Needs a capacity of `columns` rows.
  ///
  /// There is one row for each direction that stands out from the rounding noise of `precision`, whatever the units
  /// of the axes; the gradient along the others is dropped. A last row, whose A is zero, holds what is left of
  /// `error`, if anything is.
  /// @throws NotFiniteError, or InvalidArgumentError if the Hessian is indefinite beyond its precision.
  void setHessian(const double* hessian, const double* gradient, double error, Precision precision);
};

inline void Linearization::setHessian(const double* hessian, const double* gradient, double error,
                                      Precision precision) {
  if (capacity < columns) {
    throw DimensionError("Linearization::setHessian needs room for " + std::to_string(columns) + " rows and has " +
                         std::to_string(capacity) + ". Return the variables' dimensions, summed, plus one from dim().");
  }
  const std::ptrdiff_t n = columns - 1;
  const auto isFinite = [](double x) { return std::isfinite(x); };
  if (!std::all_of(hessian, hessian + n * n, isFinite) || !std::all_of(gradient, gradient + n, isFinite) ||
      !isFinite(error)) {
    throw NotFiniteError("Linearization::setHessian: the Hessian, gradient or error is not finite.");
  }

  // A Hessian is a sum of many terms, so its entries are off by several units in the last place.
  constexpr double kRoundingUnits = 16;
  const double epsilon = precision == Precision::Single ? double{std::numeric_limits<float>::epsilon()}
                                                        : std::numeric_limits<double>::epsilon();
  const double noise = kRoundingUnits * static_cast<double>(n) * epsilon;
  double* const lastRow = row(columns - 1);
  const auto factorWith = [&](detail::AxisScale scale) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) row(i)[j] = (hessian[i * n + j] + hessian[j * n + i]) / 2;
      row(i)[n] = -gradient[i];
    }
    return detail::SemidefiniteCholesky(data, columns - 1, columns, lastRow).factor(scale, noise, std::sqrt(noise));
  };
  std::optional<int> rank = factorWith(detail::AxisScale::Own);
  // Cancellation can leave a diagonal entry that is itself noise, and so no measure of its axis.
  if (!rank) rank = factorWith(detail::AxisScale::Largest);
  if (!rank) {
    throw InvalidArgumentError(
        "Linearization::setHessian: the Hessian is indefinite. Give the Gauss-Newton Hessian J'J, and declare "
        "Precision::Single if it was computed in floats.");
  }

  double remainder = 2 * error;
  for (int i = 0; i < *rank; ++i) remainder -= row(i)[n] * row(i)[n];
  std::fill_n(row(*rank), n, 0.0);
  row(*rank)[n] = std::sqrt(std::max(remainder, 0.0));
  rows = *rank + 1;
  exactRows = 0;
  this->precision = precision;
}

}  // namespace bonsam
