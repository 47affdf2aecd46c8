#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

auto isGroup(const KeyVector& keys, std::size_t directions, bool unanchored) {
  return testing::AllOf(testing::Field(&UndeterminedGroup::keys, keys),
                        testing::Field(&UndeterminedGroup::freeDirections, directions),
                        testing::Field(&UndeterminedGroup::unanchored, unanchored));
}

const Pose2 kOldest(3, 4, 0.5);

Step unanchoredPair() {
  return Step().guess(X(0), kOldest).guess(X(1), Pose2(4, 4, 0.2)).between(X(0), X(1), Pose2(1, 0, 0), sigma(1, 3));
}

void expectHeldPair(const ISAM2& isam, const ISAM2Result& result, const Pose2& oldest) {
  EXPECT_THAT(result.undetermined, testing::ElementsAre(isGroup({X(0), X(1)}, 3, true)));
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(0)).equals(oldest, 1e-9));
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(1)).equals(oldest * Pose2(1, 0, 0), 1e-6));
  EXPECT_TRUE(isam.marginalCovariance(X(1)).diagonal().array().isInf().all());
  EXPECT_THAT(isam.diagnose().text, testing::HasSubstr("no anchor, so x0 is held still"));
}

TEST(RankLoss, AComponentWithNoAnchorHoldsItsOldestVariable) {
  ISAM2 isam;
  expectHeldPair(isam, unanchoredPair().into(isam), kOldest);
  expectHeldPair(isam, isam.update(), kOldest);
  EXPECT_TRUE(Step().prior(X(1), Pose2(1, 0, 0), sigma(1, 3)).into(isam).undetermined.empty());
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(0)).equals(Pose2(), 1e-6));
}

TEST(RankLoss, ASecondMapFloatsUntilItIsJoinedAndAgainWhenItIsCutLoose) {
  ISAM2 isam;
  Step().guess(L(0), Pose2()).prior(L(0), Pose2(), sigma(1, 3)).into(isam);
  expectHeldPair(isam, unanchoredPair().into(isam), kOldest);
  EXPECT_TRUE(isam.marginalCovariance(L(0)).isIdentity(1e-9));

  const ISAM2Result joined = Step().between(L(0), X(1), Pose2(5, 0, 0), sigma(1, 3)).into(isam);
  EXPECT_TRUE(joined.undetermined.empty());
  const auto placed = isam.calculateEstimate<Pose2>(X(0));
  EXPECT_TRUE(placed.equals(Pose2(4, 0, 0), 1e-6));
  expectHeldPair(isam, Step().remove(joined.newFactorHandles[0]).into(isam), placed);
}

TEST(RankLoss, CuttingLooseLeavesAMapWhereItsEstimateWas) {
  ISAM2 isam = chain();
  const FactorHandle prior = isam.factorHandles()[0];
  Step().remove(prior).into(isam);
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(isam.calculateEstimate<double>(X(i)), i, 1e-9);
}

TEST(RankLoss, StrictRefusesAndChangesNothing) {
  ISAM2Params params;
  params.strict = true;
  ISAM2 isam(params);
  EXPECT_THAT([&] { unanchoredPair().into(isam); }, refusesWith<UndeterminedError>("x0, x1", "no anchor"));
  EXPECT_EQ(isam.variableCount() + isam.factorCount(), 0U);
  EXPECT_TRUE(unanchoredPair().prior(X(0), kOldest, sigma(1, 3)).into(isam).undetermined.empty());
}

TEST(RankLoss, ALongUnanchoredRunEndsAtTheOptimumOnceAnchored) {
  std::vector<Step> steps = wander<Pose3>(3, 120);
  ISAM2 anchored;
  for (const Step& step : steps) step.into(anchored);
  ISAM2 floating;
  const NonlinearFactorGraph prior = std::exchange(steps[0].newFactors, {});
  for (const Step& step : steps) {
    const std::vector<UndeterminedGroup> groups = step.into(floating).undetermined;
    ASSERT_EQ(groups.size(), 1U);
    ASSERT_EQ(groups[0].freeDirections, 6U);
  }
  EXPECT_EQ(floating.diagnose().groups[0].keys.size(), floating.variableCount());
  EXPECT_TRUE(floating.calculateEstimate<Pose3>(X(0)).equals(Pose3(), 1e-12));
  floating.update(prior);
  floating.converge();
  anchored.converge();
  EXPECT_TRUE(floating.calculateEstimate<Pose3>(X(119)).equals(anchored.calculateEstimate<Pose3>(X(119)), 1e-6));
}

