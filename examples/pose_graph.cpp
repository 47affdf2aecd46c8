#include <bonsam/factors/between_factor.h>
#include <bonsam/factors/pose2.h>
#include <bonsam/factors/prior_factor.h>
#include <bonsam/nonlinear/isam2.h>

#include <cstdio>

int main() {
  using namespace bonsam;
  const auto noise = noiseModel::Diagonal::Sigmas(Vector3(0.1, 0.1, 0.02));  // Metres, metres, radians.
  const Pose2 odometry(2, 0, 0);

  ISAM2 isam;
  Pose2 pose;
  for (Key i = 0; i <= 4; ++i) {
    NonlinearFactorGraph factors;
    if (i == 0) factors.emplace_shared<PriorFactor<Pose2>>(i, pose, noise);
    if (i > 0) factors.emplace_shared<BetweenFactor<Pose2>>(i - 1, i, odometry, noise);
    if (i == 4) factors.emplace_shared<BetweenFactor<Pose2>>(0, i, Pose2(8.2, 0, 0), noise);  // A loop closure.

    Values guess;
    guess.insert(i, i == 0 ? pose : pose * odometry);
    isam.update(factors, guess);
    pose = isam.calculateEstimate<Pose2>(i);
  }
  std::printf("pose 4 is at x = %.2f m\n", pose.x());  // 8.16
}
