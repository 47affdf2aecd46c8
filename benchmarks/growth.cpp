// How a front end's step depends on the size of the map, while the robot explores.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <vector>

#include "bonsam/core/symbol.h"
#include "bonsam/factors.h"
#include "bonsam/nonlinear/isam2.h"

namespace bonsam::benchmarks {
namespace {

/// A compass whose bias is estimated: one variable that all the readings share.
struct CompassFactor : ResidualFactor<CompassFactor, 1, Pose2, Rot2> {
  CompassFactor(Key pose, Key bias, Rot2 reading, SharedNoiseModel model)
      : ResidualFactor(std::move(model), pose, bias), reading(reading) {}
  Vector1 evaluateError(const Pose2& pose, const Rot2& bias, OptionalJacobian<1, 3> H1,
                        OptionalJacobian<1, 1> H2) const {
    if (H1) *H1 << 0, 0, 1;
    if (H2) *H2 << 1;
    return Vector1(reading.between(pose.rotation() * bias).theta());
  }
  Rot2 reading;
};

/// The seconds that each step takes: an update, an empty one, the whole estimate and the newest pose's covariance.
std::vector<double> explore(int poses, bool sharesBias) {
  const Key bias = Symbol('b', 0);
  const auto odometryNoise = noiseModel::Diagonal::Sigmas(Vector3(0.02, 0.02, 0.01));
  const auto compassNoise = noiseModel::Isotropic::Sigma(1, 0.05);
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  ISAM2 isam;
  Values estimate;
  std::vector<double> seconds;
  for (Key i = 0; i < static_cast<Key>(poses); ++i) {
    const auto start = std::chrono::steady_clock::now();
    const Pose2 odometry(1 + 0.02 * normal(random), 0.02 * normal(random), 0.01 * normal(random));
    NonlinearFactorGraph factors;
    Values guesses;
    guesses.insert(i, i == 0 ? Pose2() : estimate.at<Pose2>(i - 1) * odometry);
    if (i == 0) factors.emplace_shared<PriorFactor<Pose2>>(i, Pose2(), odometryNoise);
    if (i > 0) factors.emplace_shared<BetweenFactor<Pose2>>(i - 1, i, odometry, odometryNoise);
    if (sharesBias && i == 0) guesses.insert(bias, Rot2());
    if (sharesBias) factors.emplace_shared<CompassFactor>(i, bias, Rot2(0.1 + 0.05 * normal(random)), compassNoise);
    isam.update(factors, guesses);
    isam.update();
    estimate = isam.calculateEstimate();
    benchmark::DoNotOptimize(isam.marginalCovariance(i));
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return seconds;
}

/// Reports the median of the 2000 steps before the 10,000th and before the last, and the mean of all.
void growth(benchmark::State& state, int poses, bool sharesBias) {
  std::vector<double> seconds;
  for ([[maybe_unused]] auto _ : state) seconds = explore(poses, sharesBias);
  const auto medianBefore = [&](int end) {
    std::nth_element(seconds.begin() + end - 2000, seconds.begin() + end - 1000, seconds.begin() + end);
    return seconds[end - 1000];
  };
  state.counters["early"] = medianBefore(10'000);
  state.counters["late"] = medianBefore(poses);
  state.counters["late/early"] = state.counters["late"] / state.counters["early"];
  state.SetItemsProcessed(state.iterations() * poses);
}

BENCHMARK_CAPTURE(growth, chain, 1'000'000, false)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(growth, shared_variable, 100'000, true)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace bonsam::benchmarks
