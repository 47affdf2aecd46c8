// A robot circles among landmarks, which stay, while its poses are marginalized. Only the first pose's prior tells
// where the whole scene lies and how it is turned.

#include <Eigen/LU>
#include <algorithm>
#include <cstdio>

#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

constexpr int kCircleSteps = 200;

/// For the newest pose, after each step.
struct Track {
  std::vector<double> normalisedError;  ///< e' inverse(P) e, which for a consistent estimator is chi2 of 3 degrees.
  std::vector<double> headingVariance;
};

Track circleAmongLandmarks(unsigned seed, const Vector3& priorSigmas, bool freezesSeparator) {
  constexpr int kWindow = 5;
  constexpr int kLandmarks = 12;
  constexpr double kReach = 5;
  const Vector3 odometrySigmas(0.05, 0.05, 0.03);
  const Vector2 sightingSigmas(0.05, 0.2);
  const Pose2 stride = Pose2::Expmap(Vector3(1, 0, 0.125));
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  const auto noise = [&](const auto& sigmas) {
    return sigmas.unaryExpr([&](double s) { return s * normal(random); }).eval();
  };

  ISAM2 isam;
  Track track;
  Pose2 truth(8, 0, M_PI / 2);
  Pose2 estimate = truth.retract(noise(priorSigmas));
  for (int k = 0; k < kCircleSteps; ++k) {
    Step step;
    if (k == 0) {
      step.prior(X(0), estimate, noiseModel::Diagonal::Sigmas(priorSigmas));
    } else {
      const Pose2 odometry = stride.retract(noise(odometrySigmas));
      truth = truth * stride;
      estimate = estimate * odometry;
      step.between(X(k - 1), X(k), odometry, noiseModel::Diagonal::Sigmas(odometrySigmas));
    }
    step.guess(X(k), estimate);
    for (int j = 0; j < kLandmarks; ++j) {
      const Point2 landmark = Rot2(2 * M_PI * j / kLandmarks) * Point2(j % 2 == 0 ? 5 : 11, 0);
      if (truth.range(landmark) > kReach) continue;
      const Vector2 error = noise(sightingSigmas);
      const Rot2 bearing = truth.bearing(landmark) * Rot2(error[0]);
      const double range = truth.range(landmark) + error[1];
      if (!isam.valueExists(L(j))) step.guess(L(j), Point2(estimate.transformFrom(bearing * Point2(range, 0))));
      step.add<BearingRangeFactor<Pose2, Point2>>(X(k), L(j), bearing, range,
                                                  noiseModel::Diagonal::Sigmas(sightingSigmas));
    }
    if (k >= kWindow) step.marginalize = {X(k - kWindow)};
    step.freezesSeparator = freezesSeparator;
    step.into(isam);

    estimate = isam.calculateEstimate<Pose2>(X(k));
    const Matrix3 covariance = isam.marginalCovariance(X(k));
    const Vector3 error = estimate.localCoordinates(truth);
    track.normalisedError.push_back(error.dot(covariance.inverse() * error));
    track.headingVariance.push_back(covariance(2, 2));
  }
  return track;
}

/// The share of the steps at which the mean over 50 runs lies in its two-sided 95% band.
double shareOfConsistentSteps(bool freezesSeparator) {
  constexpr int kRuns = 50;
  constexpr double kLowerQuantile = 117.985;  // Of chi2 with 3 * 50 degrees of freedom.
  constexpr double kUpperQuantile = 185.800;
  std::vector<double> sums(kCircleSteps);
  for (unsigned seed = 0; seed < kRuns; ++seed) {
    const Track track = circleAmongLandmarks(seed, Vector3::Constant(1e-3), freezesSeparator);
    for (int k = 0; k < kCircleSteps; ++k) sums[k] += track.normalisedError[k];
  }
  const auto isInBand = [](double sum) { return kLowerQuantile <= sum && sum <= kUpperQuantile; };
  return static_cast<double>(std::count_if(sums.begin(), sums.end(), isInBand)) / kCircleSteps;
}

TEST(Consistency, TheMeanNormalisedErrorStaysInItsBand) {
  const double frozen = shareOfConsistentSteps(true);
  const double unfrozen = shareOfConsistentSteps(false);
  std::printf("steps in the band: %.3f frozen, %.3f not\n", frozen, unfrozen);
  EXPECT_GE(frozen, 0.9);
  EXPECT_LT(unfrozen, 0.9) << "the scene is too easy to tell";
}

TEST(Consistency, TheUnobservableHeadingGainsNoInformation) {
  const Vector3 priorSigmas(1, 1, 0.2);
  const auto leastShareOfThePrior = [&](unsigned seed, bool freezesSeparator) {
    const std::vector<double> variances = circleAmongLandmarks(seed, priorSigmas, freezesSeparator).headingVariance;
    return *std::min_element(variances.begin(), variances.end()) / (priorSigmas[2] * priorSigmas[2]);
  };
  for (unsigned seed = 0; seed < 5; ++seed) {
    const double frozen = leastShareOfThePrior(seed, true);
    const double unfrozen = leastShareOfThePrior(seed, false);
    std::printf("least variance over the prior's: %.6f frozen, %.6f not\n", frozen, unfrozen);
    EXPECT_GE(frozen, 1 - 1e-6) << "seed " << seed;
    EXPECT_LT(unfrozen, 0.5) << "seed " << seed << ": the scene is too easy to tell";
  }
}

}  // namespace
}  // namespace bonsam::scenes
