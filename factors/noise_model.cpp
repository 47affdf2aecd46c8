#include "bonsam/factors/noise_model.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "bonsam/core/errors.h"

namespace bonsam::noiseModel {

Base::~Base() = default;

void Base::requireRows(std::ptrdiff_t rows) const {
  if (rows == dim_) return;
  throw DimensionError("A noise model of dimension " + std::to_string(dim_) + " cannot whiten " + std::to_string(rows) +
                       " rows.");
}

int Base::whitenConstrained(double* data, int columns) const {
  int exactRows = 0;
  const auto row = [&](std::ptrdiff_t i) { return data + i * columns; };
  for (int i = 0; i < dim_; ++i) {
    if (std::isinf(weights_[i])) {
      std::rotate(row(exactRows++), row(i), row(i + 1));
    } else {
      std::for_each(row(i), row(i + 1), [&](double& entry) { entry *= weights_[i]; });
    }
  }
  return exactRows;
}

double Base::squaredDistanceInPlace(double* residual) const {
  const int exactRows = whitenRows<Eigen::Dynamic, 1>(residual);
  double sum = 0;
  for (int i = 0; i < exactRows; ++i) sum += static_cast<const Constrained*>(this)->mu() * residual[i] * residual[i];
  for (int i = exactRows; i < dim_; ++i) sum += residual[i] * residual[i];
  return sum;
}

void Base::writeCovariance(double* matrix) const {
  const std::ptrdiff_t n = dim_;
  std::fill_n(matrix, n * n, 0.0);
  if (form_ != Form::Triangular) {
    for (std::ptrdiff_t i = 0; i < n; ++i) matrix[i * n + i] = 1 / (weights_[i] * weights_[i]);
    return;
  }
  // The covariance is the sum of x x' over the columns x of R^-1. A row of R that is zero gives a null vector instead.
  const auto entry = [&](std::ptrdiff_t i, std::ptrdiff_t j) { return weights_[i * n - i * (i + 1) / 2 + j]; };
  constexpr double kCancelled = 1e-12;
  std::vector<double> x(dim());
  std::vector<bool> isUnbounded(dim());
  for (std::ptrdiff_t column = 0; column < n; ++column) {
    const bool isNull = entry(column, column) == 0;
    x[column] = isNull ? 1 : 1 / entry(column, column);
    for (std::ptrdiff_t i = column - 1; i >= 0; --i) {
      double sum = 0;
      double size = 0;
      for (std::ptrdiff_t j = i + 1; j <= column; ++j) {
        sum += entry(i, j) * x[j];
        size += std::abs(entry(i, j) * x[j]);
      }
      x[i] = entry(i, i) == 0 || (isNull && std::abs(sum) <= kCancelled * size) ? 0 : -sum / entry(i, i);
    }
    for (std::ptrdiff_t i = 0; i <= column; ++i) {
      isUnbounded[i] = isUnbounded[i] || (isNull && x[i] != 0);
      for (std::ptrdiff_t j = 0; j <= column; ++j) matrix[i * n + j] += x[i] * x[j];
    }
  }
  for (std::ptrdiff_t i = 0; i < n; ++i) {
    if (!isUnbounded[i]) continue;
    for (std::ptrdiff_t j = 0; j < n; ++j) matrix[i * n + j] = matrix[j * n + i] = 0;
    matrix[i * n + i] = std::numeric_limits<double>::infinity();
  }
}

bool Base::equals(const Base& other, double tolerance) const {
  const int count = form_ == Form::Triangular ? dim_ * (dim_ + 1) / 2 : dim_;
  const bool hasSameLoss =
      robustLoss_ == other.robustLoss_ ||
      (robustLoss_ != nullptr && other.robustLoss_ != nullptr && robustLoss_->equals(*other.robustLoss_, tolerance));
  return hasSameLoss && dim_ == other.dim_ && form_ == other.form_ &&
         std::equal(weights_, weights_ + count, other.weights_,
                    [&](double a, double b) { return a == b || std::abs(a - b) <= tolerance; });
}

Robust::shared_ptr Robust::Create(const mEstimator::Base::shared_ptr& loss, const Base::shared_ptr& noise) {
  if (!loss || !noise) throw InvalidNoiseModelError("noiseModel::Robust: the loss or the noise model is null.");
  if (noise->isConstrained() || noise->robustLoss() != nullptr) {
    throw InvalidNoiseModelError(std::string("noiseModel::Robust: the noise model is ") +
                                 (noise->isConstrained() ? "constrained" : "robust already") +
                                 ". Give a plain Gaussian one.");
  }
  return shared_ptr(new Robust(loss, noise));
}

}  // namespace bonsam::noiseModel
