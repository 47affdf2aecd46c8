#pragma once

#include <Eigen/QR>

#include "tests/bayestree/random.h"

namespace bonsam::test {

inline MatrixXd pseudoInverse(const MatrixXd& matrix, int* rank = nullptr) {
  Eigen::CompleteOrthogonalDecomposition<MatrixXd> decomposition(matrix.rows(), matrix.cols());
  decomposition.setThreshold(1e-11).compute(matrix);
  if (rank != nullptr) *rank = static_cast<int>(decomposition.rank());
  return decomposition.solve(MatrixXd::Identity(matrix.rows(), matrix.rows()));
}

/// The least-squares solution of least norm, for the rows [A | b].
struct DenseSolution {
  explicit DenseSolution(const MatrixXd& rows) {
    const MatrixXd A = rows.leftCols(rows.cols() - 1);
    const MatrixXd inverse = pseudoInverse(A, &rank);
    x = inverse * rows.rightCols(1);
    covariance = inverse * inverse.transpose();
    cost = (A * x - rows.rightCols(1)).squaredNorm();
    freedom = 1 - (inverse * A).diagonal().array();
  }

  int rank = 0;
  MatrixXd x, covariance;
  double cost;
  VectorXd freedom;  ///< For each scalar, the squared length of its axis's projection on the null space.
};

}  // namespace bonsam::test
