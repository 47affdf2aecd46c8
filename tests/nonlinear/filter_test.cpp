#include <Eigen/LU>

#include "bonsam/factors/marginal_factor.h"
#include "bonsam/nonlinear/extended_kalman_filter.h"
#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"
#include "bonsam/nonlinear/kalman_filter.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

/// A mean and a covariance, and the textbook's equations on them.
struct Belief {
  Vector x;
  Matrix P;

  void propagate(const Matrix& F, const Matrix& Q) { P = F * P * F.transpose() + Q; }
  /// Returns the correction of the mean.
  Vector correct(const Matrix& H, const Vector& innovation, const Matrix& R) {
    const Matrix gain = P * H.transpose() * Matrix(H * P * H.transpose() + R).inverse();
    P = Matrix(P - gain * H * P);
    P = Matrix(P + P.transpose()) / 2;
    return gain * innovation;
  }
};

/// A random linear system of 4 states, 2 controls and 2 measurements.
struct LinearSystem {
  explicit LinearSystem(unsigned seed) : random(seed) {}
  Matrix draw(int rows, int columns) {
    return Matrix::NullaryExpr(rows, columns, [&] { return std::uniform_real_distribution<double>(-1, 1)(random); });
  }
  Matrix drawCovariance(int size, int rank) {
    const Matrix root = draw(size, rank);
    return root * root.transpose();
  }
  std::mt19937 random;
};

TEST(KalmanFilter, EqualsTheTextbookEvenWithSingularNoise) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    LinearSystem system(seed);
    const int rank = seed % 2 == 0 ? 6 : 2;
    Belief expected{system.draw(4, 1), system.drawCovariance(4, seed % 3 == 0 ? 1 : 6)};
    KalmanFilter filter(expected.x, expected.P);
    for (int k = 0; k < 30; ++k) {
      const Matrix F = system.draw(4, 4), B = system.draw(4, 2), Q = system.drawCovariance(4, rank);
      const Vector u = system.draw(2, 1) * (k % 2);
      k % 2 == 0 ? filter.predict(F, Q) : filter.predict(F, B, u, Q);
      expected.x = F * expected.x + B * u;
      expected.propagate(F, Q);
      for (int i = 0; i < k % 3; ++i) {
        const Matrix H = system.draw(2, 4), R = system.drawCovariance(2, 4);
        const Vector z = system.draw(2, 1);
        filter.update(H, z, R);
        expected.x += expected.correct(H, z - H * expected.x, R);
      }
      ASSERT_TRUE(filter.state().isApprox(expected.x, 1e-8)) << "seed " << seed << ", step " << k;
      ASSERT_TRUE(filter.covariance().isApprox(expected.P, 1e-8)) << "seed " << seed << ", step " << k;
    }
  }
}

TEST(KalmanFilter, RefusesBadMatricesAndGoesOn) {
  const Matrix I = Matrix::Identity(2, 2);
  const Matrix indefinite = (Matrix2() << 1, 2, 2, 1).finished();
  const Matrix skew = (Matrix2() << 1, 0.5, 0, 1).finished();
  KalmanFilter filter(Vector2(1, 2), I);
  EXPECT_THAT([&] { filter.predict(Matrix::Identity(3, 3), I); }, refusesWith<DimensionError>("F is 3 by 3"));
  EXPECT_THAT([&] { filter.predict(I, I, Vector3(1, 2, 3), I); }, refusesWith<DimensionError>("B", "2 by 3"));
  EXPECT_THAT([&] { filter.predict(I, indefinite); }, refusesWith<InvalidNoiseModelError>("Q is indefinite"));
  EXPECT_THAT([&] { filter.predict(I, -I); }, refusesWith<InvalidNoiseModelError>("Q is indefinite"));
  EXPECT_THAT([&] { filter.update(I, Vector2(0, 0), skew); },
              refusesWith<InvalidNoiseModelError>("R is not symmetric"));
  EXPECT_THAT([&] { filter.update(I, Vector2(0, NAN), I); }, refusesWith<NotFiniteError>("z"));
  filter.predict(I, Matrix::Zero(2, 2));
  filter.update(I, Vector2(3, 4), I);
  EXPECT_TRUE(filter.state().isApprox(Vector2(2, 3)));
  EXPECT_TRUE(filter.covariance().isApprox(I / 2));
}

/// Localization by ranges to known beacons, with the covariance in the pose's own frame.
TEST(ExtendedKalmanFilter, EqualsTheTextbookOnPlanarPoses) {
  struct BeaconRange : ResidualFactor<BeaconRange, 1, Pose2> {
    BeaconRange(Key key, const Point2& at, double range) : ResidualFactor(sigma(0.3), key), at(at), range(range) {}
    Vector1 evaluateError(const Pose2& pose, OptionalJacobian<1, 3> H) const {
      return Vector1(pose.range(at, H) - range);
    }
    Point2 at;
    double range;
  };
  LinearSystem system(1);
  Pose2 mean(1, 2, 0.3);
  Belief expected{{}, system.drawCovariance(3, 5)};
  ExtendedKalmanFilter filter(X(0), mean, noiseModel::Gaussian::Covariance(expected.P));
  for (int k = 1; k < 40; ++k) {
    const Pose2 odometry = Pose2::Expmap(system.draw(3, 1));
    const Matrix Q = system.drawCovariance(3, 5) / 10;
    filter.predict(BetweenFactor<Pose2>(X(k - 1), X(k), odometry, noiseModel::Gaussian::Covariance(Q)),
                   filter.state<Pose2>(X(k - 1)) * odometry);
    mean = mean * odometry;
    const double c = std::cos(odometry.theta()), s = std::sin(odometry.theta());
    expected.propagate(
        (Matrix3() << c, s, s * odometry.x() - c * odometry.y(), -s, c, c * odometry.x() + s * odometry.y(), 0, 0, 1)
            .finished(),
        Q);

    for (int i = 0; i < k % 4; ++i) {
      const Point2 beacon = 10 * system.draw(2, 1);
      const Point2 seen = mean.transformTo(beacon);
      const Vector innovation = system.draw(1, 1);
      filter.update(BeaconRange(X(k), beacon, seen.norm() + innovation[0]));
      const Matrix H = -Vector3(seen.x(), seen.y(), 0).normalized().transpose();
      mean = mean.retract(expected.correct(H, innovation, Matrix::Constant(1, 1, 0.09)));
    }
    ASSERT_TRUE(filter.state<Pose2>(X(k)).equals(mean, 1e-8)) << "step " << k;
    ASSERT_TRUE(filter.covariance(X(k)).isApprox(expected.P, 1e-8)) << "step " << k;
    ASSERT_EQ(filter.getISAM2().factorCount(), 1);
  }
}

