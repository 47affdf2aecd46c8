#include <cstdlib>
#include <limits>
#include <memory>
#include <stdexcept>

#include "tests/nonlinear/batch_scenes.h"
#include "tests/nonlinear/dense_solver.h"
#include "tests/nonlinear/user_factors.h"

namespace bonsam::scenes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The residual atan(x). Far from zero, a Gauss-Newton step overshoots.
class Arctangent : public ResidualFactor<Arctangent, 1, double> {
 public:
  explicit Arctangent(Key key, double slopeSign = 1) : ResidualFactor(sigma(1), key), slopeSign_(slopeSign) {}

  Vector1 evaluateError(double x, OptionalJacobian<1, 1> h) const {
    if (h) (*h)(0, 0) = slopeSign_ / (1 + x * x);
    return Vector1(std::atan(x));
  }

 private:
  double slopeSign_;
};

/// The optimum is 0, 1.1, 2.2, 3.3, with error 0.02.
Step scalarLoop() {
  Step loop;
  for (int i = 0; i <= 3; ++i) loop.guess(X(i), 5.0 - 2 * i);
  for (int i = 1; i <= 3; ++i) loop.between(X(i - 1), X(i), 1.0);
  return loop.prior(X(0), 0.0).between(X(0), X(3), 3.4);
}

/// Four quarter turns that close a square, and guesses that turn too far by `excess` each time.
Step square(double side, double excess, const SharedNoiseModel& noise) {
  Step all;
  all.prior(X(0), Pose2(), noise);
  Pose2 guess;
  for (int i = 0; i < 4; ++i, guess = guess * Pose2(side, 0, M_PI_2 + excess)) {
    all.guess(X(i), guess).between(X(i), X((i + 1) % 4), Pose2(side, 0, M_PI_2), noise);
  }
  return all;
}

void expectSquare(const Values& values, double side) {
  const Point2 corners[] = {{0, 0}, {side, 0}, {side, side}, {0, side}};
  for (int i = 0; i < 4; ++i) EXPECT_LT((values.at<Pose2>(X(i)).translation() - corners[i]).norm(), 1e-6) << i;
}

class Batch : public testing::TestWithParam<std::string> {
 protected:
  using Optimizer = std::unique_ptr<NonlinearOptimizer>;

  static Optimizer make(const Step& all, const NonlinearOptimizerParams& params = thorough()) {
    if (GetParam() == "GaussNewton") {
      return std::make_unique<GaussNewtonOptimizer>(all.newFactors, all.newValues, GaussNewtonParams{params});
    }
    if (GetParam() == "Dogleg") {
      return std::make_unique<DoglegOptimizer>(all.newFactors, all.newValues, DoglegParams{params});
    }
    return std::make_unique<LevenbergMarquardtOptimizer>(all.newFactors, all.newValues,
                                                         LevenbergMarquardtParams{params});
  }

  static Optimizer converge(const Step& all, const NonlinearOptimizerParams& params = thorough()) {
    Optimizer optimizer = make(all, params);
    optimizer->optimize();
    EXPECT_TRUE(optimizer->summary().converged()) << optimizer->summary().message;
    return optimizer;
  }

