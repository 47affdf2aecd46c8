#pragma once

#include <Eigen/Core>

namespace bonsam {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
using MatrixRowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

using Vector1 = Eigen::Matrix<double, 1, 1>;
using Vector2 = Eigen::Matrix<double, 2, 1>;
using Vector3 = Eigen::Matrix<double, 3, 1>;
using Vector4 = Eigen::Matrix<double, 4, 1>;
using Vector5 = Eigen::Matrix<double, 5, 1>;
using Vector6 = Eigen::Matrix<double, 6, 1>;
using Vector7 = Eigen::Matrix<double, 7, 1>;
using Vector8 = Eigen::Matrix<double, 8, 1>;
using Vector9 = Eigen::Matrix<double, 9, 1>;
using Vector10 = Eigen::Matrix<double, 10, 1>;

// MatrixN is square, and MatrixMN has M rows and N columns.
#define BONSAM_MATRICES_WITH_ROWS(M)                \
  using Matrix##M = Eigen::Matrix<double, M, M>;    \
  using Matrix##M##1 = Eigen::Matrix<double, M, 1>; \
  using Matrix##M##2 = Eigen::Matrix<double, M, 2>; \
  using Matrix##M##3 = Eigen::Matrix<double, M, 3>; \
  using Matrix##M##4 = Eigen::Matrix<double, M, 4>; \
  using Matrix##M##5 = Eigen::Matrix<double, M, 5>; \
  using Matrix##M##6 = Eigen::Matrix<double, M, 6>; \
  using Matrix##M##7 = Eigen::Matrix<double, M, 7>; \
  using Matrix##M##8 = Eigen::Matrix<double, M, 8>; \
  using Matrix##M##9 = Eigen::Matrix<double, M, 9>;
BONSAM_MATRICES_WITH_ROWS(1)
BONSAM_MATRICES_WITH_ROWS(2)
BONSAM_MATRICES_WITH_ROWS(3)
BONSAM_MATRICES_WITH_ROWS(4)
BONSAM_MATRICES_WITH_ROWS(5)
BONSAM_MATRICES_WITH_ROWS(6)
BONSAM_MATRICES_WITH_ROWS(7)
BONSAM_MATRICES_WITH_ROWS(8)
BONSAM_MATRICES_WITH_ROWS(9)
#undef BONSAM_MATRICES_WITH_ROWS

}  // namespace bonsam
