#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <type_traits>
#include <vector>

#include "bonsam/core/matrix.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/traits.h"

namespace bonsam::test {

/// Whether the shapes agree and no entry differs by more than `tolerance`. A NaN is near nothing.
inline testing::AssertionResult isNear(const Matrix& actual, const Matrix& expected, double tolerance) {
  if (actual.rows() == expected.rows() && actual.cols() == expected.cols() &&
      ((actual - expected).array().abs() <= tolerance).all()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "\n" << actual << "\nis not within " << tolerance << " of\n" << expected;
}

/// Entries uniform in [-1, 1].
inline Matrix uniformMatrix(std::mt19937& random, Eigen::Index rows, Eigen::Index columns = 1) {
  std::uniform_real_distribution<double> uniform(-1, 1);
  return Matrix::NullaryExpr(rows, columns, [&] { return uniform(random); });
}

/// Central differences of a function between manifolds, with steps on the right.
template <class T, class Function>
Matrix numericalJacobian(const T& x, Function function) {
  using Result = decltype(function(x));
  constexpr double kStep = 1e-6;
  const Result centre = function(x);
  const auto moved = [&](int axis, double step) -> Vector {
    return traits<Result>::Local(centre, function(traits<T>::Retract(x, TangentOf<T>::Unit(axis) * step)));
  };
  Matrix result(kDimensionOf<Result>, kDimensionOf<T>);
  for (int j = 0; j < result.cols(); ++j) result.col(j) = (moved(j, kStep) - moved(j, -kStep)) / (2 * kStep);
  return result;
}

/// Tangents whose angles run from zero, across the switch from series to closed forms, to nearly pi.
template <class Group>
std::vector<TangentOf<Group>> sampleTangents(unsigned seed = 1) {
  constexpr int kSize = kDimensionOf<Group>;
  constexpr bool kIsPlanarPose = std::is_same_v<Group, Pose2>;
  std::mt19937 random(seed);
  std::vector<TangentOf<Group>> tangents;
  for (const double angle : {0.0, 1e-12, 1e-5, 0.1, 0.2499, 0.2501, 1.0, 3.0, 3.1405}) {
    Vector xi = 3 * uniformMatrix(random, kSize);
    auto rotation = kIsPlanarPose ? xi.tail(1) : xi.head(std::min(kSize, 3));
    rotation *= angle / rotation.norm();
    tangents.emplace_back(xi);
  }
  return tangents;
}

template <class Group>
std::vector<Group> sampleElements(unsigned seed = 2) {
  std::vector<Group> elements;
  for (const auto& xi : sampleTangents<Group>(seed)) elements.push_back(Group::Expmap(xi));
  return elements;
}

}  // namespace bonsam::test
