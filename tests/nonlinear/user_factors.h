#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "bonsam/factors.h"

// Factors as users write them.
namespace bonsam::scenes {

/// A scalar step whose residual passes through a hook, which can spoil it or throw.
class HookedStep : public ResidualFactor<HookedStep, 1, double, double> {
 public:
  HookedStep(Key from, Key to, double length, std::function<double(double)> hook)
      : ResidualFactor(noiseModel::Unit::Create(1), from, to), length_(length), hook_(std::move(hook)) {}

  Vector1 evaluateError(double from, double to, OptionalJacobian<1, 1> h1, OptionalJacobian<1, 1> h2) const {
    if (h1) (*h1)(0, 0) = -1;
    if (h2) (*h2)(0, 0) = 1;
    return Vector1(hook_(to - from - length_));
  }

 private:
  double length_;
  std::function<double(double)> hook_;
};

/// Aligns scans of the same points, taken from any number of poses. It has no residual: it sums a Hessian in single
/// precision, in the batch of its `Device`, and counts its calls.
class ScanMatch : public NonlinearFactor {
 public:
  struct Device : BatchLinearizer {
    void linearize(Span<LinearizationTask> tasks) override {
      batchSizes.push_back(tasks.size());
      for (LinearizationTask& task : tasks) {
        task.factor->linearize(task.arguments, task.result);
        if (isBroken) throw std::runtime_error("device lost");
      }
    }
    std::vector<std::size_t> batchSizes;
    bool isBroken = false;
  };

  ScanMatch(const KeyVector& keys, std::vector<std::vector<Point2>> scans, Device& device)
      : NonlinearFactor(Keys(keys)), scans_(std::move(scans)), device_(&device) {}

  [[nodiscard]] const VariableType& argumentType(std::size_t /*slot*/) const override { return variableType<Pose2>(); }
  [[nodiscard]] std::size_t dim() const override { return 3 * size() + 1; }
  [[nodiscard]] FactorPolicy policy() const override { return {false, false, device_}; }
  [[nodiscard]] double errorAt(FactorArguments poses) const override { return sum(poses).error; }

  void linearize(FactorArguments poses, Linearization& result) const override {
    ++linearizations;
    if (!isActive) return;
    const Sums sums = sum(poses);
    const Matrix hessian = sums.hessian.cast<double>();
    const Vector gradient = sums.gradient.cast<double>();
    result.setHessian(hessian.data(), gradient.data(), sums.error, Precision::Single);
  }

  mutable int linearizations = 0;
  bool isActive = true;

 private:
  struct Sums {
    Eigen::MatrixXf hessian;
    Eigen::VectorXf gradient;
    double error;
  };

  [[nodiscard]] Sums sum(FactorArguments poses) const {
    const auto n = static_cast<Eigen::Index>(3 * size());
    Sums sums{Eigen::MatrixXf::Zero(n, n), Eigen::VectorXf::Zero(n), 0};
    for (std::size_t s = 1; s < size(); ++s) {
      for (std::size_t p = 0; p < scans_[s].size(); ++p) {
        // In the first scan's frame, so that moving all the poses together changes nothing.
        Matrix23 first;
        Matrix23 other;
        Matrix2 byPoint;
        const Point2 inWorld = poses.at<Pose2>(s).transformFrom(scans_[s][p], other);
        const Point2 gap = poses.at<Pose2>(0).transformTo(inWorld, first, byPoint) - scans_[0][p];
        Eigen::MatrixXf jacobian = Eigen::MatrixXf::Zero(2, n);
        jacobian.leftCols<3>() = first.cast<float>();
        jacobian.middleCols<3>(static_cast<Eigen::Index>(3 * s)) = (byPoint * other).cast<float>();
        sums.hessian += jacobian.transpose().lazyProduct(jacobian);
        sums.gradient += jacobian.transpose().lazyProduct(gap.cast<float>());
        sums.error += gap.squaredNorm() / 2;
      }
    }
    return sums;
  }

  std::vector<std::vector<Point2>> scans_;
  Device* device_;
};

}  // namespace bonsam::scenes
