#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

namespace bonsam::detail {

/// What the entries of an axis are measured against: its own diagonal entry, so that units do not matter, or the
/// largest of all.
enum class AxisScale { Own, Largest };

/// Cholesky with diagonal pivoting, in place, of a symmetric matrix H that may be singular.
class SemidefiniteCholesky {
 public:
  /// `data` holds the `order` rows of [H | G], each of `columns` entries. `workspace` has room for `order` numbers.
  SemidefiniteCholesky(double* data, int order, int columns, double* workspace)
      : data_(data), order_(order), columns_(columns), inverseScale_(workspace) {}

  /// Overwrites the first rows with [A | B], where A'A = H and A'B = G on the range of H, and returns their number.
  /// Scaled pivots up to `cutoff` count as zero. Returns nothing if H is indefinite: a scaled entry that A leaves
  /// unexplained is above `slack`.
  std::optional<int> factor(AxisScale scale, double cutoff, double slack) {
    measureAxes(scale);
    for (int pivot = choosePivot(cutoff); pivot >= 0; pivot = choosePivot(cutoff)) eliminate(pivot);
    int rank = 0;
    for (int i = 0; i < order_; ++i) {
      if (!isEliminated(i)) {
        if (largestInRow(i) > slack) return std::nullopt;
      } else if (rank++ < i) {
        std::copy_n(row(i), columns_, row(rank - 1));
      }
    }
    return rank;
  }

 private:
  [[nodiscard]] double* row(int i) const { return data_ + static_cast<std::ptrdiff_t>(i) * columns_; }
  [[nodiscard]] bool isEliminated(int i) const { return inverseScale_[i] == 0; }
  [[nodiscard]] double scaled(int i, int j) const { return row(i)[j] * inverseScale_[i] * inverseScale_[j]; }

  [[nodiscard]] double largestInRow(int i) const {
    double largest = 0;
    for (int j = 0; j < order_; ++j) largest = std::max(largest, std::abs(scaled(i, j)));
    return largest;
  }

  void measureAxes(AxisScale scale) {
    double largest = 0;
    for (int i = 0; i < order_; ++i) largest = std::max(largest, std::abs(row(i)[i]));
    for (int i = 0; i < order_; ++i) {
      const double size = scale == AxisScale::Own && row(i)[i] != 0 ? std::abs(row(i)[i]) : largest;
      inverseScale_[i] = size > 0 ? 1 / std::sqrt(size) : 1;
    }
  }

  /// The axis with the largest scaled diagonal entry, or -1 once only noise is left.
  [[nodiscard]] int choosePivot(double cutoff) const {
    int pivot = -1;
    double largest = cutoff;
    for (int i = 0; i < order_; ++i) {
      if (scaled(i, i) <= largest) continue;
      largest = scaled(i, i);
      pivot = i;
    }
    // No entry of a semidefinite matrix exceeds its largest diagonal one. Dividing by such a pivot would amplify noise.
    return pivot >= 0 && largestInRow(pivot) > 2 * largest ? -1 : pivot;
  }

  void eliminate(int pivot) {
    double* const pivotRow = row(pivot);
    const double inverseRoot = 1 / std::sqrt(pivotRow[pivot]);
    for (int j = 0; j < columns_; ++j) pivotRow[j] *= inverseRoot;
    inverseScale_[pivot] = 0;
    for (int i = 0; i < order_; ++i) {
      if (isEliminated(i)) continue;
      const double multiple = pivotRow[i];
      for (int j = 0; j < columns_; ++j) row(i)[j] -= multiple * pivotRow[j];
      row(i)[pivot] = 0;
    }
  }

  double* data_;
  int order_;
  int columns_;
  double* inverseScale_;  ///< Zero for an axis that has been eliminated.
};

}  // namespace bonsam::detail
