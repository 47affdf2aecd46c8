#include "bonsam/nonlinear/kalman_filter.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bonsam/core/errors.h"
#include "bonsam/factors/marginal_factor.h"

namespace bonsam {
namespace {

using View = KalmanFilter::View;

Matrix checkedMatrix(const View& view, const char* name, Eigen::Index rows, Eigen::Index columns) {
  const auto shape = [](Eigen::Index m, Eigen::Index n) { return std::to_string(m) + " by " + std::to_string(n); };
  if (view.rows != rows || view.columns != columns) {
    throw DimensionError(std::string("KalmanFilter: ") + name + " is " + shape(view.rows, view.columns) +
                         ", and must be " + shape(rows, columns) + ".");
  }
  Matrix matrix = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>(view.data, rows, columns, {view.stride});
  if (!matrix.allFinite()) throw NotFiniteError(std::string("KalmanFilter: ") + name + " is not finite.");
  return matrix;
}

/// Whitens `rows` by pivoted Cholesky of their noise's covariance, and returns how many of them have variance. Those
/// come first. What is left of the others is free of noise.
Eigen::Index whitenSemidefinite(Matrix covariance, const char* name, MatrixRowMajor& rows) {
  // As correlations, so that units do not matter.
  constexpr double kRounding = 1e-13;
  constexpr double kMostAsymmetry = 1e-9;
  const Eigen::Index n = covariance.rows();
  const Vector scale =
      covariance.diagonal().unaryExpr([](double v) { return v == 0 ? 1 : 1 / std::sqrt(std::abs(v)); });
  covariance = scale.asDiagonal() * covariance * scale.asDiagonal();
  rows = scale.asDiagonal() * rows;
  const bool isSymmetric = (covariance - covariance.transpose()).isZero(kMostAsymmetry);

  Eigen::Index k = 0;
  for (Eigen::Index pivot = 0; k < n && covariance.diagonal().tail(n - k).maxCoeff(&pivot) > kRounding; ++k) {
    covariance.row(k).swap(covariance.row(k + pivot));
    covariance.col(k).swap(covariance.col(k + pivot));
    rows.row(k).swap(rows.row(k + pivot));
    for (Eigen::Index i = k + 1; i < n; ++i) {
      const double share = covariance(i, k) / covariance(k, k);
      covariance.row(i) -= share * covariance.row(k);
      rows.row(i) -= share * rows.row(k);
    }
    rows.row(k) /= std::sqrt(covariance(k, k));
  }
  if (!isSymmetric || !covariance.bottomRightCorner(n - k, n - k).isZero(kMostAsymmetry)) {
    throw InvalidNoiseModelError(std::string("KalmanFilter: ") + name + " is " +
                                 (isSymmetric ? "indefinite" : "not symmetric") + ", so it is no covariance.");
  }
  return k;
}

/// The factor A delta = b + noise, where delta is the step from `point`.
NonlinearFactorGraph linearModel(const Values& point, const Matrix& A, const Vector& b, const View& covariance,
                                 const char* name) {
  MatrixRowMajor rows(A.rows(), A.cols() + 1);
  rows << A, b;
  const Eigen::Index noisy = whitenSemidefinite(checkedMatrix(covariance, name, A.rows(), A.rows()), name, rows);
  std::vector<double> entries(rows.data(), rows.data() + rows.size());
  std::rotate(entries.begin(), entries.begin() + noisy * rows.cols(), entries.end());
  NonlinearFactorGraph graph;
  graph.emplace_shared<MarginalFactor>(NonlinearFactor::Keys(point.keys()), point, std::move(entries),
                                       rows.rows() - noisy, point.size() == 1);
  return graph;
}

ExtendedKalmanFilter startedFilter(Key key, const View& x0, const View& P0) {
  Values mean;
  mean.insert(key, Vector(checkedMatrix(x0, "x0", std::max<Eigen::Index>(x0.rows, 1), 1)));
  return {linearModel(mean, Matrix::Identity(x0.rows, x0.rows), Vector::Zero(x0.rows), P0, "P0"), mean};
}

}  // namespace

KalmanFilter::KalmanFilter(const View& x0, const View& P0) : filter_(startedFilter(step_, x0, P0)) {}

void KalmanFilter::predict(const View& F, const View& B, const View& u, const View& Q) {
  Values both = filter_.state();
  const auto x = both.at<Vector>(step_);
  const Eigen::Index n = x.size();
  const Matrix transition = checkedMatrix(F, "F", n, n);
  const Vector control = checkedMatrix(u, "u", u.rows, 1);
  Values next;
  next.insert(step_ + 1, Vector(transition.lazyProduct(x) + checkedMatrix(B, "B", n, u.rows).lazyProduct(control)));
  both.insert(next);
  Matrix A(n, 2 * n);
  A << -transition, Matrix::Identity(n, n);
  filter_.predict(linearModel(both, A, Vector::Zero(n), Q, "Q"), next, {step_});
  ++step_;
}

void KalmanFilter::update(const View& H, const View& z, const View& R) {
  const Values mean = filter_.state();
  const auto x = mean.at<Vector>(step_);
  const Matrix A = checkedMatrix(H, "H", z.rows, x.size());
  filter_.update(linearModel(mean, A, checkedMatrix(z, "z", z.rows, 1) - A.lazyProduct(x), R, "R"));
}

void KalmanFilter::writeState(double* x) const {
  const auto mean = filter_.state<Vector>(step_);
  std::copy_n(mean.data(), mean.size(), x);
}

}  // namespace bonsam