  static void expectDenseOptimum(const Step& all) {
    const Values expected = reference::optimizeDensely(all.newFactors, all.newValues);
    for (const auto ordering : {OrderingType::MinimumDegree, OrderingType::NestedDissection}) {
      for (const auto factorization : {Factorization::Automatic, Factorization::QR}) {
        NonlinearOptimizerParams params = thorough();
        params.orderingType = ordering;
        params.factorization = factorization;
        const Optimizer optimizer = converge(all, params);
        EXPECT_LT(largestDifference(optimizer->values(), expected), 1e-6);
        EXPECT_NEAR(optimizer->error(), all.newFactors.error(expected), 1e-8);
        EXPECT_TRUE(optimizer->summary().undetermined.empty());
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Batch, testing::Values("GaussNewton", "LevenbergMarquardt", "Dogleg"),
                         [](const auto& info) { return info.param; });

TEST_P(Batch, ReachesTheDenseOptimumByEveryOrderingAndFactorization) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    SCOPED_TRACE(seed);
    expectDenseOptimum(merged(wander<Pose2>(seed, 40)));
    expectDenseOptimum(merged(wander<Pose3>(seed, 20)));
  }
}

TEST_P(Batch, ClosesABigLoopAndNeverRaisesTheError) {
  const Step all = square(10, 0.4, sigma(0.1, 3));
  NonlinearOptimizerParams params = thorough();
  double last = all.newFactors.error(all.newValues);
  params.onIteration = [&](const IterationSummary& iteration, const Values& values) {
    EXPECT_NEAR(iteration.errorBefore, last, 1e-12 * last);
    EXPECT_LE(iteration.error, iteration.errorBefore);
    last = all.newFactors.error(values);
    EXPECT_NEAR(iteration.error, last, 1e-12 * last);
    return true;
  };
  const Optimizer optimizer = converge(all, params);
  expectSquare(optimizer->values(), 10);
  EXPECT_LT(optimizer->error(), 1e-12);
}

TEST_P(Batch, RecoversFromStepsThatOvershoot) {
  // From the second start, the Gauss-Newton step lands as high on the other side.
  for (const double start : {20.0, 1.391745}) {
    const Optimizer optimizer = converge(Step().guess(X(0), start).add<Arctangent>(X(0)), {});
    EXPECT_NEAR(optimizer->values().at<double>(X(0)), 0, 1e-2) << start;
  }
}

TEST_P(Batch, AcceptsLongLeverArms) {
  const Step all = square(1e4, 1e-3, noiseModel::Diagonal::Sigmas(Vector3(1e-5, 1e-5, 1e-3)));
  expectSquare(converge(all, {})->values(), 1e4);
}

TEST_P(Batch, KeepsAVeryWeakPrior) {
  const auto variances = [](double tilt, double yaw, double position) {
    return noiseModel::Diagonal::Variances((Vector6() << tilt, tilt, yaw, position, position, position).finished());
  };
  const auto along = [](double x) { return Pose3(Rot3(), Point3(x, 0, 0)); };
  Step all;
  all.guess(X(0), Pose3()).prior(X(0), Pose3(), variances(1e-2, M_PI * M_PI, 1e8));
  for (int i = 1; i <= 100; ++i)
    all.guess(X(i), along(i)).between(X(i - 1), X(i), along(1), variances(1e-6, 1e-6, 1e-4));
  const Optimizer optimizer = converge(all.add<PositionFactor<Pose3>>(X(100), Point3(105, 0, 0), sigma(1, 3)));
  EXPECT_NEAR(optimizer->values().at<Pose3>(X(0)).x(), 4.99999995, 1e-8);
  EXPECT_NEAR(optimizer->values().at<Pose3>(X(100)).x(), 104.99999995, 1e-8);
  EXPECT_TRUE(optimizer->summary().undetermined.empty());
}

TEST_P(Batch, MeetsTightPriorsAndExactConstraints) {
  for (const SharedNoiseModel& noise : {sigma(1e-6), sigma(1e-12), SharedNoiseModel(noiseModel::Constrained::All(1))}) {
    Step all;
    all.guess(X(0), 7.0).guess(X(1), 8.0).prior(X(0), 5.0, noise).between(X(0), X(1), 1.0).prior(X(1), 8.0);
    const Optimizer optimizer = converge(all);
    EXPECT_NEAR(optimizer->values().at<double>(X(0)), 5, 1e-9);
    EXPECT_NEAR(optimizer->values().at<double>(X(1)), 7, 1e-6);
    EXPECT_NEAR(optimizer->error(), 1, 1e-6);
  }
}

TEST_P(Batch, MeetsAConstraintThoughTheErrorRises) {
  Step all;
  all.guess(X(0), 0.0).prior(X(0), 0.0, sigma(1e-3)).prior(X(0), 3.0, noiseModel::Constrained::All(1));
  EXPECT_NEAR(converge(all)->values().at<double>(X(0)), 3, 1e-9);
}

TEST_P(Batch, LosesNoDigitsAtMapSizeCoordinates) {
  const Pose2 start(500000.123, 5400000.456, 0);
  Step all;
  all.guess(X(0), start).guess(X(1), start).prior(X(0), start, sigma(0.01, 3));
  all.between(X(0), X(1), Pose2(1, 0, 0), sigma(0.01, 3));
  all.add<PositionFactor<Pose2>>(X(1), Point2(500001.153, 5400000.456), sigma(0.01, 2));
  const Values values = converge(all, {})->values();
  EXPECT_NEAR(values.at<Pose2>(X(0)).x() - start.x(), 0.01, 1e-6);
  EXPECT_NEAR(values.at<Pose2>(X(1)).x() - start.x(), 1.02, 1e-6);
}

TEST_P(Batch, SolvesALongRunWithoutLoops) {
  constexpr int kSteps = 20000;
  const SharedNoiseModel noise = noiseModel::Diagonal::Sigmas(Vector3(0.1, 0.1, 0.01));
  Step all;
  all.guess(X(0), Pose2()).prior(X(0), Pose2(), noise);
  for (int i = 1; i <= kSteps; ++i) {
    all.guess(X(i), Pose2(1.001 * i, 1e-4 * i, 0)).between(X(i - 1), X(i), Pose2(1, 0, 0), noise);
  }
  const Optimizer optimizer = converge(all);
  EXPECT_LT((optimizer->values().at<Pose2>(X(kSteps)).translation() - Point2(kSteps, 0)).norm(), 1e-4);
  EXPECT_TRUE(optimizer->summary().undetermined.empty());
}

TEST_P(Batch, HoldsTheLeastKeyOfAnUnanchoredComponentStill) {
  Step all = scalarLoop();
  const Pose2 held(4, 5, 1);
  all.guess(L(0), held).guess(L(1), Pose2(0, 0, 0.5)).guess(L(2), Pose2(3, 0, 0));
  all.between(L(0), L(1), Pose2(1, 0, 0), sigma(1, 3)).between(L(1), L(2), Pose2(1, 0, 0), sigma(1, 3));
  const Optimizer optimizer = converge(all);
  EXPECT_NEAR(optimizer->values().at<double>(X(3)), 3.3, 1e-6);
  EXPECT_TRUE(optimizer->values().at<Pose2>(L(0)).equals(held, 1e-12));
  EXPECT_TRUE(optimizer->values().at<Pose2>(L(2)).equals(held * Pose2(2, 0, 0), 1e-6));
  const OptimizationSummary& summary = optimizer->summary();
  ASSERT_EQ(summary.undetermined.size(), 1);
  EXPECT_THAT(summary.undetermined[0].keys, ElementsAre(L(0), L(1), L(2)));
  EXPECT_EQ(summary.undetermined[0].freeDirections, 3);
  EXPECT_TRUE(summary.undetermined[0].unanchored);
  EXPECT_THAT(summary.message, HasSubstr("l0"));
}

TEST_P(Batch, ReportsAFreeAxisThatDampingWouldHide) {
  Step all;
  const auto addPose = [&](int i, const Point3& position, const Point3& step) {
    all.guess(X(i), Pose3(Rot3(), 1.1 * position)).add<PositionFactor<Pose3>>(X(i), position, sigma(1, 3));
    if (i > 0) all.between(X(i - 1), X(i), Pose3(Rot3(), step), sigma(1, 6));
  };
  for (int i = 0; i < 3; ++i) addPose(i, Point3(i, 0, 0), Point3(1, 0, 0));
  const OptimizationSummary collinear = converge(all)->summary();
  ASSERT_EQ(collinear.undetermined.size(), 1);
  EXPECT_EQ(collinear.undetermined[0].freeDirections, 1);

  addPose(3, Point3(2, 1, 0), Point3(0, 1, 0));
  const Optimizer optimizer = converge(all);
  EXPECT_TRUE(optimizer->summary().undetermined.empty());
  EXPECT_TRUE(optimizer->values().at<Pose3>(X(0)).equals(Pose3(), 1e-6));
}

TEST_P(Batch, NamesALandmarkThatIsSeenTooLittle) {
  Step all;
  all.guess(L(0), Point2(3, 3));
  for (int i = 0; i < 2; ++i) all.guess(X(i), Pose2(6 * i, 0, 0)).prior(X(i), Pose2(6 * i, 0, 0), sigma(1e-3, 3));
  const Optimizer once = converge(all.add<RangeFactor<Pose2, Point2>>(X(0), L(0), 5.0, sigma(0.1)));
  ASSERT_EQ(once->summary().undetermined.size(), 1);
  EXPECT_THAT(once->summary().undetermined[0].keys, ElementsAre(L(0)));
  EXPECT_LT((once->values().at<Point2>(L(0)) - Point2(1, 1) * 5 / M_SQRT2).norm(), 1e-6);

  const Optimizer twice = converge(all.add<RangeFactor<Pose2, Point2>>(X(1), L(0), 5.0, sigma(0.1)));
  EXPECT_TRUE(twice->summary().undetermined.empty());
  EXPECT_LT((twice->values().at<Point2>(L(0)) - Point2(3, 4)).norm(), 1e-6);
}

TEST_P(Batch, AcceptsEmptyGraphsNullFactorsAndUnusedVariables) {
  EXPECT_EQ(converge(Step())->values().size(), 0);
  Step all = scalarLoop().guess(L(0), 9.0);
  all.newFactors.push_back(NonlinearFactor::shared_ptr());
  const Optimizer optimizer = converge(all);
  EXPECT_NEAR(optimizer->error(), 0.02, 1e-12);
  EXPECT_EQ(optimizer->values().at<double>(L(0)), 9);
  ASSERT_EQ(optimizer->summary().undetermined.size(), 1);
  EXPECT_THAT(optimizer->summary().undetermined[0].keys, ElementsAre(L(0)));
}

TEST_P(Batch, TakesFactorsThatGiveOnlyAHessian) {
  const Pose2 truth(2, 1, 0.6);
  std::vector<std::vector<Point2>> scans{{{1, 0}, {0, 3}, {-2, 1}, {4, 4}}, {}};
  for (const Point2& point : scans[0]) scans[1].push_back(truth.transformTo(point));
  ScanMatch::Device device;
  Step all;
  all.guess(X(0), Pose2()).guess(X(1), Pose2()).prior(X(0), Pose2(), sigma(0.1, 3));
  all.newFactors.push_back(std::make_shared<ScanMatch>(KeyVector{X(0), X(1)}, scans, device));
  const Optimizer optimizer = converge(all, {});
  EXPECT_TRUE(optimizer->values().at<Pose2>(X(1)).equals(truth, 1e-4));
  EXPECT_LE(device.batchSizes.size(), optimizer->iterations());
}

TEST_P(Batch, SaysWhyItStopped) {
  const auto reasonWith = [](const Step& all, double relative, double absolute, double error, int iterations) {
    const Optimizer optimizer = make(all, {iterations, relative, absolute, error, {}});
    optimizer->optimize();
    const OptimizationSummary& summary = optimizer->summary();
    EXPECT_DOUBLE_EQ(summary.initialError, all.newFactors.error(all.newValues));
    EXPECT_DOUBLE_EQ(summary.finalError, all.newFactors.error(optimizer->values()));
    EXPECT_LE(summary.iterations.size(), iterations);
    EXPECT_THAT(summary.message, HasSubstr(summary.converged() ? "Converged" : "Stopped"));
    return summary.reason;
  };
  const Step all = merged(wander<Pose2>(1, 40));
  EXPECT_EQ(reasonWith(all, 1e-3, 0, 0, 100), StopReason::RelativeTolerance);
  EXPECT_EQ(reasonWith(all, 0, 1e-3, 0, 100), StopReason::AbsoluteTolerance);
  EXPECT_EQ(reasonWith(scalarLoop(), 0, 0, 0.03, 100), StopReason::ErrorTolerance);
  EXPECT_EQ(reasonWith(all, 0, 0, 0, 1), StopReason::MaxIterations);
  EXPECT_EQ(reasonWith(all, 0, 0, 0, 0), StopReason::MaxIterations);

  const Step wrongJacobian = Step().guess(X(0), 1.0).add<Arctangent>(X(0), -1.0);
  EXPECT_EQ(reasonWith(wrongJacobian, 1e-5, 1e-5, 0, 100),
            GetParam() == "LevenbergMarquardt" ? StopReason::LambdaUpperBound : StopReason::NoDescent);
}

TEST_P(Batch, StopsForTheCallbackAndGoesOnAsIfItHadNot) {
  const Step all = square(10, 0.4, sigma(0.1, 3));
  NonlinearOptimizerParams params = thorough();
  params.onIteration = [](const IterationSummary& iteration, const Values&) { return iteration.iteration != 2; };
  const Optimizer optimizer = make(all, params);
  const Values early = optimizer->optimize();
  EXPECT_EQ(optimizer->summary().reason, StopReason::Callback);
  EXPECT_EQ(optimizer->iterations(), 2);
  const double earlyError = optimizer->error();

  const Optimizer undisturbed = converge(all);
  EXPECT_LT(largestDifference(optimizer->optimize(), undisturbed->values()), 1e-14);
  EXPECT_EQ(optimizer->iterations(), undisturbed->iterations());
  EXPECT_DOUBLE_EQ(all.newFactors.error(early), earlyError);
}

TEST_P(Batch, AThrowUndoesOnlyItsIteration) {
  int callsLeft = std::numeric_limits<int>::max();
  const Step all = Step().guess(X(0), 9.0).guess(X(1), 0.0).add<Arctangent>(X(0)).add<HookedStep>(
      X(0), X(1), 1.0, [&](double residual) { return callsLeft-- == 0 ? throw std::range_error("hook") : residual; });
  const Optimizer undisturbed = converge(all);
  for (int call = 0; call < 10; ++call) {
    const Optimizer optimizer = make(all);
    callsLeft = call;
    EXPECT_THROW(optimizer->optimize(), std::range_error) << call;
    EXPECT_DOUBLE_EQ(optimizer->error(), all.newFactors.error(optimizer->values())) << call;
    EXPECT_EQ(largestDifference(optimizer->optimize(), undisturbed->values()), 0) << call;
    EXPECT_EQ(optimizer->iterations(), undisturbed->iterations()) << call;
  }
}

TEST_P(Batch, AThrowInALargeGraphLeavesNoStaleNumbers) {
  int callsLeft = std::numeric_limits<int>::max();
  Step all = merged(wander<Pose2>(3, 100));
  // The hook is neither the first factor nor the last, so that a throw leaves some rows new and some old.
  all.guess(L(1000), 0.0).guess(L(1001), 0.0).add<HookedStep>(L(1000), L(1001), 1.0, [&](double residual) {
    return callsLeft-- == 0 ? throw std::range_error("hook") : residual;
  });
  all.prior(X(50), Pose2(), sigma(10, 3));
  const Optimizer undisturbed = converge(all);
  for (int call = 0; call < 4; ++call) {
    const Optimizer optimizer = make(all);
    callsLeft = call;
    EXPECT_THROW(optimizer->optimize(), std::range_error) << call;
    EXPECT_LT(largestDifference(optimizer->optimize(), undisturbed->values()), 1e-9) << call;
    ASSERT_EQ(optimizer->summary().undetermined.size(), 1) << call;
    EXPECT_THAT(optimizer->summary().undetermined[0].keys, ElementsAre(L(1000), L(1001)));
  }
}

TEST_P(Batch, StepsAroundARegionWhereTheErrorIsNotFinite) {
  Step all;
  all.guess(X(0), 0.0).guess(X(1), 1.5).prior(X(0), 0.0);
  // The hook bends the residual but not its Jacobian, so the first step is too long, and ends at a negative length.
  all.add<HookedStep>(X(0), X(1), 0.0, [](double length) { return 7.5 * std::log(length); });
  const Optimizer optimizer = make(all);
  EXPECT_TRUE(optimizer->iterate().moved);
  EXPECT_LT(optimizer->error(), all.newFactors.error(all.newValues));
}

TEST_P(Batch, RefusesBadInputByName) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT([] { make(scalarLoop().between(X(3), X(9), 1.0)); }, refusesWith<UnknownKeyError>("x9", GetParam()));
  EXPECT_THAT([] { make(scalarLoop().prior(X(1), Pose2(), sigma(1, 3))); }, refusesWith<WrongTypeError>("x1"));
  EXPECT_THAT([] { make(scalarLoop().between(X(1), X(2), std::nan(""))); }, refusesWith<NotFiniteError>("factor 5"));
  EXPECT_THAT([&] { make(scalarLoop().guess(X(4), kInfinity)); }, refusesWith<NotFiniteError>("x4"));
  NonlinearOptimizerParams params;
  params.relativeErrorTol = -1;
  EXPECT_THAT([&] { make(scalarLoop(), params); },
              refusesWith<InvalidArgumentError>(GetParam() + "Params::relativeErrorTol is -1"));
  EXPECT_THAT([] { (void)make(scalarLoop())->summary(); }, refusesWith<InvalidArgumentError>("optimize first"));
}

