#include <thread>

#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

TEST(Editing, AHandleOutlastsReplacementAndNewNoise) {
  ISAM2 isam = chain();
  const FactorHandle handle = Step().prior(X(1), 50.0).into(isam).newFactorHandles[0];
  ISAM2Edit edit;
  edit.replaceFactors = {{handle, std::make_shared<BetweenFactor<double>>(X(0), X(3), 3.4, sigma(7))}};
  edit.changeNoise = {{handle, sigma(1)}};
  isam.update(edit);
  expectLoop(isam);
  EXPECT_THAT(isam.factorHandles(X(3)), testing::ElementsAre(isam.factorHandles()[3], handle));
  EXPECT_EQ(isam.factorHandles(X(1)).size(), 2U);
}

TEST(Editing, FixedVariablesStayAndHaveNoVariance) {
  ISAM2 isam = chain();
  ISAM2Edit fix;
  fix.overwriteValues.insert(X(2), 5.0);
  fix.fixVariables = {{X(2)}};
  isam.update(fix);
  expectScalars(isam, {1, 3, 5, 6}, {2.0 / 3, 2.0 / 3, 0, 1});
  ISAM2Edit release;
  release.freeVariables = {X(2)};
  isam.update(release);
  expectChain(isam);
}

TEST(Editing, SingleAxesCanBeFixed) {
  ISAM2 isam;
  Step step;
  step.guess(X(0), Vector3(1, 2, 3)).prior(X(0), Vector3(0, 0, 0), sigma(2, 3));
  step.fixVariables = {{X(0), {2, 0}}};
  step.into(isam);
  EXPECT_TRUE(isam.calculateEstimate<Vector3>(X(0)).isApprox(Vector3(1, 0, 3)));
  EXPECT_TRUE(isam.marginalCovariance(X(0)).isApprox(Matrix(Vector3(0, 4, 0).asDiagonal())));
}

TEST(Editing, AVariableTakesItsFactorsAlong) {
  ISAM2 isam = chain();
  const FactorHandle closure = closeLoop(isam);
  const Values snapshot = isam.calculateEstimate();
  ISAM2Edit edit;
  edit.removeVariables = {X(3)};
  const std::vector<FactorHandle> gone = isam.update(edit).removedWithVariables;
  EXPECT_THAT(gone, testing::ElementsAre(testing::_, closure));
  EXPECT_EQ(isam.calculateEstimate().keys(), (KeyVector{X(0), X(1), X(2)}));
  expectScalars(isam, {0, 1, 2}, {1, 2, 3});
  Step().guess(X(3), Pose2()).prior(X(3), Pose2(1, 2, 0), sigma(1, 3)).into(isam);
  EXPECT_NEAR(isam.calculateEstimate().at<Pose2>(X(3)).y(), 2, 1e-9);
  EXPECT_NEAR(snapshot.at<double>(X(3)), 3.3, 1e-9);
}

TEST(Editing, FrozenJacobiansStayWhileTheResidualFollows) {
  using Range = RangeFactor<Point2, Point2>;
  ISAM2 isam;
  Step step;
  step.guess(X(0), Point2(0, 0)).guess(L(0), Point2(4, 0)).add<Range>(X(0), L(0), 5.0, sigma(1));
  step.prior(L(0), Point2(0, 3), noiseModel::Diagonal::Precisions(Vector2(0, 1)));
  step.fixVariables = {{X(0)}};
  step.freezeJacobians = {L(0)};
  step.into(isam);
  isam.converge();
  EXPECT_TRUE(isam.calculateEstimate<Point2>(L(0)).isApprox(Point2(4, 3), 1e-7));
  EXPECT_TRUE(isam.marginalCovariance(L(0)).isIdentity(1e-9));  // As at (4, 0), where the range is along x.
}