TEST(RankLoss, FixesAlongALineLeaveOneRotationFree) {
  ISAM2 isam;
  ISAM2Result result;
  const std::vector<Point3> positions{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {2, 1, 0}};
  const auto add = [&](int i, double roll) {
    Step step;
    step.guess(X(i), Pose3(Rot3::RzRyRx(roll, 0, 0), positions[i]))
        .add<PositionFactor<Pose3>>(X(i), positions[i], sigma(1, 3));
    if (i > 0) step.between(X(i - 1), X(i), Pose3(Rot3(), positions[i] - positions[i - 1]), sigma(1, 6));
    result = step.into(isam);
  };
  for (int i = 0; i < 3; ++i) add(i, 0.2);
  EXPECT_THAT(result.undetermined, testing::ElementsAre(isGroup({X(0), X(1), X(2)}, 1, false)));
  EXPECT_THAT(isam.diagnose().text, testing::HasSubstr("its rotation about its x axis."));
  EXPECT_NEAR(isam.calculateEstimate<Pose3>(X(1)).rotation().roll(), 0.2, 1e-9);
  EXPECT_EQ(isam.marginalCovariance(X(1)).diagonal().array().isInf().count(), 1);

  add(3, 0.2);
  EXPECT_TRUE(result.undetermined.empty());
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(isam.calculateEstimate<Pose3>(X(i)).rotation().equals(Rot3(), 1e-6));
}

ISAM2 twoHeldPoses() {
  ISAM2 isam;
  Step step;
  step.guess(X(0), Pose2()).guess(X(1), Pose2(6, 0, 0));
  step.fixVariables = {{X(0)}, {X(1)}};
  EXPECT_TRUE(step.into(isam).undetermined.empty());
  return isam;
}

TEST(RankLoss, ALandmarkWithOneRangeIsNamedAndMovesOnlyAlongIt) {
  using Range = RangeFactor<Pose2, Point2>;
  ISAM2 isam = twoHeldPoses();
  EXPECT_THAT(Step().guess(L(0), Point2(3, 3)).add<Range>(X(0), L(0), 5.0, sigma(0.1)).into(isam).undetermined,
              testing::ElementsAre(isGroup({L(0)}, 1, false)));
  EXPECT_TRUE(isam.calculateEstimate<Point2>(L(0)).isApprox(Point2(5, 5) / std::sqrt(2), 1e-9));
  EXPECT_THAT(isam.diagnose().text, testing::HasSubstr("leaves its bearing open"));

  EXPECT_TRUE(Step().add<Range>(X(1), L(0), 5.0, sigma(0.1)).into(isam).undetermined.empty());
  isam.converge();
  EXPECT_TRUE(isam.calculateEstimate<Point2>(L(0)).isApprox(Point2(3, 4), 1e-9));
  EXPECT_TRUE(isam.marginalCovariance(L(0)).diagonal().isApprox(Vector2(1.0 / 72, 1.0 / 128), 1e-6));

  Step().guess(L(1), Point2(0, 0)).add<Range>(X(0), L(1), 5.0, sigma(0.1)).into(isam);
  EXPECT_TRUE(isam.calculateEstimate<Point2>(L(1)).allFinite());
}

TEST(RankLoss, LandmarksWithOneBearingAndIdleVariablesAreSeparateGroups) {
  using Bearing = BearingFactor<Pose2, Point2>;
  ISAM2 isam = twoHeldPoses();
  Step step;
  step.guess(L(0), Point2(2, 2)).add<Bearing>(X(0), L(0), Rot2::fromDegrees(45), sigma(0.01));
  step.guess(L(1), Point2(1, 3)).add<Bearing>(X(0), L(1), Rot2::fromDegrees(70), sigma(0.01));
  step.guess(L(2), Point2(7, 8));
  EXPECT_THAT(step.into(isam).undetermined,
              testing::ElementsAre(isGroup({L(0)}, 1, false), isGroup({L(1)}, 1, false), isGroup({L(2)}, 2, true)));
  EXPECT_THAT(isam.diagnose().text, testing::AllOf(testing::HasSubstr("leaves its range open"),
                                                   testing::HasSubstr("l2 has 2 free directions: it has no factor")));
  EXPECT_EQ(isam.calculateEstimate<Point2>(L(2)), Point2(7, 8));

  EXPECT_EQ(Step().add<Bearing>(X(1), L(0), Rot2::fromDegrees(135), sigma(0.01)).into(isam).undetermined.size(), 2U);
  EXPECT_TRUE(isam.calculateEstimate<Point2>(L(0)).isApprox(Point2(3, 3), 1e-6));
}

}  // namespace
}  // namespace bonsam::scenes
