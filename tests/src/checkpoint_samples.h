#pragma once

#include "bonsam/factors/marginal_factor.h"
#include "bonsam/io/window_checkpoint.h"
#include "tests/nonlinear/scenes.h"
#include "tests/src/checkpoint_parts.h"

namespace bonsam::scenes {

inline ISAM2Params unusualParams() {
  ISAM2Params params = withThresholds(0.05, 2, 1e-4);
  params.relinearizeThresholdByType["Pose2"] = {0.1, 0.2, 0.01};
  params.relinearizeBudget = 7;
  params.doglegRadius = 30;
  params.factorization = Factorization::QR;
  params.strict = true;
  params.listMovedKeys = true;
  params.threads = 1;
  return params;
}

inline auto fieldsOf(const ISAM2Params& p) {
  return std::tuple(p.relinearizeThreshold, p.relinearizeThresholdByType, p.relinearizeSkip, p.relinearizeBudget,
                    p.wildfireThreshold, p.doglegRadius, p.factorization, p.strict, p.listMovedKeys, p.threads);
}

inline SharedNoiseModel cauchy(const SharedNoiseModel& noise) {
  return noiseModel::Robust::Create(noiseModel::mEstimator::Cauchy::Create(2), noise);
}

/// A pose with a prior, and each kind of sighting of a pose and a point from it.
template <class Pose>
void addSensors(Step& step, Key first, const Pose& pose, const Pose& other, const typename Pose::Translation& point) {
  using Point = typename Pose::Translation;
  constexpr int kDim = traits<Pose>::dimension;
  constexpr int kSpace = Point::RowsAtCompileTime;
  const Key second = first + 1;
  const Key seen = first + 2;
  const Point shift = Point::Constant(0.01);
  step.guess(first, pose).guess(second, other).guess(seen, Point(point + shift));
  step.prior(first, pose, sigma(0.1, kDim)).between(first, second, pose.between(other), sigma(0.2, kDim));
  step.add<ChordalBetweenFactor<Pose>>(first, second, pose.between(other), 2.0, 3.0);
  step.add<PositionFactor<Pose>>(second, Point(other.translation() + shift), sigma(1, kSpace));
  step.add<LandmarkPositionFactor<Pose>>(first, seen, pose.transformTo(point), sigma(1, kSpace));
  step.add<RangeFactor<Pose>>(first, second, pose.range(other) + 0.1, sigma(1));
  step.add<RangeFactor<Pose, Point>>(first, seen, pose.range(point) - 0.1, sigma(1));
  step.add<BearingFactor<Pose, Point>>(second, seen, other.bearing(point), sigma(0.1, kSpace - 1));
  step.add<BearingRangeFactor<Pose, Pose>>(first, second, pose.bearing(other), pose.range(other), sigma(1, kSpace));
}

/// Each kind of variable, factor and noise model, a fixed axis, frozen Jacobians and a reused handle.
/// version1.bonsam was made from it, so it must stay as it is.
template <class Solver>
Solver withOneOfEach(Solver solver) {
  Step step;
  addSensors(step, 0, Pose2(1, 2, 0.3), Pose2(3, 1, -2), Point2(-1, 4));
  addSensors(step, 10, Pose3(Rot3::Expmap(Vector3(0.1, 0.2, 0.3)), Point3(1, 2, 3)),
             Pose3(Rot3::Expmap(Vector3(-1, 0.5, 2)), Point3(4, 0, 1)), Point3(0, -3, 2));
  step.guess(20, Rot2(0.3)).prior(20, Rot2(0.35), noiseModel::Unit::Create(1));
  step.guess(21, Rot3()).prior(21, Rot3::Expmap(Vector3(0, 0.1, 0)), noiseModel::Diagonal::Sigmas(Vector3(1, 2, 3)));
  step.guess(22, Unit3(1, 2, 3)).prior(22, Unit3(1, 2, 3.5), sigma(1, 2));
  step.guess(23, Vector(Vector2(0, 0)));
  step.prior(23, Vector(Vector2(1, 2)), noiseModel::Gaussian::Covariance((Matrix(2, 2) << 2, 1, 1, 3).finished()));
  step.guess(24, Vector2(0, 0)).prior(24, Vector2(5, 6), noiseModel::Constrained::MixedSigmas(Vector2(0, 1)));
  step.guess(25, 0.0).prior(25, 9.0).add<MarginalFactor>(NonlinearFactor::Keys{25}, Step().guess(25, 1.0).newValues,
                                                         std::vector<double>{2, 4}, std::size_t{0}, true);
  step.guess(26, 0.0).prior(26, 1.0, cauchy(sigma(0.5)));
  step.add<RobustFactor>(noiseModel::mEstimator::Huber::Create(3),
                         std::make_shared<PriorFactor<double>>(26, 2.0, sigma(1)));
  const ISAM2Result result = solver.update(step);

  Step edit;
  edit.remove(result.newFactorHandles[3]).remove(result.newFactorHandles[5]).prior(25, 3.0);
  edit.fixVariables = {{1, {0, 2}}};
  edit.freezeJacobians = {11};
  solver.update(edit);
  return solver;
}

/// Loaded factors then run this program's code, and round as new ones do whatever the compiler's flags.
inline CheckpointTypes typesOfThisProgram() {
  CheckpointTypes types;
  types.addGroups<double, Point2, Point3, Pose2, Pose3>();
  types.addFactor<LandmarkPositionFactor<Pose2>>().addFactor<LandmarkPositionFactor<Pose3>>();
  return types;
}

/// As another version would load it.
inline Checkpoint withoutEngineSection(const std::string& bytes, const CheckpointTypes& types = {}) {
  test::CheckpointParts parts(bytes);
  parts.engine = "another version's";
  return decodeCheckpoint(parts.joined(), types);
}

inline void expectNear(const Values& actual, const Values& expected, double tolerance) {
  ASSERT_EQ(actual.keys(), expected.keys());
  for (const auto& [key, value] : expected) EXPECT_LE(difference(value, actual.at(key)).norm(), tolerance) << key;
}

}  // namespace bonsam::scenes
