#include "bonsam/nonlinear/marginals.h"

#include <Eigen/LU>
#include <algorithm>
#include <limits>
#include <numeric>
#include <thread>

#include "tests/bayestree/small_stack.h"
#include "tests/nonlinear/dense_solver.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

using reference::DenseSystem;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Each entry is judged against the diagonal entries of its row and column, so that small variances count as much as
/// large ones. Infinite entries must match.
testing::AssertionResult agrees(const Matrix& actual, const Matrix& expected, double tolerance = 1e-8) {
  bool holds = actual.rows() == expected.rows() && actual.cols() == expected.cols();
  for (Eigen::Index i = 0; holds && i < actual.size(); ++i) {
    const Eigen::Index row = i % actual.rows();
    const Eigen::Index column = i / actual.rows();
    const double scale = std::sqrt(expected(row, row) * expected(column, column));
    holds =
        actual(i) == expected(i) || (std::isfinite(scale) && std::abs(actual(i) - expected(i)) <= tolerance * scale);
  }
  if (holds) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\n" << actual << "\nis not\n" << expected;
}

Matrix square(int size, std::initializer_list<double> entries) {
  return Eigen::Map<const Matrix>(entries.begin(), size, size);
}

struct Scene {
  ISAM2 isam;
  NonlinearFactorGraph graph;

  explicit Scene(const std::vector<Step>& steps, const ISAM2Params& params = {}) : isam(params) {
    for (const Step& step : steps) add(step);
  }
  void add(const Step& step) {
    step.into(isam);
    for (const auto& factor : step.newFactors) graph.push_back(factor);
  }
};

/// The steps with another prior on the first pose, or with none.
template <class Pose>
std::vector<Step> anchoredBy(const SharedNoiseModel& noise, std::vector<Step> steps) {
  steps[0] = Step().guess(X(0), Pose());
  if (noise) steps[0].prior(X(0), Pose(), noise);
  return steps;
}

void expectDenseInverse(const Marginals& marginals, const NonlinearFactorGraph& graph, const Values& point,
                        const DenseSystem::FixedAxes& fixed = {}) {
  const DenseSystem dense(graph, point, fixed);
  KeyVector keys = point.keys();
  std::shuffle(keys.begin(), keys.end(), std::mt19937(1));
  const KeyVector some(keys.begin(), keys.begin() + 7);
  for (const Key key : some) EXPECT_TRUE(agrees(marginals.marginalCovariance(key), dense.covariance(key)));
  const MarginalCovariances all = marginals.allMarginalCovariances();
  EXPECT_EQ(all.keys(), point.keys());
  for (const Key key : keys) ASSERT_TRUE(agrees(all.at(key), dense.covariance(key))) << formatKey(key);

  const Matrix joint = dense.jointCovariance(some);
  EXPECT_TRUE(agrees(marginals.jointMarginalCovariance(some).fullMatrix(), joint));
  EXPECT_TRUE(agrees(marginals.jointMarginalInformation(some).fullMatrix(), joint.inverse()));
}

template <class Pose>
class MarginalsOf : public testing::Test {
 protected:
  static constexpr int kDim = traits<Pose>::dimension;
  static constexpr int kPoses = kDim == 3 ? 60 : 36;

  /// Nothing is known of the position, and the attitude is firm.
  static SharedNoiseModel weakAnchor(double variance) {
    Vector variances = Vector::Constant(kDim, 1e-6);
    variances.segment(kDim == 3 ? 0 : 3, kDim == 3 ? 2 : 3).setConstant(variance);
    return noiseModel::Diagonal::Variances(variances);
  }
};
using PoseTypes = testing::Types<Pose2, Pose3>;
TYPED_TEST_SUITE(MarginalsOf, PoseTypes, );

TYPED_TEST(MarginalsOf, LiveAndBatchEqualTheDenseInverse) {
  for (const Factorization factorization : {Factorization::Automatic, Factorization::QR}) {
    ISAM2Params params;
    params.factorization = factorization;
    const Scene scene(wander<TypeParam>(static_cast<unsigned>(factorization), this->kPoses), params);
    const Values point = scene.isam.getLinearizationPoint();
    expectDenseInverse(Marginals(scene.isam), scene.graph, point);
    expectDenseInverse(Marginals(scene.graph, point), scene.graph, point);
  }
}

