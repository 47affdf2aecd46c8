// A robot drives a circle among landmarks, and a filter, a window and a full smoother get the same measurements. Each
// has its last word on a pose at another time: at once, when the pose departs, and at the end of the drive.
//
//   filter_window_smoother [PLOT.svg]
#include <bonsam/core/symbol.h>
#include <bonsam/factors/bearing_range_factor.h>
#include <bonsam/factors/between_factor.h>
#include <bonsam/factors/pose2.h>
#include <bonsam/nonlinear/extended_kalman_filter.h>
#include <bonsam/nonlinear/incremental_fixed_lag_smoother.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>

#include "line_plot.h"

namespace {

using namespace bonsam;
using symbol_shorthand::L;
using symbol_shorthand::X;

constexpr int kDrives = 50;
constexpr int kPoses = 80;
constexpr int kLandmarks = 12;
constexpr double kSensorRange = 5;
const Vector3 kOdometrySigmas(0.05, 0.05, 0.03);
const Vector2 kSightingSigmas(0.05, 0.2);  // Bearing and range.

Pose2 truePose(int k) { return Pose2(8, 0, M_PI / 2) * Pose2::Expmap(k * Vector3(1, 0, 0.125)); }

/// What the sensors report at one pose.
struct Reading {
  Pose2 odometry;
  NonlinearFactorGraph motion, sightings;
  Values inRobotFrame;  ///< The landmarks that are seen.
};

Reading sense(int k, std::mt19937& random) {
  const auto noise = [&](double sigma) { return std::normal_distribution<double>(0, sigma)(random); };
  const Pose2 pose = truePose(k);
  Reading reading;
  reading.odometry = truePose(k - 1).between(pose).retract(kOdometrySigmas.unaryExpr(noise));
  reading.motion.emplace_shared<BetweenFactor<Pose2>>(X(k - 1), X(k), reading.odometry,
                                                      noiseModel::Diagonal::Sigmas(kOdometrySigmas));
  for (int j = 0; j < kLandmarks; ++j) {
    const Point2 landmark = Rot2(2 * M_PI * j / kLandmarks) * Point2(j % 2 == 0 ? 5 : 11, 0);
    if (pose.range(landmark) > kSensorRange) continue;
    const Rot2 bearing = pose.bearing(landmark) * Rot2(noise(kSightingSigmas[0]));
    const double range = pose.range(landmark) + noise(kSightingSigmas[1]);
    reading.sightings.emplace_shared<BearingRangeFactor<Pose2, Point2>>(X(k), L(j), bearing, range,
                                                                        noiseModel::Diagonal::Sigmas(kSightingSigmas));
    reading.inRobotFrame.insert(L(j), Point2(bearing * Point2(range, 0)));
  }
  return reading;
}

Values guessNewLandmarks(const Reading& reading, const Pose2& pose, const ISAM2& map) {
  Values guesses;
  for (const Key key : reading.inRobotFrame.keys()) {
    if (!map.valueExists(key)) guesses.insert(key, Point2(pose.transformFrom(reading.inRobotFrame.at<Point2>(key))));
  }
  return guesses;
}

/// The new pose and landmarks, guessed from a solver's own estimate.
Values guess(int k, const Reading& reading, const ISAM2& solver) {
  const Pose2 pose = solver.calculateEstimate<Pose2>(X(k - 1)) * reading.odometry;
  Values guesses = guessNewLandmarks(reading, pose, solver);
  guesses.insert(X(k), pose);
  return guesses;
}

/// The paths that the filter, the window and the full smoother give.
std::array<Values, 3> drive(std::mt19937& random) {
  NonlinearFactorGraph prior;
  prior.emplace_shared<PriorFactor<Pose2>>(X(0), truePose(0), noiseModel::Isotropic::Sigma(3, 1e-3));
  Values start;
  start.insert(X(0), truePose(0));

  ExtendedKalmanFilter filter(prior, start);
  IncrementalFixedLagSmoother window(WindowSize{10});
  for (int j = 0; j < kLandmarks; ++j) window.keep(L(j));
  window.update(prior, start);
  ISAM2 full;
  full.update(prior, start);

  Values filtered = start;
  Values lagged;
  for (int k = 1; k < kPoses; ++k) {
    const Reading reading = sense(k, random);
    const Pose2 predicted = filter.state<Pose2>(X(k - 1)) * reading.odometry;
    Values next;
    next.insert(X(k), predicted);
    filter.predict(reading.motion, next, {X(k - 1)});
    filter.update(reading.sightings, guessNewLandmarks(reading, predicted, filter.getISAM2()));
    filtered.insert(X(k), filter.state<Pose2>(X(k)));

    NonlinearFactorGraph factors = reading.motion;
    factors.add(reading.sightings);
    lagged.insert(window.update(factors, guess(k, reading, window.getISAM2())).marginalized);
    full.update(factors, guess(k, reading, full));
  }
  lagged.insert(window.calculateEstimate());
  return {filtered, lagged, full.calculateEstimate()};
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<Curve> errors{
      {"filter", "#d55e00", {}}, {"window of 10", "#009e73", {}}, {"full smoother", "#0072b2", {}}};
  Matrix squares = Matrix::Zero(kPoses, 3);
  for (int seed = 0; seed < kDrives; ++seed) {
    std::mt19937 random(seed);
    const std::array<Values, 3> paths = drive(random);
    for (int i = 0; i < 3; ++i) {
      for (int k = 0; k < kPoses; ++k) {
        squares(k, i) += (paths[i].at<Pose2>(X(k)).translation() - truePose(k).translation()).squaredNorm() / kDrives;
      }
    }
  }
  for (int i = 0; i < 3; ++i) {
    for (const double square : squares.col(i)) errors[i].heights.push_back(std::sqrt(square));
    std::printf("%s: %.2f m\n", errors[i].name, std::sqrt(squares.col(i).mean()));
  }
  writeLinePlot(argc > 1 ? argv[1] : "errors.svg", errors, "pose", "RMS position error, m");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