TEST_P(Batch, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Step all = merged(wander<Pose3>(5, 500, 0.005));
  NonlinearOptimizerParams params;
  params.threads = 1;
  const Optimizer serial = converge(all, params);
  params.threads = 4;
  EXPECT_EQ(converge(all, params)->error(), serial->error());
}

TEST(GaussNewton, TakesTheDenseStepAtEveryIteration) {
  const Step all = merged(wander<Pose3>(4, 25));
  GaussNewtonOptimizer optimizer(all.newFactors, all.newValues);
  for (int i = 0; i < 3; ++i) {
    const Values expected = reference::DenseSystem(all.newFactors, optimizer.values()).solve();
    EXPECT_EQ(optimizer.iterate().trials, 1);
    EXPECT_LT(largestDifference(optimizer.values(), expected), 1e-9) << i;
  }
}

TEST(LevenbergMarquardt, TakesTheDenseDampedStepAtEveryIteration) {
  const Step all = merged(wander<Pose2>(4, 30));
  LevenbergMarquardtParams params;
  params.lambdaInitial = 1000;
  LevenbergMarquardtOptimizer optimizer(all.newFactors, all.newValues, params);
  for (const double lambda : {1000, 100, 10}) {
    EXPECT_DOUBLE_EQ(optimizer.lambda(), lambda);
    Step damped = all;  // Damping is a prior on each variable, where it stands.
    const Values point = optimizer.values();
    for (const Key key : point.keys()) {
      if (Symbol(key).chr() == 'x') damped.prior(key, point.at<Pose2>(key), sigma(1 / std::sqrt(lambda), 3));
      if (Symbol(key).chr() == 'l') damped.prior(key, point.at<Point2>(key), sigma(1 / std::sqrt(lambda), 2));
    }
    optimizer.iterate();
    EXPECT_LT(largestDifference(optimizer.values(), reference::DenseSystem(damped.newFactors, point).solve()), 1e-9);
  }
}