// The relative covariance of two poses is the marginal of one with the other held, whatever anchors them.
TYPED_TEST(MarginalsOf, RelativeCovarianceDoesNotDependOnTheAnchor) {
  for (const SharedNoiseModel& anchor : {sigma(0.1, this->kDim), this->weakAnchor(1e12), SharedNoiseModel()}) {
    // With no relinearization, the estimate is far from the linearization point.
    const Scene scene(anchoredBy<TypeParam>(anchor, wander<TypeParam>(2, this->kPoses)), withThresholds(1e9, 1, 0));
    NonlinearFactorGraph relative;
    for (const auto& factor : scene.graph) {
      if (factor->size() > 1) relative.push_back(factor);
    }
    std::vector<int> axes(this->kDim);
    std::iota(axes.begin(), axes.end(), 0);
    const DenseSystem held(relative, scene.isam.getLinearizationPoint(), {{X(9), axes}});
    const Marginals marginals(scene.isam);
    for (const Key other : {X(0), X(10), X(30)}) {
      EXPECT_TRUE(agrees(marginals.relativeCovariance(X(9), other), held.covariance(other)));
    }
    EXPECT_TRUE(marginals.relativeCovariance(X(9), X(9)).isZero(0));
    EXPECT_EQ(marginals.marginalCovariance(X(9)).array().isInf().all(), !anchor);
    EXPECT_EQ(marginals.allMarginalCovariances().at(X(1)).array().isInf().all(), !anchor);
  }
}

TYPED_TEST(MarginalsOf, AHugePositionVarianceLeavesTheAttitudesTheirDigits) {
  const std::vector<Step> steps = wander<TypeParam>(3, this->kPoses);
  const Scene firm(anchoredBy<TypeParam>(this->weakAnchor(1), steps));
  const Scene weak(anchoredBy<TypeParam>(this->weakAnchor(1e14), steps));
  const Values point = firm.isam.getLinearizationPoint();
  const DenseSystem dense(firm.graph, point);
  const MarginalCovariances all = Marginals(weak.graph, point).allMarginalCovariances();
  const int attitude = this->kDim == 3 ? 2 : 0;
  const int position = this->kDim == 3 ? 0 : 3;
  for (int i = 0; i < this->kPoses; ++i) {
    EXPECT_NEAR(all.at(X(i))(attitude, attitude) / dense.covariance(X(i))(attitude, attitude), 1, 1e-6) << i;
    EXPECT_NEAR(all.at(X(i))(position, position) / 1e14, 1, 1e-6) << i;
  }
}

TYPED_TEST(MarginalsOf, AnInnovationForetellsWhatAddingTheFactorDoes) {
  for (const SharedNoiseModel& anchor : {this->weakAnchor(1e8), SharedNoiseModel()}) {
    Scene scene(anchoredBy<TypeParam>(anchor, wander<TypeParam>(4, this->kPoses, 1e-4)));
    scene.isam.converge();
    const Values estimate = scene.isam.calculateEstimate();
    const TypeParam measured = estimate.at<TypeParam>(X(3))
                                   .between(estimate.at<TypeParam>(X(33)))
                                   .retract(Eigen::Matrix<double, TestFixture::kDim, 1>::Constant(1e-3));
    const Marginals marginals(scene.isam);
    const Step closure = Step().between(X(3), X(33), measured, sigma(1e-4, this->kDim));
    const Innovation innovation = marginals.innovation(*closure.newFactors[0]);
    const double errorBefore = scene.isam.error();
    const double volumeBefore = marginals.relativeCovariance(X(3), X(33)).determinant();

    scene.add(closure);
    scene.isam.converge();
    EXPECT_EQ(innovation.degreesOfFreedom, this->kDim);
    EXPECT_NEAR(innovation.squaredMahalanobisDistance / (2 * (scene.isam.error() - errorBefore)), 1, 1e-2);
    EXPECT_NEAR(innovation.informationGain,
                std::log(volumeBefore / marginals.relativeCovariance(X(3), X(33)).determinant()) / 2, 1e-2);
  }
}

