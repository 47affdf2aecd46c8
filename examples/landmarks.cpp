// A robot drives past a tree. Each sighting makes it surer of where the tree is.
#include <bonsam/core/symbol.h>
#include <bonsam/factors/between_factor.h>
#include <bonsam/factors/landmark_position_factor.h>
#include <bonsam/factors/pose2.h>
#include <bonsam/factors/prior_factor.h>
#include <bonsam/nonlinear/isam2.h>

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  using namespace bonsam;
  const auto anchorNoise = noiseModel::Isotropic::Sigma(3, 1e-3);
  const auto odometryNoise = noiseModel::Diagonal::Sigmas(Vector3(0.02, 0.02, 0.01));
  const auto sightingNoise = noiseModel::Isotropic::Sigma(2, 0.2);
  const Pose2 odometry(1, 0, 0);
  const std::vector<Point2> sightings{{3.1, 2.0}, {1.9, 2.0}, {0.9, 2.0}, {0.1, 2.0}};  // In the robot's frame.
  const Key tree = Symbol('l', 0);

  ISAM2 isam;
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    const Key robot = Symbol('x', i);
    NonlinearFactorGraph factors;
    Values guesses;
    if (i == 0) {
      factors.emplace_shared<PriorFactor<Pose2>>(robot, Pose2(), anchorNoise);
      guesses.insert(robot, Pose2());
      guesses.insert(tree, sightings[i]);
    } else {
      const Key before = Symbol('x', i - 1);
      factors.emplace_shared<BetweenFactor<Pose2>>(before, robot, odometry, odometryNoise);
      guesses.insert(robot, isam.calculateEstimate<Pose2>(before) * odometry);
    }
    factors.emplace_shared<LandmarkPositionFactor<Pose2>>(robot, tree, sightings[i], sightingNoise);
    isam.update(factors, guesses);

    const auto position = isam.calculateEstimate<Point2>(tree);
    std::printf("tree at (%.2f, %.2f), x within %.2f m\n", position.x(), position.y(),
                std::sqrt(isam.marginalCovariance(tree)(0, 0)));
  }
}
