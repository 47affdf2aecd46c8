#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

Pose3 at(double x, double y = 0, double z = 0) { return {Rot3(), Point3(x, y, z)}; }

SharedNoiseModel poseVariances(double tilt, double yaw, double position) {
  return noiseModel::Diagonal::Variances((Vector6() << tilt, tilt, yaw, position, position, position).finished());
}

TEST(ExtremeInput, AVeryWeakPriorKeepsItsWeight) {
  for (const double variance : {1e-4, 1e-6}) {
    ISAM2 isam;
    Step().guess(X(0), at(0)).prior(X(0), at(0), poseVariances(1e-2, M_PI * M_PI, 1e8)).into(isam);
    for (int i = 1; i <= 100; ++i) {
      const ISAM2Result result =
          Step().guess(X(i), at(i)).between(X(i - 1), X(i), at(1), poseVariances(1e-6, 1e-6, variance)).into(isam);
      ASSERT_TRUE(result.usedQR && result.undetermined.empty());
    }
    EXPECT_NEAR(isam.calculateEstimate<Pose3>(X(100)).x(), 100, 1e-6);
    EXPECT_NEAR(isam.marginalCovariance(X(100))(3, 3), 1e8, 100);

    Step().add<PositionFactor<Pose3>>(X(100), Point3(105, 0, 0), sigma(1, 3)).into(isam);
    EXPECT_NEAR(isam.calculateEstimate<Pose3>(X(0)).x(), 4.99999995, 1e-8);
    EXPECT_NEAR(isam.calculateEstimate<Pose3>(X(100)).x(), 104.99999995, 1e-8);
    EXPECT_NEAR(isam.marginalCovariance(X(0))(3, 3), 0.99999999 + 100 * variance, 1e-8);
    EXPECT_NEAR(isam.marginalCovariance(X(100))(3, 3), 0.99999999, 1e-8);
  }
}

TEST(ExtremeInput, AVeryTightPriorIsJustStiff) {
  for (const double tight : {1e-6, 1e-12}) {
    ISAM2 isam;
    Step()
        .guess(X(0), 0.0)
        .guess(X(1), 0.0)
        .prior(X(0), 5.0, sigma(tight))
        .between(X(0), X(1), 1.0)
        .prior(X(1), 8.0)
        .into(isam);
    expectScalars(isam, {5, 7}, {0, 0.5});
    EXPECT_NEAR(isam.error(), 1, 1e-6);
    EXPECT_NEAR(isam.marginalCovariance(X(0))(0, 0) / (tight * tight), 1, 1e-6);
  }
}

TEST(ExtremeInput, AxesMayHaveNoInformation) {
  ISAM2 isam;
  Step step;
  step.guess(X(0), Vector3(0, 0, 0)).guess(X(1), Vector2(0, 0));
  step.prior(X(0), Vector3(1, 2, 99), noiseModel::Diagonal::Precisions(Vector3(4, 4, 0)));
  step.prior(X(0), Vector3(7, 7, 3), noiseModel::Diagonal::Precisions(Vector3(0, 0, 25)));
  step.prior(X(1), Vector2(1, 1), noiseModel::Gaussian::Information((Matrix2() << 1, 1, 1, 1).finished()));
  step.prior(X(1), Vector2(3, 1), noiseModel::Gaussian::Information((Matrix2() << 1, -1, -1, 1).finished()));
  EXPECT_TRUE(step.into(isam).undetermined.empty());
  EXPECT_TRUE(isam.calculateEstimate<Vector3>(X(0)).isApprox(Vector3(1, 2, 3), 1e-9));
  EXPECT_TRUE(isam.marginalCovariance(X(0)).isApprox(Matrix(Vector3(0.25, 0.25, 0.04).asDiagonal()), 1e-9));
  EXPECT_TRUE(isam.calculateEstimate<Vector2>(X(1)).isApprox(Vector2(2, 0), 1e-9));
  EXPECT_TRUE(isam.marginalCovariance(X(1)).isApprox(Matrix::Identity(2, 2) / 2, 1e-9));
}

template <class Pose, class Point>
void expectSameAsAtTheOrigin(const Point& far) {
  constexpr int kDim = traits<Pose>::dimension;
  const auto solve = [](const Point& origin) {
    ISAM2 isam;
    const Pose start({}, origin);
    const Pose ahead({}, Point::UnitX());
    Step step;
    step.guess(X(0), start).guess(X(1), start * ahead);
    step.prior(X(0), start, sigma(0.01, kDim)).between(X(0), X(1), ahead, sigma(0.01, kDim));
    step.add<PositionFactor<Pose>>(X(1), Point(origin + 1.03 * Point::UnitX()), sigma(0.01, origin.size())).into(isam);
    EXPECT_LT((isam.calculateEstimate<Pose>(X(0)).translation() - origin - 0.01 * Point::UnitX()).norm(), 1e-6);
    EXPECT_LT((isam.calculateEstimate<Pose>(X(1)).translation() - origin - 1.02 * Point::UnitX()).norm(), 1e-6);
    return isam.marginalCovariance(X(1));
  };
  EXPECT_TRUE(solve(far).isApprox(solve(Point::Zero()), 1e-6));
}

TEST(ExtremeInput, MapSizeCoordinatesLoseNothing) {
  expectSameAsAtTheOrigin<Pose2>(Point2(500000.123, 5400000.456));
  expectSameAsAtTheOrigin<Pose3>(Point3(4200000.123, 170000.456, 4780000.789));
}