TEST(Marginals, WideCliquesOfMixedDimensionsEqualTheDenseInverse) {
  std::mt19937 random(5);
  Step step = wander<Pose2>(5, 1)[0];
  const auto draw = [&] { return std::uniform_real_distribution<double>(-3, 3)(random); };
  for (int i = 1; i < 50; ++i) {
    step.guess(X(i), Pose2{draw(), draw(), draw()}).guess(L(i), Point2{draw(), draw()});
    for (int edge = 0; edge < 3; ++edge) {
      step.between(X(random() % i), X(i), Pose2(), sigma(1, 3));
      step.add<LandmarkPositionFactor<Pose2>>(X(random() % 50), L(i), Point2(0, 0), sigma(1, 2));
    }
  }
  expectDenseInverse(Marginals(step.newFactors, step.newValues), step.newFactors, step.newValues);
}

TEST(Marginals, TheLoopHasItsClosedForms) {
  ISAM2 isam = chain();
  const Marginals marginals(isam);
  const Innovation closure = marginals.innovation(BetweenFactor<double>(X(0), X(3), 3.4, sigma(1)));
  EXPECT_NEAR(closure.squaredMahalanobisDistance, 0.04, 1e-12);
  EXPECT_NEAR(closure.informationGain, std::log(2), 1e-12);
  EXPECT_NEAR(marginals.predictedCovariance(BetweenFactor<double>(X(0), X(3), 0.0, sigma(0.5)))(0, 0), 12, 1e-12);
  const Innovation exact = marginals.innovation(PriorFactor<double>(X(3), 4.0, noiseModel::Constrained::All(1)));
  EXPECT_NEAR(exact.squaredMahalanobisDistance, 0.25, 1e-12);
  EXPECT_EQ(exact.informationGain, kInfinity);

  closeLoop(isam);
  const JointMarginal joint = marginals.jointMarginalCovariance({X(3), X(0), X(2)});
  EXPECT_TRUE(agrees(joint.fullMatrix(), square(3, {1.75, 1, 1.5, 1, 1, 1, 1.5, 1, 2})));
  EXPECT_NEAR(joint.at(X(2), X(3))(0, 0), 1.5, 1e-12);
  EXPECT_NEAR(marginals.marginalInformation(X(2))(0, 0), 0.5, 1e-12);
  EXPECT_EQ(marginals.jointMarginalCovariance({}).fullMatrix().size(), 0);
}

TEST(Marginals, BlocksOfAJointHaveTheirVariablesShapes) {
  const Scene scene(wander<Pose2>(6, 30));
  const JointMarginal joint = Marginals(scene.isam).jointMarginalCovariance({L(0), X(7)});
  EXPECT_EQ(joint.at(X(7), L(0)), joint.fullMatrix().bottomLeftCorner(3, 2));
  EXPECT_EQ(joint(L(0), X(7)), joint.at(X(7), L(0)).transpose());
}

TEST(Marginals, TheResidualIsThatOfTheEstimate) {
  const ISAM2 isam = chain(withThresholds(1e9, 1, 0));
  ASSERT_EQ(isam.getLinearizationPoint().at<double>(X(3)), 3.75);
  // Like a scan matcher, it offers no residual.
  struct Opaque : PriorFactor<double> {
    using PriorFactor::PriorFactor;
    [[nodiscard]] FactorPolicy policy() const override { return {}; }
  };
  EXPECT_NEAR(Marginals(isam).innovation(PriorFactor<double>(X(3), 8.0, sigma(1))).squaredMahalanobisDistance, 5, 1e-9);
  EXPECT_NEAR(Marginals(isam).innovation(Opaque(X(3), 8.0, sigma(1))).squaredMahalanobisDistance, 5, 1e-9);
}

