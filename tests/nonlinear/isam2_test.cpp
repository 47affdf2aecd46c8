#include "tests/nonlinear/dense_solver.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

template <class Pose>
class Incremental : public testing::Test {};
using Poses = testing::Types<Pose2, Pose3>;
TYPED_TEST_SUITE(Incremental, Poses);

TYPED_TEST(Incremental, MatchesTheDenseSolveAfterEveryUpdate) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    ISAM2Params params = withThresholds(0.05 * (seed % 2), 1, 0);
    params.factorization = seed < 2 ? Factorization::Automatic : Factorization::QR;
    ISAM2 isam(params);
    NonlinearFactorGraph all;
    for (const Step& step : wander<TypeParam>(seed, 25)) {
      EXPECT_EQ(step.into(isam).usedQR, seed >= 2);
      for (const auto& factor : step.newFactors) all.push_back(factor);
      const reference::DenseSystem dense(all, isam.getLinearizationPoint());
      const Values estimate = isam.calculateEstimate();
      for (const auto& [key, expected] : dense.solve()) {
        ASSERT_LT(difference(expected, estimate.at(key)).norm(), 1e-9) << "seed " << seed << ", " << formatKey(key);
        ASSERT_TRUE(isam.marginalCovariance(key).isApprox(dense.covariance(key), 1e-8)) << "seed " << seed;
      }
      ASSERT_NEAR(isam.error(), all.error(estimate), 1e-9);
    }
  }
}

TYPED_TEST(Incremental, ConvergesToTheBatchOptimum) {
  ISAM2 isam(withThresholds(0.5, 10, 0.01));
  NonlinearFactorGraph all;
  Values guesses;
  for (const Step& step : wander<TypeParam>(5, 30)) {
    step.into(isam);
    for (const auto& factor : step.newFactors) all.push_back(factor);
    guesses.insert(step.newValues);
  }
  EXPECT_TRUE(isam.converge().converged);
  const Values estimate = isam.calculateEstimate();
  for (const auto& [key, expected] : reference::optimizeDensely(all, guesses)) {
    EXPECT_LT(difference(expected, estimate.at(key)).norm(), 1e-7) << formatKey(key);
  }
}

TYPED_TEST(Incremental, ReadsChangeNoLaterResult) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.1, 10, 1e-3), withThresholds(0.02, 1, 1e-2)}) {
    ISAM2 quiet(params);
    ISAM2 busy(params);
    std::mt19937 random(1);
    int newest = 0;
    for (const Step& step : wander<TypeParam>(6, 155)) {
      step.into(quiet);
      step.into(busy);
      for (unsigned reads = random() % 4; reads > 0; --reads) {
        const Key key = X(random() % (newest + 1));
        const auto alone = busy.calculateEstimate<TypeParam>(key);
        if (random() % 2 == 0) {
          ASSERT_TRUE(alone.equals(busy.calculateEstimate().at<TypeParam>(key), 1e-14));
        }
        if (random() % 4 == 0) {
          ASSERT_GT(busy.marginalCovariance(key).trace() + busy.error(), 0);
        }
        if (random() % 16 == 0) busy = ISAM2(busy);
      }
      ++newest;
    }
    EXPECT_EQ(fingerprint(quiet), fingerprint(busy));
  }
}

TYPED_TEST(Incremental, DefaultsStayWithinOnePercentOfTheOptimum) {
  ISAM2 isam;
  int count = 0;
  for (const Step& step : wander<TypeParam>(7, 400, 0.05)) {
    step.into(isam);
    if (++count % 25 != 0) continue;
    ISAM2 converged = isam;
    converged.converge();
    EXPECT_LE(isam.error(), 1.01 * converged.error()) << "step " << count;
  }
}