TEST(Editing, ATrialCanBeTakenBackBitForBit) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.1, 10, 1e-3)}) {
    ISAM2 trying(params);
    ISAM2 plain(params);
    int i = 0;
    for (const Step& step : wander<Pose2>(11, 80)) {
      step.into(trying);
      step.into(plain);
      if (++i % 7 != 0) continue;
      trying.beginTrial();
      Step closure;
      closure.guess(L(99), 1.0).prior(L(99), 2.0).between(X(0), X(i - 1), Pose2(1, 1, 1), sigma(0.1, 3));
      closure.removeVariables = {X(3)};
      const FactorHandle handle = closure.into(trying).newFactorHandles[0];
      trying.converge();
      EXPECT_TRUE(trying.calculateEstimate().exists(L(99)));
      EXPECT_THROW(closure.into(trying), DuplicateKeyError);
      trying.undoTrial();
      ASSERT_EQ(fingerprint(trying), fingerprint(plain));

      trying.beginTrial();
      Step().guess(L(99), 1.0).prior(L(99), 2.0).into(trying);
      EXPECT_FALSE(trying.factorExists(handle));
      trying.undoTrial();
    }
    EXPECT_EQ(fingerprint(trying), fingerprint(plain));
  }
}

TEST(Editing, ATrialCanBeKept) {
  ISAM2 isam = chain();
  EXPECT_THROW(isam.undoTrial(), InvalidArgumentError);
  isam.beginTrial();
  EXPECT_THROW(isam.beginTrial(), InvalidArgumentError);
  closeLoop(isam);
  isam.commitTrial();
  expectLoop(isam);
}

TEST(Editing, CopiesAreIndependentAndShareHandles) {
  ISAM2 original = chain();
  const FactorHandle closure = closeLoop(original);
  ISAM2 copy = original;
  Step().remove(closure).into(copy);
  expectChain(copy);
  expectLoop(original);

  const ISAM2 moved = std::move(original);
  expectLoop(moved);
  EXPECT_THROW(original.update(), InvalidArgumentError);  // NOLINT(bugprone-use-after-move): that is the test.
  original = copy;
  copy.reset();
  EXPECT_TRUE(copy.calculateEstimate().empty());
  expectChain(original);
}

TEST(Threads, ManyReadOneSolverWhileOthersRunTheirOwn) {
  const auto solve = [] {
    ISAM2 isam = chain(withThresholds(0.1, 10, 1e-3));  // Its back-substitution waits for the readers.
    closeLoop(isam);
    return isam;
  };
  const auto read = [](const ISAM2& isam, int i) {
    return std::to_string(isam.calculateEstimate<double>(X(i % 4)) > -1) +
           fingerprint(i % 8 == 0 ? ISAM2(isam) : isam) + isam.diagnose().text + std::to_string(isam.error()) +
           std::to_string(isam.factorHandles(X(0)).size());
  };
  const std::string expected = read(solve(), 0);
  expectLoop(solve());
  for (int repeat = 0; repeat < 100; ++repeat) {
    const ISAM2 shared = solve();
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; ++i) {
      threads.emplace_back([&, i] { EXPECT_EQ(read(shared, i), expected); });
      threads.emplace_back([&, i] { EXPECT_EQ(read(solve(), i), expected); });
    }
    for (std::thread& thread : threads) thread.join();
  }
}

TEST(Threads, SnapshotsCanBeReadDuringUpdates) {
  ISAM2Params params;
  params.threads = 1;
  ISAM2 isam(params);
  const auto sum = [](const Values& values) {
    double total = 0;
    for (const Key key : values.keys()) total += key >= X(0) ? values.at<Pose2>(key).x() : 0;
    return total;
  };
  std::thread reader([] {});
  for (const Step& step : wander<Pose2>(12, 200)) {
    step.into(isam);
    const Values snapshot = isam.calculateEstimate();
    reader.join();
    reader = std::thread([=, expected = sum(snapshot)] { EXPECT_EQ(sum(snapshot), expected); });
  }
  reader.join();
}

TEST(WorkerThreads, DoNotChangeTheResult) {
  const auto solve = [](int threads, Factorization factorization) {
    ISAM2Params params;
    params.threads = threads;
    params.factorization = factorization;
    ISAM2 isam(params);
    for (const Step& step : wander<Pose3>(13, 500)) step.into(isam);
    isam.converge(3);
    return fingerprint(isam);
  };
  for (const Factorization factorization : {Factorization::Automatic, Factorization::QR}) {
    EXPECT_EQ(solve(1, factorization), solve(2, factorization));
  }
}

}  // namespace
}  // namespace bonsam::scenes