TEST(Marginals, UndeterminedAxesAreUnboundedAndTheOthersKeepTheirValues) {
  // Poses along the x axis with fixes, which can roll together.
  ISAM2 isam;
  Step step;
  for (int i = 0; i < 40; ++i) {
    step.guess(X(i), Pose3(Rot3(), Point3(i, 0, 0))).add<PositionFactor<Pose3>>(X(i), Point3(i, 0, 0), sigma(1, 3));
    if (i > 0) step.between(X(i - 1), X(i), Pose3(Rot3(), Point3(1, 0, 0)), sigma(1, 6));
  }
  step.into(isam);
  const DenseSystem dense(step.newFactors, step.newValues);
  const Marginals marginals(isam);
  const MarginalCovariances all = marginals.allMarginalCovariances();
  for (const Key key : all.keys()) {
    Matrix expected = dense.covariance(key);
    Matrix information = Matrix::Zero(6, 6);
    information.bottomRightCorner(5, 5) = Matrix(expected.bottomRightCorner(5, 5)).inverse();
    expected.row(0).setConstant(kInfinity);
    expected.col(0).setConstant(kInfinity);
    EXPECT_TRUE(agrees(all.at(key), expected));
    EXPECT_TRUE(agrees(marginals.jointMarginalCovariance({key}).fullMatrix(), expected));
    EXPECT_TRUE(marginals.marginalInformation(key).isApprox(information, 1e-8));
  }
}

TEST(Marginals, ALandmarkWithOneRangeHasInformationAlongItAlone) {
  ISAM2 isam;
  Step step = Step().guess(X(0), Pose2()).guess(X(1), Pose2(6, 0, 0)).guess(L(0), Point2(3, 4));
  step.fixVariables = {{X(0)}, {X(1)}};
  step.add<RangeFactor<Pose2, Point2>>(X(0), L(0), 5.0, sigma(0.1)).into(isam);
  const Marginals marginals(isam);
  EXPECT_TRUE(marginals.marginalCovariance(L(0)).array().isInf().all());
  EXPECT_TRUE(agrees(marginals.marginalInformation(L(0)), square(2, {36, 48, 48, 64})));

  const Innovation again = marginals.innovation(RangeFactor<Pose2, Point2>(X(0), L(0), 5.2, sigma(0.1)));
  EXPECT_NEAR(again.squaredMahalanobisDistance, 2, 1e-9);
  EXPECT_NEAR(again.informationGain, std::log(2) / 2, 1e-9);
  // The free direction takes up one of a fix's two entries.
  const Innovation fix = marginals.innovation(PriorFactor<Point2>(L(0), Point2(3.12 + 8, 4.16 - 6), sigma(0.1, 2)));
  EXPECT_EQ(fix.degreesOfFreedom, 1);
  EXPECT_NEAR(fix.squaredMahalanobisDistance, 2, 1e-9);
  EXPECT_EQ(fix.informationGain, kInfinity);
}

TEST(Marginals, FixedAxesHaveNoVariance) {
  Scene scene(wander<Pose2>(7, 50));
  Step fix;
  fix.fixVariables = {{X(5), {1}}};
  scene.add(fix);
  const Marginals marginals(scene.isam);
  const DenseSystem dense(scene.graph, scene.isam.getLinearizationPoint(), {{X(5), {1}}});
  Matrix expected = dense.jointCovariance({X(5), X(20)});
  expected.row(1).setZero();
  expected.col(1).setZero();
  EXPECT_TRUE(agrees(marginals.jointMarginalCovariance({X(5), X(20)}).fullMatrix(), expected));
  EXPECT_TRUE(agrees(marginals.marginalCovariance(X(5)), expected.topLeftCorner(3, 3)));
  EXPECT_TRUE(agrees(marginals.allMarginalCovariances().at(X(5)), expected.topLeftCorner(3, 3)));
  expected(1, 1) = 1;
  Matrix information = Matrix(expected.topLeftCorner(3, 3)).inverse();
  information(1, 1) = kInfinity;
  EXPECT_TRUE(agrees(marginals.marginalInformation(X(5)), information));
}

TEST(Marginals, FollowUpdatesAndTrials) {
  const std::vector<Step> steps = wander<Pose2>(8, 60);
  Scene scene({steps.begin(), steps.begin() + 50});
  const Marginals marginals(scene.isam);
  const std::string before = fingerprint(scene.isam);
  scene.isam.beginTrial();
  for (std::size_t i = 50; i < steps.size(); ++i) {
    scene.add(steps[i]);
    const DenseSystem dense(scene.graph, scene.isam.getLinearizationPoint());
    EXPECT_TRUE(agrees(marginals.marginalCovariance(X(i - 30)), dense.covariance(X(i - 30))));
  }
  scene.isam.undoTrial();
  EXPECT_EQ(fingerprint(scene.isam), before);
}

