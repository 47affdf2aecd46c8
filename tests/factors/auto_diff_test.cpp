#include <gtest/gtest.h>

#include <cmath>

#include "bonsam/factors.h"
#include "tests/support/numerics.h"

namespace bonsam::test {

/// A positive number, as a user would define it.
template <class Scalar>
struct GainT {
  Scalar factor;

  template <class Other>
  [[nodiscard]] GainT<Other> cast() const {
    return {Other(factor)};
  }
  [[nodiscard]] GainT retract(const Eigen::Matrix<Scalar, 1, 1>& step) const {
    using std::exp;
    return {factor * exp(step[0])};
  }
};
using Gain = GainT<double>;

}  // namespace bonsam::test

template <>
struct bonsam::traits<bonsam::test::Gain> {
  static constexpr int dimension = 1;
  static test::Gain Retract(const test::Gain& x, const Vector1& step) { return x.retract(step); }
  static Vector1 Local(const test::Gain& x, const test::Gain& y) { return Vector1(std::log(y.factor / x.factor)); }
};

namespace bonsam::test {
namespace {

static_assert(alignof(Dual<12>) == alignof(double));

template <class Pose>
void expectTheBuiltInBetweenFactor() {
  constexpr int kDim = kDimensionOf<Pose>;
  const auto noise = noiseModel::Unit::Create(kDim);
  for (const Pose& from : sampleElements<Pose>(1)) {
    for (const auto& discrepancy : sampleTangents<Pose>()) {
      const Pose measured = sampleElements<Pose>(2)[6];
      const Pose to = from * measured * Pose::Expmap(discrepancy);
      const auto automatic = makeAutoDiffFactor<Pose, Pose>(noise, {0, 1}, [=](const auto& a, const auto& b) {
        return measured.template cast<ScalarOf<decltype(a)>>().localCoordinates(a.between(b));
      });
      Matrix actualFrom;
      Matrix actualTo;
      Matrix expectedFrom;
      Matrix expectedTo;
      const Vector expected = measured.betweenError(from, to, expectedFrom, expectedTo);
      ASSERT_TRUE(isNear(automatic->evaluateError(from, to, actualFrom, actualTo), expected, 1e-12));
      ASSERT_TRUE(isNear(actualFrom, expectedFrom, 1e-11));
      ASSERT_TRUE(isNear(actualTo, expectedTo, 1e-11));
      ASSERT_TRUE(isNear(automatic->evaluateError(from, to, {}, {}), expected, 1e-12));
    }
  }
}

TEST(AutoDiff, EqualsHandWrittenJacobiansFromZeroToNearlyPi) {
  expectTheBuiltInBetweenFactor<Pose2>();
  expectTheBuiltInBetweenFactor<Pose3>();
}

TEST(AutoDiff, ServesRotationsDirectionsVectorsAndUsersTypes) {
  Values values;
  values.insert(0, Rot3::Ypr(1, -0.4, 2));
  values.insert(1, Unit3(1, 2, -3));
  values.insert(2, Point3(4, 5, 6));
  values.insert(3, Rot2(2.5));
  values.insert(4, Gain{1.5});
  const auto factor = makeAutoDiffFactor<Rot3, Unit3, Point3, Rot2, Gain>(
      noiseModel::Isotropic::Sigma(3, 0.1), {0, 1, 2, 3, 4},
      [](const auto& rotation, const auto& direction, const auto& point, const auto& turn, const auto& gain) {
        return (rotation * point * gain.factor + direction.point3() * turn.theta() - Point3(1, 2, 3)).eval();
      });
  const JacobianCheck check = checkJacobians(*factor, values);
  EXPECT_TRUE(check) << check.message;
}

struct EveryFunction {
  template <class T>
  Eigen::Matrix<T, 15, 1> operator()(const T& x, const T& y) const {
    using std::abs, std::sqrt, std::hypot, std::exp, std::log, std::pow;
    using std::sin, std::cos, std::tan, std::tanh, std::asin, std::acos, std::atan, std::atan2;
    T mixed = +x;
    (((mixed += 2) *= y) -= x) /= 3 - y;
    Eigen::Matrix<T, 15, 1> all;
    all << mixed, abs(y) + abs(x), sqrt(x), hypot(x, y), exp(y), log(x), pow(y, 3.0), sin(x), cos(x), tan(x), tanh(y),
        asin(y), acos(x), atan(y), atan2(x, y);
    return all;
  }
};

TEST(AutoDiff, EveryFunctionHasItsValueAndSlope) {
  const AutoDiffFactor<EveryFunction, double, double> factor(noiseModel::Unit::Create(15), 0, 1, {});
  Matrix byX;
  Matrix byY;
  EXPECT_TRUE(isNear(factor.evaluateError(0.3, -0.7, byX, byY), EveryFunction()(0.3, -0.7), 1e-15));
  EXPECT_TRUE(isNear(byX, numericalJacobian(0.3, [](double x) { return EveryFunction()(x, -0.7); }), 1e-8));
  EXPECT_TRUE(isNear(byY, numericalJacobian(-0.7, [](double y) { return EveryFunction()(0.3, y); }), 1e-8));
}

TEST(AutoDiff, AResidualMayBeANumberAndMustFitItsNoise) {
  const auto height = [](const auto& pose) { return pose.z() - 1.0; };
  Values values;
  values.insert(5, Pose3(Rot3::Rx(0.5), Point3(1, 2, 4)));
  const auto factor = makeAutoDiffFactor<Pose3>(noiseModel::Unit::Create(1), {7}, height)->rekey(KeyVector{5});
  EXPECT_EQ(factor->error(values), 4.5);
  EXPECT_TRUE(checkJacobians(*factor, values));
  EXPECT_THROW(makeAutoDiffFactor<Pose3>(noiseModel::Unit::Create(2), {5}, height), DimensionError);
}

}  // namespace
}  // namespace bonsam::test
