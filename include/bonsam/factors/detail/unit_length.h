#pragma once

#include <Eigen/Core>
#include <Eigen/LU>
#include <cmath>
#include <string>
#include <type_traits>

#include "bonsam/core/errors.h"
#include "bonsam/factors/point.h"

namespace bonsam::detail {

/// The factor that brings a vector to unit length. It is exactly 1 for one that is there within rounding, so that
/// taking an element apart and rebuilding it changes no bit.
/// @throws NotFiniteError; InvalidArgumentError, saying "<subject> is zero, which is <verdict>".
template <class Scalar>
Scalar normalizingFactor(const Scalar& squaredLength, const char* subject, const char* verdict) {
  using std::abs;
  using std::isfinite;
  using std::sqrt;
  if (!isfinite(squaredLength)) throw NotFiniteError(std::string(subject) + " is not finite.");
  if (squaredLength < Scalar(kSquaredLengthOfZero)) {
    throw InvalidArgumentError(std::string(subject) + " is zero, which is " + verdict);
  }
  const Scalar factor = Scalar(1) / sqrt(squaredLength);
  // A dual number needs the factor's derivative even where its value is 1.
  if constexpr (std::is_floating_point_v<Scalar>) {
    if (abs(squaredLength - 1) <= 4 * Eigen::NumTraits<Scalar>::epsilon()) return 1;
  }
  return factor;
}

/// The rotation matrix nearest to one that was rounded, to as few as two decimals.
/// @throws NotFiniteError; InvalidArgumentError if `matrix` is farther from a rotation than that.
template <class Scalar, int Size>
Eigen::Matrix<Scalar, Size, Size> nearestRotation(Eigen::Matrix<Scalar, Size, Size> matrix, const char* caller) {
  using Square = Eigen::Matrix<Scalar, Size, Size>;
  constexpr double kTolerance = 0.02;
  constexpr int kSteps = 4;  // Each squares the error.
  if (!matrix.allFinite()) throw NotFiniteError(std::string(caller) + ": the rotation matrix is not finite.");
  for (int step = 0; step < kSteps; ++step) {
    const Square defect = matrix.transpose().lazyProduct(matrix) - Square::Identity();
    const Scalar error = defect.cwiseAbs().maxCoeff();
    if (error > Scalar(kTolerance)) {
      throw InvalidArgumentError(std::string(caller) +
                                 ": the matrix is not a rotation, as its columns are not orthonormal. Remove any "
                                 "scale or shear from it.");
    }
    if (error <= Scalar(4) * Eigen::NumTraits<Scalar>::epsilon()) break;
    matrix -= Square(matrix.lazyProduct(defect)) * Scalar(0.5);
  }
  if (matrix.determinant() < Scalar(0)) {
    throw InvalidArgumentError(std::string(caller) +
                               ": the matrix is not a rotation but a reflection. Use right-handed axes.");
  }
  return matrix;
}

/// @throws DimensionError unless `matrix` is `size` by `size`.
template <class Derived>
const Derived& requireSquare(const Eigen::MatrixBase<Derived>& matrix, int size, const char* caller) {
  if (matrix.rows() == size && matrix.cols() == size) return matrix.derived();
  throw DimensionError(std::string(caller) + " needs a " + std::to_string(size) + "x" + std::to_string(size) +
                       " matrix and was given a " + std::to_string(matrix.rows()) + "x" +
                       std::to_string(matrix.cols()) + " one.");
}

}  // namespace bonsam::detail
