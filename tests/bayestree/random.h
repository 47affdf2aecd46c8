#pragma once

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

namespace bonsam::test {

using Eigen::MatrixXd;
using Eigen::VectorXd;

class Random {
 public:
  explicit Random(unsigned seed) : bits_(seed) {}

  /// Both ends included.
  int between(int least, int most) { return std::uniform_int_distribution<int>(least, most)(bits_); }
  int below(std::size_t count) { return between(0, static_cast<int>(count) - 1); }
  double real(double least, double most) { return std::uniform_real_distribution<double>(least, most)(bits_); }
  bool chance(double probability) { return real(0, 1) < probability; }

  MatrixXd matrix(Eigen::Index rows, Eigen::Index columns) {
    MatrixXd result(rows, columns);
    for (Eigen::Index i = 0; i < result.size(); ++i) result(i) = real(-1, 1);
    return result;
  }

  std::vector<int> permutation(std::size_t count) {
    std::vector<int> result(count);
    std::iota(result.begin(), result.end(), 0);
    std::shuffle(result.begin(), result.end(), bits_);
    return result;
  }

 private:
  std::mt19937 bits_;
};

/// No entry differs by more than `tolerance` times the largest expected entry, or times one if that is more.
inline testing::AssertionResult isClose(const MatrixXd& actual, const MatrixXd& expected, double tolerance) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols()) {
    return testing::AssertionFailure() << "the sizes differ";
  }
  if (actual.size() == 0) return testing::AssertionSuccess();
  if (!actual.allFinite()) return testing::AssertionFailure() << "an entry is not finite";
  const double error = (actual - expected).cwiseAbs().maxCoeff() / std::max(expected.cwiseAbs().maxCoeff(), 1.0);
  return error <= tolerance ? testing::AssertionSuccess() : testing::AssertionFailure() << "off by " << error;
}

}  // namespace bonsam::test
