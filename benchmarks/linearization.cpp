// One factor's whitened rows, through the virtual call that a solver makes.

#include <benchmark/benchmark.h>

#include <array>
#include <vector>

#include "bonsam/factors.h"

namespace bonsam::benchmarks {
namespace {

template <class... Variables>
void linearize(benchmark::State& state, const NonlinearFactor& concrete, const Variables&... variables) {
  const NonlinearFactor* factor = &concrete;
  const std::array<const void*, sizeof...(Variables)> arguments{&variables...};
  const int columns = (kDimensionOf<Variables> + ... + 1);
  std::vector<double> rows(factor->dim() * columns);
  Linearization result{rows.data(), columns, static_cast<int>(factor->dim())};
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(factor);
    factor->linearize(FactorArguments(arguments.data()), result);
    benchmark::ClobberMemory();
  }
}

SharedNoiseModel diagonal(int dim) { return noiseModel::Diagonal::Sigmas(Vector::LinSpaced(dim, 0.1, 0.2)); }
SharedNoiseModel full(int dim) {
  return noiseModel::Gaussian::Covariance(Matrix::Identity(dim, dim) + Matrix::Constant(dim, dim, 0.1));
}

// Measurements are a little off, as they are in use.
Pose2 planar(double scale) { return {scale, 2 * scale, 0.3 * scale}; }
Pose3 spatial(double scale) { return Pose3::Expmap(scale * Vector6::LinSpaced(0.1, 1)); }
Pose2 planarStep() { return planar(1).between(planar(2.05)); }

template <class Pose>
auto automaticBetween(const Pose& measured) {
  return *makeAutoDiffFactor<Pose, Pose>(diagonal(kDimensionOf<Pose>), {0, 1}, [=](const auto& from, const auto& to) {
    return measured.template cast<ScalarOf<decltype(from)>>().localCoordinates(from.between(to));
  });
}
auto automaticLandmark(const Point2& measured) {
  return *makeAutoDiffFactor<Pose2, Point2>(diagonal(2), {0, 1}, [=](const auto& pose, const auto& point) {
    return (pose.transformTo(point) - measured).eval();
  });
}

BENCHMARK_CAPTURE(linearize, priorPose2, PriorFactor<Pose2>(0, planar(1.05), diagonal(3)), planar(1));
BENCHMARK_CAPTURE(linearize, betweenPose2, BetweenFactor<Pose2>(0, 1, planarStep(), diagonal(3)), planar(1), planar(2));
BENCHMARK_CAPTURE(linearize, betweenPose2FullNoise, BetweenFactor<Pose2>(0, 1, planarStep(), full(3)), planar(1),
                  planar(2));
BENCHMARK_CAPTURE(linearize, priorPose3, PriorFactor<Pose3>(0, spatial(1.05), diagonal(6)), spatial(1));
BENCHMARK_CAPTURE(linearize, betweenPose3, BetweenFactor<Pose3>(0, 1, spatial(1.05), diagonal(6)), spatial(1),
                  spatial(2));
BENCHMARK_CAPTURE(linearize, betweenPose3FullNoise, BetweenFactor<Pose3>(0, 1, spatial(1.05), full(6)), spatial(1),
                  spatial(2));
BENCHMARK_CAPTURE(linearize, landmarkPosition2,
                  LandmarkPositionFactor<Pose2, Point2>(0, 1, Point2(3.5, 1), diagonal(2)), planar(1), Point2(4, 4));
BENCHMARK_CAPTURE(linearize, bearingRange2,
                  BearingRangeFactor<Pose2, Point2>(0, 1, Rot2::fromAngle(0.3), 3.5, diagonal(2)), planar(1),
                  Point2(4, 4));
BENCHMARK_CAPTURE(linearize, betweenPose2Automatic, automaticBetween(planarStep()), planar(1), planar(2));
BENCHMARK_CAPTURE(linearize, betweenPose3Automatic, automaticBetween(spatial(1.05)), spatial(1), spatial(2));
BENCHMARK_CAPTURE(linearize, landmarkPosition2Automatic, automaticLandmark({3.5, 1}), planar(1), Point2(4, 4));

}  // namespace
}  // namespace bonsam::benchmarks
