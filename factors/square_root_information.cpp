#include "factors/square_root_information.h"

#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/core/semidefinite_cholesky.h"

namespace bonsam::noiseModel {
namespace {

// Tolerances are relative to the diagonal entries of their row and column, so that units do not matter.

/// What a matrix may lack of being symmetric or semidefinite. Six printed digits leave each entry off by up to 5e-6,
/// and elimination adds several such errors up.
constexpr double kPrintingSlack = 2e-4;
/// With all its pivots above this, a matrix is regular beyond doubt and needs no pivoting.
constexpr double kSafePivot = 1e-6;

double roundingNoise(int order) { return 4 * order * std::numeric_limits<double>::epsilon(); }

std::string entryName(int i, int j) { return "(" + std::to_string(i) + ", " + std::to_string(j) + ")"; }

void symmetrize(Square& matrix, const char* factory) {
  for (int i = 0; i < matrix.order(); ++i) {
    for (int j = 0; j < i; ++j) {
      if (matrix(i, j) == matrix(j, i)) continue;
      if (std::abs(matrix(i, j) - matrix(j, i)) > kPrintingSlack * std::sqrt(matrix(i, i) * matrix(j, j))) {
        throw InvalidNoiseModelError(std::string(factory) + ": the matrix is not symmetric, as entries " +
                                     entryName(i, j) + " and " + entryName(j, i) + " differ. Fill in both triangles.");
      }
      matrix(i, j) = matrix(j, i) = (matrix(i, j) + matrix(j, i)) / 2;
    }
  }
}

/// Writes the upper triangular R with R'R = matrix, up to the first relative pivot that is not above `least`.
/// Returns that pivot, if there is one.
std::optional<double> cholesky(const Square& matrix, double least, Square& root) {
  for (int i = 0; i < matrix.order(); ++i) {
    for (int j = i; j < matrix.order(); ++j) {
      double sum = matrix(i, j);
      for (int k = 0; k < i; ++k) sum -= root(k, i) * root(k, j);
      if (j == i && !(sum > least * matrix(i, i))) return sum / matrix(i, i);
      root(i, j) = j == i ? std::sqrt(sum) : sum / root(i, i);
    }
  }
  return std::nullopt;
}

}  // namespace

Square rootOfCovariance(Square& covariance) {
  symmetrize(covariance, "Gaussian::Covariance");
  // With the axes reversed, Cholesky gives the upper triangular U with U U' = covariance. Then R is U^-1.
  const int last = covariance.order() - 1;
  Square reversed(last + 1);
  for (int i = 0; i <= last; ++i) {
    for (int j = 0; j <= last; ++j) reversed(i, j) = covariance(last - i, last - j);
  }
  Square factor(last + 1);
  if (const std::optional<double> pivot = cholesky(reversed, roundingNoise(last + 1), factor)) {
    throw InvalidNoiseModelError(
        *pivot < -kPrintingSlack
            ? "Gaussian::Covariance: the matrix is indefinite, so no noise has it. Check the order of its entries."
            : "Gaussian::Covariance: the matrix is singular, with zero variance along some direction. Add the "
              "sensor's least variance to its diagonal, or use noiseModel::Constrained for what is exact.");
  }
  const auto upper = [&](int i, int j) { return factor(last - j, last - i); };
  Square root(last + 1);
  for (int i = 0; i <= last; ++i) {
    for (int j = i; j <= last; ++j) {
      double sum = i == j ? 1 : 0;
      for (int k = i; k < j; ++k) sum -= root(i, k) * upper(k, j);
      root(i, j) = sum / upper(j, j);
    }
  }
  return root;
}

Square rootOfInformation(Square& information) {
  symmetrize(information, "Gaussian::Information");
  const int order = information.order();
  Square root(order);
  if (!cholesky(information, kSafePivot, root)) return root;

  const std::optional<int> rank = detail::SemidefiniteCholesky(&information(0, 0), order, order, &root(0, 0))
                                      .factor(detail::AxisScale::Own, roundingNoise(order), kPrintingSlack);
  if (!rank) {
    throw InvalidNoiseModelError(
        "Gaussian::Information: the matrix is indefinite, so no noise has it. Check the order of its entries.");
  }
  for (int i = *rank; i < order; ++i) {
    for (int j = 0; j < order; ++j) information(i, j) = 0;
  }
  return triangularize(information);
}

Square triangularize(Square& rows) {
  const int order = rows.order();
  Square root(order);
  for (int row = 0; row < order; ++row) {
    for (int i = 0; i < order; ++i) {
      if (rows(row, i) == 0) continue;
      const double length = std::hypot(root(i, i), rows(row, i));
      const double c = root(i, i) / length;
      const double s = rows(row, i) / length;
      for (int j = i; j < order; ++j) {
        const double above = root(i, j);
        root(i, j) = c * above + s * rows(row, j);
        rows(row, j) = c * rows(row, j) - s * above;
      }
    }
  }
  return root;
}

}  // namespace bonsam::noiseModel
