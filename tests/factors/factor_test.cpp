#include <gmock/gmock.h>

#include <cmath>

#include "bonsam/factors.h"
#include "tests/support/numerics.h"

namespace bonsam::test {

struct Zoom {
  double factor;
};

}  // namespace bonsam::test

template <>
struct bonsam::traits<bonsam::test::Zoom> {
  using Zoom = test::Zoom;
  static constexpr int dimension = 1;
  static Zoom Retract(const Zoom& x, const Vector1& step) { return {x.factor * std::exp(step[0])}; }
  static Vector1 Local(const Zoom& x, const Zoom& y) { return Vector1(std::log(y.factor / x.factor)); }
};

namespace bonsam::test {
namespace {

using symbol_shorthand::L;
using symbol_shorthand::X;
using testing::HasSubstr;
using testing::ThrowsMessage;

SharedNoiseModel correlated(int size) {
  return noiseModel::Gaussian::Information(Matrix::Identity(size, size) + Matrix::Ones(size, size));
}

void expectExact(const NonlinearFactor& factor, const Values& values) {
  const JacobianCheck check = checkJacobians(factor, values);
  EXPECT_TRUE(check) << check.message;
}

template <class Pose>
class PoseFactors : public testing::Test {};
using Poses = testing::Types<Pose2, Pose3>;
TYPED_TEST_SUITE(PoseFactors, Poses);

TYPED_TEST(PoseFactors, JacobiansMatchDifferencesAtLargeResiduals) {
  using Pose = TypeParam;
  using Point = typename Pose::Translation;
  constexpr int kSpace = kDimensionOf<Point>;
  const Pose origin = sampleElements<Pose>()[6];
  const Pose measured = sampleElements<Pose>(3)[7];
  const auto bearing = origin.bearing(measured);
  for (const auto& xi : sampleTangents<Pose>()) {
    const Pose target = (origin * measured).retract(xi);
    Values values;
    values.insert(X(1), origin);
    values.insert(X(2), target);
    values.insert(L(1), target.translation());
    values.insert(L(2), origin.translation());
    const BetweenFactor<Pose> between(X(1), X(2), measured, correlated(Pose::dimension));
    EXPECT_TRUE(isNear(between.unwhitenedError(values), xi, 1e-13));
    expectExact(between, values);
    expectExact(PriorFactor<Pose>(X(2), origin * measured, correlated(Pose::dimension)), values);
    expectExact(LandmarkPositionFactor<Pose>(X(1), L(1), Point::Ones(), correlated(kSpace)), values);
    expectExact(PositionFactor<Pose>(X(2), Point::Ones(), correlated(kSpace)), values);
    expectExact(BearingFactor<Pose, Pose>(X(1), X(2), bearing, correlated(kSpace - 1)), values);
    expectExact(BearingRangeFactor<Pose, Point>(X(1), L(1), bearing, 2, correlated(kSpace)), values);
    expectExact(RangeFactor<Pose>(X(1), X(2), 2, correlated(1)), values);
    expectExact(RangeFactor<Point>(L(1), L(2), 2, correlated(1)), values);
  }
}

TYPED_TEST(PoseFactors, APointOnThePoseGivesFiniteRows) {
  using Point = typename TypeParam::Translation;
  const BearingRangeFactor<TypeParam, Point> factor(0, 1, {}, 5, correlated(kDimensionOf<Point>));
  const TypeParam pose = sampleElements<TypeParam>()[6];
  Matrix byPose;
  Matrix byPoint;
  EXPECT_EQ(factor.evaluateError(pose, pose.translation(), byPose, byPoint).sum(), -5);
  EXPECT_TRUE(byPose.allFinite() && byPoint.allFinite());
}

TEST(PriorFactor, IncludesTheDerivativeOfTheLogarithm) {
  Matrix3 H;
  const Vector3 residual = PriorFactor<Rot3>(0, Rot3(), correlated(3)).evaluateError(Rot3::Rz(M_PI / 2), H);
  EXPECT_TRUE(isNear(residual, Vector3(0, 0, M_PI / 2), 1e-15));
  EXPECT_TRUE(isNear(H, (Matrix3() << M_PI / 4, -M_PI / 4, 0, M_PI / 4, M_PI / 4, 0, 0, 0, 1).finished(), 1e-15));
}

TEST(BetweenFactor, LosesNothingAtMapSizeCoordinates) {
  const Point3 far(4200000.125, 170000.5, 4780000.75);
  const Point3 step(1, 0.5, 0.25);
  const Rot3 turn = Rot3::Ypr(1, 0.2, 0.3);
  const BetweenFactor<Pose3> factor(0, 1, Pose3(), correlated(6));
  EXPECT_TRUE(isNear(factor.evaluateError({turn, far}, {Rot3(), far + step}),
                     factor.evaluateError({turn, Point3::Zero()}, {Rot3(), step}), 0));
}

/// Measures zoom * x, with a slope for x that can be made wrong, or left out by a slope of 0.
struct ZoomedFactor : ResidualFactor<ZoomedFactor, 1, Zoom, double> {
  explicit ZoomedFactor(double slope) : ResidualFactor(noiseModel::Unit::Create(1), X(1), L(1)), slope(slope) {}
  Vector1 evaluateError(const Zoom& zoom, double x, OptionalJacobian<1, 1> Hzoom, OptionalJacobian<1, 1> Hx) const {
    if (Hzoom) *Hzoom << zoom.factor * x;
    if (Hx && slope != 0) *Hx << zoom.factor * slope;
    return Vector1(zoom.factor * x - 2);
  }
  static bool active(const Zoom& /*zoom*/, double x) { return x > 0; }
  double slope;
};

TEST(ResidualFactor, CarriesAUsersTypeAndFactor) {
  Values values;
  values.insert(X(1), Zoom{2});
  values.insert(L(1), 3.0);
  EXPECT_EQ(ZoomedFactor(1).error(values), 8);
  EXPECT_FALSE(ZoomedFactor(1).policy().allowsWorkerThreads);
  expectExact(ZoomedFactor(1), values);
  expectExact(PriorFactor<Zoom>(X(1), {5}, correlated(1)), values);
  EXPECT_EQ(checkJacobians(ZoomedFactor(1.001), values).wrongKey, L(1));
  EXPECT_THAT([&] { checkJacobians(ZoomedFactor(0), values); }, ThrowsMessage<DimensionError>(HasSubstr("unset")));
  EXPECT_EQ(ZoomedFactor(1).withNoiseModel(noiseModel::Isotropic::Sigma(1, 2))->error(values), 2);
  EXPECT_EQ(ZoomedFactor(1).rekey(KeyVector{7, X(8)})->describe(), "test::ZoomedFactor(7, x8)");
  values.update(L(1), -3.0);
  EXPECT_EQ(ZoomedFactor(1).error(values), 0);
  const Zoom broken{NAN};
  EXPECT_FALSE(variableType<Zoom>().isFinite(&broken));
}

TEST(ResidualFactor, RefusesWhatDoesNotFit) {
  const auto namesFactor = HasSubstr("BetweenFactor<Pose2>(x1, x2)");
  EXPECT_THAT([] { BetweenFactor<Pose2>(X(1), X(2), {}, correlated(2)); }, ThrowsMessage<DimensionError>(namesFactor));
  EXPECT_THAT([] { BetweenFactor<Pose2>(X(1), X(2), {}, {}); }, ThrowsMessage<InvalidNoiseModelError>(namesFactor));
  NonlinearFactorGraph graph;
  graph.addPrior<Vector>(0, Vector::Zero(4), correlated(4));
  Values values;
  EXPECT_THROW((void)graph.error(values), UnknownKeyError);
  values.insert(0, Vector::Ones(4));
  EXPECT_NEAR(graph.error(values), 10, 1e-13);
  expectExact(*graph[0], values);
  values.update(0, Vector::Ones(3));
  EXPECT_THROW((void)graph.error(values), DimensionError);
  values.clear();
  values.insert(0, 1.0);
  EXPECT_THROW((void)graph.error(values), WrongTypeError);
}

}  // namespace
}  // namespace bonsam::test