TYPED_TEST(Incremental, DefaultsDoNotDependOnUnitsOrTheScaleOfTheNoise) {
  const auto run = [](double unit, double sigmaScale) {
    ISAM2 isam;
    double work = 0;
    for (const Step& step : wander<TypeParam>(8, 300, 0.03, unit, sigmaScale))
      work += step.into(isam).factorsLinearized;
    return Vector2(work, isam.error() * sigmaScale * sigmaScale);
  };
  const Vector2 metres = run(1, 1);
  for (const Vector2& other : {run(1000, 1), run(1, 100), run(1, 0.01)}) {
    EXPECT_NEAR(other[0] / metres[0], 1, 0.02);
    EXPECT_NEAR(other[1] / metres[1], 1, 1e-3);
  }
}

TYPED_TEST(Incremental, ExploringWithPoorGuessesStaysExactAndLocal) {
  ISAM2 isam;
  const TypeParam motion = TypeParam().retract(Vector::Constant(traits<TypeParam>::dimension, 0.1));
  const SharedNoiseModel noise = sigma(0.1, traits<TypeParam>::dimension);
  TypeParam truth;
  Step().guess(X(0), truth).prior(X(0), truth, noise).into(isam);
  for (int i = 1; i < 500; ++i) {
    const ISAM2Result result = Step().guess(X(i), truth).between(X(i - 1), X(i), motion, noise).into(isam);
    truth = truth * motion;
    ASSERT_TRUE(isam.calculateEstimate<TypeParam>(X(i)).equals(truth, 1e-3)) << "step " << i;
    ASSERT_LT(result.variablesRelinearized, 20U) << "step " << i;
  }
}

// Each leaf hangs on the hub alone, so a careless tree would have them all as children of one clique.
TEST(ISAM2, AVariableSharedByManyFactorsCostsLittleAtEachUpdate) {
  constexpr int kLeaves = 5000;
  ISAM2 isam;
  Step().guess(L(0), 0.0).prior(L(0), 0.0).into(isam);
  double sum = 0;
  std::size_t work = 0;
  for (int i = 0; i < kLeaves; ++i) {
    const double reading = std::sin(i) + 3;
    sum += reading;
    work += Step().guess(X(i), 0.0).prior(X(i), reading).between(L(0), X(i), 0.0).into(isam).variablesReeliminated;
  }
  // Each leaf measures the hub with variance 2.
  const double information = 1 + kLeaves / 2.0;
  EXPECT_NEAR(isam.calculateEstimate<double>(L(0)), sum / 2 / information, 1e-9);
  EXPECT_NEAR(isam.marginalCovariance(L(0))(0, 0), 1 / information, 1e-12);
  EXPECT_LT(work, 30U * kLeaves);
}

TEST(ISAM2, CountsItsWorkAndSkipsIdleUpdates) {
  ISAM2 isam = chain(withThresholds(10, 1, 0));
  const ISAM2Result idle = isam.update();
  EXPECT_EQ(idle.iterations, 0);
  EXPECT_EQ(idle.variablesReeliminated, 0U);
  EXPECT_TRUE(idle.converged);

  const ISAM2Result far = Step().guess(X(4), 100.0).between(X(3), X(4), 1.0).into(isam);
  EXPECT_EQ(far.factorsLinearized, 1U);
  EXPECT_EQ(far.variablesRelinearized, 0U);
  EXPECT_GE(far.variablesReeliminated, 2U);
  EXPECT_FALSE(far.converged);
  const ISAM2Result next = isam.update();
  EXPECT_EQ(next.variablesRelinearized, 1U);
  EXPECT_EQ(next.factorsLinearized, 1U);
  EXPECT_TRUE(next.converged);
}

TEST(ISAM2, RelinearizesOnlyAtEverySkippedUpdateUnlessForced) {
  ISAM2 isam(withThresholds(0.1, 3, 0));
  Step().guess(X(0), 1.0).prior(X(0), 0.0).into(isam);
  EXPECT_EQ(isam.update().variablesRelinearized, 0U);
  EXPECT_EQ(isam.update().variablesRelinearized, 1U);
  Step().prior(X(0), 4.0).into(isam);
  ISAM2Edit forced;
  forced.forceRelinearize = true;
  EXPECT_EQ(isam.update(forced).variablesRelinearized, 1U);
}