/// A square of four quarter turns, one pose to an update, from guesses that `guessFor(i, previous)` makes.
template <class Guess>
void driveSquare(ISAM2& isam, double side, const SharedNoiseModel& noise, const Guess& guessFor) {
  const Pose2 turn(side, 0, M_PI / 2);
  Pose2 guess = guessFor(0, Pose2());
  Step().guess(X(0), guess).prior(X(0), Pose2(), noise).into(isam);
  for (int i = 1; i < 4; ++i) {
    Step step;
    step.guess(X(i), guess = guessFor(i, guess)).between(X(i - 1), X(i), turn, noise);
    if (i == 3) step.between(X(3), X(0), turn, noise);
    step.into(isam);
  }
}

Point2 corner(int i, double side) { return {i == 1 || i == 2 ? side : 0, i >= 2 ? side : 0}; }

void expectSquare(const ISAM2& isam, double side) {
  for (int i = 0; i < 4; ++i) {
    EXPECT_LT((isam.calculateEstimate<Pose2>(X(i)).translation() - corner(i, side)).norm(), 1e-6) << i;
  }
}

TEST(ExtremeInput, LongLeverArmsAreSolvedInAnyUnit) {
  for (const double unit : {1.0, 1e3, 1e-3}) {
    ISAM2 isam;
    driveSquare(isam, 1e4 * unit, noiseModel::Diagonal::Sigmas(Vector3(1e-5 * unit, 1e-5 * unit, 1e-3)),
                [&](int i, Pose2) {
                  return Pose2(Rot2::fromAngle(i * M_PI / 2 + 0.001), corner(i, 1e4 * unit) + Point2(0.1, -0.1) * unit);
                });
    EXPECT_TRUE(isam.diagnose().groups.empty());
    expectSquare(isam, 1e4 * unit);
  }
}

TEST(ExtremeInput, ABigLoopClosureConverges) {
  for (const bool dogleg : {false, true}) {
    for (ISAM2Params params : {ISAM2Params(), withThresholds(1e-7, 1, 0)}) {
      if (dogleg) params.doglegRadius = 1;
      ISAM2 isam(params);
      driveSquare(isam, 10, sigma(0.1, 3),
                  [](int i, const Pose2& last) { return i == 0 ? last : last * Pose2(10, 0, M_PI / 2 + 0.4); });
      bool converged = false;
      for (int i = 0; i < 50 && !converged; ++i) {
        const double before = isam.error();
        converged = isam.update().converged;
        if (dogleg) {
          EXPECT_LE(isam.error(), before + 1e-20);
        }
      }
      EXPECT_TRUE(converged);
      expectSquare(isam, 10);
      EXPECT_LT(isam.error(), 1e-12);
    }
  }
}

TEST(ExtremeInput, ALongRunWithoutLoopsKeepsItsCovariance) {
  constexpr int kSteps = 20000;
  const SharedNoiseModel noise = noiseModel::Diagonal::Sigmas(Vector3(0.1, 0.1, 0.01));
  ISAM2 isam;
  Step().guess(0, Pose2()).prior(0, Pose2(), noise).into(isam);
  for (int i = 1; i <= kSteps; ++i) {
    ASSERT_TRUE(
        Step().guess(i, Pose2(i, 0, 0)).between(i - 1, i, Pose2(1, 0, 0), noise).into(isam).undetermined.empty());
    const double n = i;
    const double lateral = 0.01 * (n + 1) + 1e-4 * n * (n + 1) * (2 * n + 1) / 6;
    const Vector3 ratios =
        isam.marginalCovariance(i).diagonal().cwiseQuotient(Vector3(0.01 * (n + 1), lateral, 1e-4 * (n + 1)));
    ASSERT_LT((ratios.array() - 1).abs().maxCoeff(), 1e-4) << "step " << i;
  }
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(kSteps).equals(Pose2(kSteps, 0, 0), 1e-6));
}

TEST(ExtremeInput, ConstraintsHoldExactly) {
  ISAM2 isam = chain();
  Step().between(X(0), X(3), 3.4, noiseModel::Constrained::All(1)).into(isam);
  expectScalars(isam, {0, 3.4 / 3, 6.8 / 3, 3.4}, {1, 5.0 / 3, 5.0 / 3, 1});
  Step().prior(X(3), 4.0, noiseModel::Constrained::All(1)).into(isam);
  expectScalars(isam, {0.6, 0.6 + 3.4 / 3, 0.6 + 6.8 / 3, 4}, {0, 2.0 / 3, 2.0 / 3, 0});

  ISAM2 planar;
  for (const Step& step : wander<Pose2>(1, 60)) step.into(planar);
  const Pose2 link =
      planar.calculateEstimate<Pose2>(X(5)).between(planar.calculateEstimate<Pose2>(X(50))) * Pose2(0.3, 0.2, 0.1);
  Step().between(X(5), X(50), link, noiseModel::Constrained::MixedSigmas(Vector3(0, 0, 0.1))).into(planar);
  planar.converge();
  const Pose2 found = planar.calculateEstimate<Pose2>(X(5)).between(planar.calculateEstimate<Pose2>(X(50)));
  EXPECT_LT((found.translation() - link.translation()).norm(), 1e-9);
}

}  // namespace
}  // namespace bonsam::scenes
