#pragma once

#include <Eigen/Core>

#include "bonsam/io/graph_file.h"

namespace bonsam::io {

using SmallMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, 6, 6>;

/// The upper-triangular matrix whose rows are `entries`.
inline SmallMatrix upperTriangle(const GraphFile::Information& entries, int size) {
  SmallMatrix matrix = SmallMatrix::Zero(size, size);
  const double* entry = entries.data();
  for (int row = 0; row < size; ++row)
    for (int column = row; column < size; ++column) matrix(row, column) = *entry++;
  return matrix;
}

inline SmallMatrix symmetricMatrix(const GraphFile::Information& entries, int size) {
  return upperTriangle(entries, size).selfadjointView<Eigen::Upper>();
}

inline GraphFile::Information packUpperTriangle(const SmallMatrix& matrix) {
  GraphFile::Information entries{};
  double* entry = entries.data();
  for (int row = 0; row < matrix.rows(); ++row)
    for (int column = row; column < matrix.cols(); ++column) *entry++ = matrix(row, column);
  return entries;
}

/// Scales the rotation's rows and columns of a Pose3's matrix, to go between half angles and full ones.
inline SmallMatrix withRotationScaled(SmallMatrix matrix, double factor) {
  matrix.bottomRows(3) *= factor;
  matrix.rightCols(3) *= factor;
  return matrix;
}

}  // namespace bonsam::io