TEST(LevenbergMarquardt, DampsByTheDiagonalAndFollowsNielsensRule) {
  Step all;
  all.guess(X(0), 0.0).guess(X(1), 0.0).prior(X(0), 8.0, sigma(0.1)).prior(X(1), 4.0, sigma(10));
  LevenbergMarquardtParams params;
  params.lambdaInitial = 3;
  params.diagonalDamping = true;
  params.useFixedLambdaFactor = false;
  LevenbergMarquardtOptimizer optimizer(all.newFactors, all.newValues, params);
  optimizer.iterate();
  EXPECT_NEAR(optimizer.values().at<double>(X(0)), 2, 1e-12);  // 1 / (1 + lambda) of the way, whatever the sigma.
  EXPECT_NEAR(optimizer.values().at<double>(X(1)), 1, 1e-12);
  EXPECT_NEAR(optimizer.lambda(), 1, 1e-12);  // The model is exact, which earns the greatest cut: to a third.

  params.lambdaFactor = 1;
  EXPECT_THAT([&] { LevenbergMarquardtOptimizer(all.newFactors, all.newValues, params); },
              refusesWith<InvalidArgumentError>("lambdaFactor is 1", "above 1"));
}

TEST(Dogleg, FollowsPowellsPathToTheRadius) {
  // The Hessian is diag(4, 1), so steepest descent is along (4, 3), with its minimum at 25/73 of that.
  const Vector2 newton(1, 3);
  const Vector2 cauchy = Vector2(4, 3) * 25 / 73;
  Step all;
  all.guess(X(0), Vector2(0, 0)).prior(X(0), newton, noiseModel::Diagonal::Sigmas(Vector2(0.5, 1)));
  for (const Vector2& expected : {Vector2(cauchy / 2), Vector2((cauchy + newton) / 2), newton}) {
    DoglegParams params;
    params.deltaInitial = expected.norm();
    DoglegOptimizer optimizer(all.newFactors, all.newValues, params);
    optimizer.iterate();
    EXPECT_LT((optimizer.values().at<Vector2>(X(0)) - expected).norm(), 1e-12);
    EXPECT_NEAR(optimizer.getDelta(), 3 * expected.norm(), 1e-12);
  }
}

TEST(NestedDissection, LeavesTheCallersRandomNumbersAlone) {
  const Step all = merged(wander<Pose2>(0, 300));
  GaussNewtonParams params;
  params.orderingType = OrderingType::NestedDissection;
  std::srand(7);
  const int expected = std::rand();
  std::srand(7);
  const GaussNewtonOptimizer optimizer(all.newFactors, all.newValues, params);
  EXPECT_EQ(std::rand(), expected);
}

TEST(BatchResult, StartsAnISAM2) {
  std::vector<Step> steps = wander<Pose2>(2, 40);
  const Step all = merged(steps);
  const Step last = steps.back();
  steps.pop_back();
  const Step past = merged(steps);
  const Values optimum =
      GaussNewtonOptimizer(past.newFactors, past.newValues, thorough<GaussNewtonParams>()).optimize();

  ISAM2 isam;
  isam.update(past.newFactors, optimum);
  EXPECT_LT(largestDifference(isam.calculateEstimate(), optimum), 1e-6);
  last.into(isam);
  isam.converge();
  EXPECT_LT(largestDifference(isam.calculateEstimate(), reference::optimizeDensely(all.newFactors, all.newValues)),
            1e-5);
}

}  // namespace
}  // namespace bonsam::scenes