TEST(ISAM2, TakesThresholdsByTypeAndAxis) {
  ISAM2Params params = withThresholds(100, 1, 0);
  params.relinearizeThresholdByType["Pose2"] = {2, 2, 0.01};
  ISAM2 isam(params);
  Step step;
  step.guess(X(0), Pose2(1, 1, 0)).prior(X(0), Pose2(), sigma(1, 3));
  step.guess(X(1), Pose2(0, 0, 0.02)).prior(X(1), Pose2(), sigma(1, 3));
  step.guess(X(2), 50.0).prior(X(2), 0.0).into(isam);
  EXPECT_EQ(isam.update().variablesRelinearized, 1U);
  EXPECT_NEAR(isam.getLinearizationPoint().at<Pose2>(X(1)).theta(), 0, 1e-12);

  params.relinearizeThresholdByType["Pose2"] = {2, 2};
  ISAM2 wrong(params);
  EXPECT_THAT([&] { step.into(wrong); }, refusesWith<DimensionError>("Pose2", "x0"));
}

TEST(ISAM2, SpreadsRelinearizationOverUpdatesMostUrgentFirst) {
  ISAM2Params params = withThresholds(0.1, 1, 0);
  params.relinearizeBudget = 2;
  ISAM2 isam(params);
  Step step;
  for (int i = 0; i < 5; ++i) step.guess(X(i), 1.0 + (i * 3) % 5).prior(X(i), 0.0);
  step.into(isam);
  EXPECT_EQ(isam.update().variablesRelinearized, 2U);
  const Values points = isam.getLinearizationPoint();
  for (int i = 0; i < 5; ++i) EXPECT_EQ(points.at<double>(X(i)) == 0, (i * 3) % 5 >= 3) << i;
  EXPECT_FALSE(isam.update().converged);
  EXPECT_TRUE(isam.update().converged);
}

TEST(ISAM2, DefaultRuleKeepsToABudgetAndCatchesUp) {
  ISAM2Params params;
  params.relinearizeBudget = 10;
  ISAM2 isam(params);
  for (const Step& step : wander<Pose2>(9, 300, 0.05)) ASSERT_LE(step.into(isam).variablesRelinearized, 10U);
  for (int i = 0; i < 500 && !isam.update().converged;) ++i;
  const double error = isam.error();
  isam.converge();
  EXPECT_LE(error, 1.01 * isam.error());
}

TEST(ISAM2, ListsTheKeysThatMovedAndLeavesSnapshotsAlone) {
  ISAM2Params params;
  params.listMovedKeys = true;
  ISAM2 isam(params);
  Values before;
  std::size_t listed = 0;
  std::size_t existing = 0;
  for (const Step& step : wander<Pose2>(10, 300)) {
    const KeyVector moved = step.into(isam).movedKeys;
    const Values after = isam.calculateEstimate();
    for (const auto& [key, value] : after) {
      if (before.exists(key) && difference(before.at(key), value).norm() < 1e-14) continue;
      ASSERT_TRUE(std::binary_search(moved.begin(), moved.end(), key)) << formatKey(key);
    }
    ASSERT_EQ(before.size() + step.newValues.size(), after.size());
    listed += moved.size();
    existing += after.size();
    before = after;
  }
  EXPECT_LT(listed, existing / 2);
}

TEST(ISAM2, RefusesParametersOutOfRange) {
  const auto constructing = [](const ISAM2Params& params) { return [params] { const ISAM2 isam(params); }; };
  EXPECT_THAT(constructing(withThresholds(0.1, 0, 0)), refusesWith<InvalidArgumentError>("relinearizeSkip is 0"));
  EXPECT_THAT(constructing(withThresholds(-1, 1, 0)), refusesWith<InvalidArgumentError>("relinearizeThreshold"));
  EXPECT_THAT(constructing(withThresholds(1, 1, NAN)), refusesWith<InvalidArgumentError>("wildfireThreshold"));
}

}  // namespace
}  // namespace bonsam::scenes