TEST(ExtendedKalmanFilter, GrowsAMapAndSurvivesABadStep) {
  ExtendedKalmanFilter filter(X(0), 0.0, sigma(1));
  const Step sighting = Step().guess(L(0), 5.0).between(X(0), L(0), 5.0);
  filter.update(sighting.newFactors, sighting.newValues);
  EXPECT_THAT([&] { filter.predict(BetweenFactor<double>(X(9), X(1), 1.0, sigma(1)), 1.0); },
              refusesWith<UnknownKeyError>("x9"));
  filter.predict(BetweenFactor<double>(X(0), X(1), 1.0, sigma(1)), 1.0);
  filter.update(BetweenFactor<double>(X(1), L(0), 4.3, sigma(1)));
  EXPECT_EQ(filter.state().size(), 2);
  expectScalar(filter.getISAM2(), X(1), 0.9, 5.0 / 3);
  expectScalar(filter.getISAM2(), L(0), 5.1, 5.0 / 3);
}

/// The factor A x = b + noise, over the vectors at `keys`.
NonlinearFactor::shared_ptr linearFactor(const KeyVector& keys, const Matrix& A, const Vector& b,
                                         const Matrix& covariance) {
  Values origin;
  for (const Key key : keys) origin.insert(key, Vector(Vector::Zero(4)));
  MatrixRowMajor rows(A.rows(), A.cols() + 1);
  rows << A, b;
  rows = noiseModel::Gaussian::Covariance(covariance)->Whiten(rows);
  return std::make_shared<MarginalFactor>(NonlinearFactor::Keys(keys), origin,
                                          std::vector<double>(rows.data(), rows.data() + rows.size()), 0,
                                          keys.size() == 1);
}

TEST(Smoothers, EqualRauchTungStriebelOnLinearSystems) {
  constexpr int kSteps = 25;
  const Matrix I = Matrix::Identity(4, 4);
  for (unsigned seed = 0; seed < 5; ++seed) {
    LinearSystem system(seed);
    const Matrix F = system.draw(4, 4), H = system.draw(2, 4);
    const Matrix Q = system.drawCovariance(4, 6), R = system.drawCovariance(2, 4);
    ISAM2 full(withThresholds(0.1, 1, 0));
    std::vector<IncrementalFixedLagSmoother> windows;
    for (const std::size_t count : {1, 6}) windows.emplace_back(WindowSize{count}, full.params());
    std::vector<Belief> predicted, filtered;
    Belief belief{system.draw(4, 1), Q};
    for (int k = 0; k < kSteps; ++k) {
      const Vector z = system.draw(2, 1);
      Step step;
      step.guess(X(k), Vector(Vector::Zero(4))).newFactors.add(linearFactor({X(k)}, H, z, R));
      if (k == 0) {
        step.newFactors.add(linearFactor({X(0)}, I, belief.x, belief.P));
      } else {
        step.newFactors.add(linearFactor({X(k - 1), X(k)}, (Matrix(4, 8) << -F, I).finished(), Vector::Zero(4), Q));
        belief.x = F * belief.x;
        belief.propagate(F, Q);
      }
      predicted.push_back(belief);
      belief.x += belief.correct(H, z - H * belief.x, R);
      filtered.push_back(belief);
      step.into(full);
      for (IncrementalFixedLagSmoother& window : windows) window.update(step);
    }

    for (int k = kSteps - 1; k >= 0; --k) {
      if (k < kSteps - 1) {
        const Matrix gain = filtered[k].P * F.transpose() * predicted[k + 1].P.inverse();
        belief = {filtered[k].x + gain * (belief.x - predicted[k + 1].x),
                  filtered[k].P + gain * (belief.P - predicted[k + 1].P) * gain.transpose()};
      }
      std::vector<const ISAM2*> holders{&full};
      if (k >= kSteps - 1) holders.push_back(&windows[0].getISAM2());
      if (k >= kSteps - 6) holders.push_back(&windows[1].getISAM2());
      for (const ISAM2* isam : holders) {
        EXPECT_TRUE(isam->calculateEstimate<Vector>(X(k)).isApprox(belief.x, 1e-8)) << "seed " << seed << ", x" << k;
        EXPECT_TRUE(isam->marginalCovariance(X(k)).isApprox(belief.P, 1e-8)) << "seed " << seed << ", x" << k;
      }
    }
  }
}

}  // namespace
}  // namespace bonsam::scenes