TEST(Marginals, ThreadsGetTheSameBitsInAnyOrder) {
  const Scene scene(wander<Pose2>(9, 300));
  const KeyVector keys = scene.isam.calculateEstimate().keys();
  const ISAM2 alone = scene.isam;
  std::map<Key, Matrix> expected;
  for (const Key key : keys) expected[key] = alone.marginalCovariance(key);
  const BetweenFactor<Pose2> candidate(X(1), X(200), Pose2(), sigma(1, 3));
  const double distance = Marginals(alone).innovation(candidate).squaredMahalanobisDistance;

  const Marginals marginals(scene.isam);
  std::vector<std::thread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, seed, order = keys]() mutable {
      std::shuffle(order.begin(), order.end(), std::mt19937(seed));
      if (seed % 4 == 3) {
        EXPECT_TRUE(agrees(marginals.allMarginalCovariances().at(order[0]), expected.at(order[0])));
      }
      for (const Key key : order) EXPECT_EQ(marginals.marginalCovariance(key), expected.at(key));
      EXPECT_EQ(marginals.innovation(candidate).squaredMahalanobisDistance, distance);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// With a walk to the root for each variable, this would take hours.
TEST(Marginals, ServeEveryVariableOfADeepTreeOnASmallStack) {
  test::runOnSmallStack([] {
    constexpr int kLength = 300'000;
    const SharedNoiseModel unit = sigma(1);
    Step step = Step().guess(0, 0.0).prior(0, 0.0);
    for (int i = 1; i < kLength; ++i) step.guess(i, 0.0).between(i - 1, i, 0.0, unit);
    const Marginals marginals(step.newFactors, step.newValues);
    for (int i = 0; i < kLength; ++i) ASSERT_NEAR(marginals.marginalCovariance(i)(0, 0) / (i + 1), 1, 1e-4);
    EXPECT_NEAR(marginals.allMarginalCovariances().at(1000)(0, 0), 1001, 0.1);
    EXPECT_NEAR(marginals.jointMarginalCovariance({9, kLength - 1}).at(9, kLength - 1)(0, 0), 10, 1e-3);
  });
}

TEST(Marginals, RefuseBadInputByName) {
  const ISAM2 isam = chain();
  const Marginals marginals(isam);
  EXPECT_THAT([&] { return marginals.marginalCovariance(X(9)); }, refusesWith<UnknownKeyError>("x9"));
  EXPECT_THAT([&] { return marginals.allMarginalCovariances().at(X(9)); }, refusesWith<UnknownKeyError>("x9"));
  EXPECT_THAT([&] { return marginals.jointMarginalCovariance({X(1)}).at(X(1), X(2)); },
              refusesWith<UnknownKeyError>("x2"));
  const KeyVector twice{X(1), X(2), X(1)};
  EXPECT_THAT([&] { return marginals.jointMarginalCovariance(twice); }, refusesWith<DuplicateKeyError>("x1"));
  EXPECT_THAT([&] { return marginals.relativeCovariance(X(1), X(2)); }, refusesWith<WrongTypeError>("x1", "Pose2"));
  EXPECT_THAT([&] { return marginals.innovation(PriorFactor<Pose2>(X(1), Pose2(), sigma(1, 3))); },
              refusesWith<WrongTypeError>("x1", "Pose2"));
  EXPECT_THAT([&] { return marginals.innovation(PriorFactor<double>(X(1), std::nan(""), sigma(1))); },
              refusesWith<NotFiniteError>("x1"));
  const Step step = Step().guess(X(0), Vector(Vector::Zero(1))).between(X(0), X(1), Vector(Vector::Zero(1)));
  EXPECT_THAT([&] { return Marginals(step.newFactors, step.newValues); }, refusesWith<UnknownKeyError>("x1"));
  EXPECT_TRUE(Marginals({}, {}).allMarginalCovariances().keys().empty());
}

}  // namespace
}  // namespace bonsam::scenes
