#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "bonsam/core/errors.h"
#include "bonsam/core/symbol.h"
#include "bonsam/factors.h"
#include "bonsam/nonlinear/isam2.h"

// Small graphs with known answers, and ways to compare solvers.
namespace bonsam::scenes {

using symbol_shorthand::L;
using symbol_shorthand::X;

inline SharedNoiseModel sigma(double value, int dim = 1) { return noiseModel::Isotropic::Sigma(dim, value); }

/// The arguments of one update, built in a chain of calls.
struct Step : ISAM2Edit {
  template <class T>
  Step& guess(Key key, const T& value) {
    newValues.insert(key, value);
    return *this;
  }
  template <class Factor, class... Arguments>
  Step& add(const Arguments&... arguments) {
    newFactors.emplace_shared<Factor>(arguments...);
    return *this;
  }
  template <class T>
  Step& prior(Key key, const T& value, const SharedNoiseModel& noise = sigma(1)) {
    return add<PriorFactor<T>>(key, value, noise);
  }
  template <class T>
  Step& between(Key from, Key to, const T& motion, const SharedNoiseModel& noise = sigma(1)) {
    return add<BetweenFactor<T>>(from, to, motion, noise);
  }
  Step& remove(FactorHandle handle) {
    removeFactors.push_back(handle);
    return *this;
  }
  ISAM2Result into(ISAM2& isam) const { return isam.update(*this); }
};

/// Scalars x0 to x3, with a prior of 0 on x0 and steps of 1: estimates 0, 1, 2, 3, and variances 1, 2, 3, 4.
inline ISAM2 chain(const ISAM2Params& params = {}) {
  ISAM2 isam(params);
  Step().guess(X(0), 0.5).prior(X(0), 0.0).into(isam);
  for (int i = 1; i <= 3; ++i) Step().guess(X(i), 1.25 * i).between(X(i - 1), X(i), 1.0).into(isam);
  return isam;
}

/// Turns the chain into a loop: estimates 0, 1.1, 2.2, 3.3, variances 1, 1.75, 2, 1.75, and error 0.02.
inline FactorHandle closeLoop(ISAM2& isam) { return Step().between(X(0), X(3), 3.4).into(isam).newFactorHandles[0]; }

template <class Solver>
void expectScalar(const Solver& solver, Key key, double estimate, double variance) {
  EXPECT_NEAR(solver.template calculateEstimate<double>(key), estimate, 1e-9) << formatKey(key);
  EXPECT_NEAR(solver.marginalCovariance(key)(0, 0), variance, 1e-9) << formatKey(key);
}

inline void expectScalars(const ISAM2& isam, const std::vector<double>& estimates,
                          const std::vector<double>& variances) {
  for (std::size_t i = 0; i < estimates.size(); ++i) expectScalar(isam, X(i), estimates[i], variances[i]);
}
inline void expectChain(const ISAM2& isam) { expectScalars(isam, {0, 1, 2, 3}, {1, 2, 3, 4}); }
inline void expectLoop(const ISAM2& isam) { expectScalars(isam, {0, 1.1, 2.2, 3.3}, {1, 1.75, 2, 1.75}); }

/// Matches a callable that throws `Exception` with all of `words` in its message.
template <class Exception, class... Words>
auto refusesWith(const Words&... words) {
  return testing::ThrowsMessage<Exception>(testing::AllOf(testing::HasSubstr(""), testing::HasSubstr(words)...));
}

inline ISAM2Params withThresholds(double threshold, int skip, double wildfire) {
  ISAM2Params params;
  params.relinearizeThreshold = threshold;
  params.relinearizeSkip = skip;
  params.wildfireThreshold = wildfire;
  return params;
}

/// The step from `origin` to `other`.
inline Vector difference(const Value& origin, const Value& other) {
  Vector delta(origin.type().dimension(origin.payload()));
  origin.type().localCoordinates(origin.payload(), other.payload(), delta.data());
  return delta;
}

/// The bytes of all that a caller can read, for comparing states bit for bit. Values must be free of pointers.
inline std::string fingerprint(const ISAM2& isam) {
  std::string bytes;
  const auto append = [&](const void* data, std::size_t size) { bytes.append(static_cast<const char*>(data), size); };
  for (const Values& values : {isam.calculateEstimate(), isam.getLinearizationPoint()}) {
    for (const auto& [key, value] : values) {
      append(&key, sizeof(key));
      append(value.payload(), value.type().size);
    }
  }
  for (const Key key : isam.calculateEstimate().keys()) {
    const Matrix covariance = isam.marginalCovariance(key);
    append(covariance.data(), sizeof(double) * covariance.size());
  }
  return bytes + std::to_string(isam.factorCount());
}

/// A robot that wanders over a small area, closes loops where it has been, and sees landmarks.
template <class Pose>
std::vector<Step> wander(unsigned seed, int poses, double noise = 0.02, double unit = 1, double sigmaScale = 1) {
  using Point = std::decay_t<decltype(Pose().translation())>;
  constexpr int kDim = traits<Pose>::dimension;
  constexpr int kSpace = Point::RowsAtCompileTime;
  using Tangent = Eigen::Matrix<double, kDim, 1>;
  using Position = Eigen::Matrix<double, kSpace, 1>;
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Tangent units = Tangent::Ones();
  units.template segment<kSpace>(kDim == 3 ? 0 : 3).setConstant(unit);
  const auto draw = [&](double size) {
    return Tangent(Tangent::NullaryExpr([&] { return size * normal(random); }).cwiseProduct(units));
  };
  const auto drawPosition = [&](double size) {
    return Position(Position::NullaryExpr([&] { return size * unit * normal(random); }));
  };
  const SharedNoiseModel poseNoise = noiseModel::Diagonal::Sigmas(noise * sigmaScale * units);
  const SharedNoiseModel pointNoise = sigma(noise * sigmaScale * unit, kSpace);

  std::vector<Step> steps(poses);
  std::vector<Pose> truth{Pose()};
  std::vector<Position> landmarks;
  Pose guess;
  steps[0].guess(X(0), guess).prior(X(0), guess, poseNoise);
  for (int i = 1; i < poses; ++i) {
    truth.push_back(truth.back().retract(draw(0.5)));
    const auto measure = [&](int from) { return truth[from].between(truth[i]).retract(draw(noise)); };
    const Pose odometry = measure(i - 1);
    guess = guess * odometry;
    steps[i].guess(X(i), guess).between(X(i - 1), X(i), odometry, poseNoise);
    if (i > 3 && random() % 3 == 0) {
      const int earlier = i - 2 - static_cast<int>(random() % std::min(i - 1, 40));
      steps[i].between(X(earlier), X(i), measure(earlier), poseNoise);
    }
    if (random() % 4 != 0) continue;
    const bool isNew = landmarks.empty() || random() % 2 == 0;
    if (isNew) landmarks.push_back(truth[i].transformFrom(drawPosition(2)));
    const std::size_t seen = landmarks.size() - 1 - (isNew ? 0 : random() % std::min<std::size_t>(landmarks.size(), 5));
    const Position sighting = truth[i].transformTo(landmarks[seen]) + drawPosition(noise);
    if (isNew) steps[i].guess(L(seen), Position(guess.transformFrom(sighting)));
    steps[i].template add<LandmarkPositionFactor<Pose>>(X(i), L(seen), sighting, pointNoise);
  }
  return steps;
}

}  // namespace bonsam::scenes
