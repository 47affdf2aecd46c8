#pragma once

#include <vector>

#include "bonsam/nonlinear/batch_optimizer.h"
#include "tests/nonlinear/scenes.h"

// Whole graphs, for the batch optimizers.
namespace bonsam::scenes {

inline Step merged(const std::vector<Step>& steps) {
  Step all;
  for (const Step& step : steps) {
    all.newFactors.add(step.newFactors);
    all.newValues.insert(step.newValues);
  }
  return all;
}

/// Tolerances close to rounding.
template <class Params = NonlinearOptimizerParams>
Params thorough() {
  Params params;
  params.relativeErrorTol = 1e-12;
  params.absoluteErrorTol = 1e-16;
  return params;
}

/// The largest entry of the steps between two estimates of the same variables.
inline double largestDifference(const Values& a, const Values& b) {
  EXPECT_EQ(a.keys(), b.keys());
  double largest = 0;
  for (const auto& [key, value] : a) {
    const Vector step = difference(value, b.at(key));
    EXPECT_TRUE(step.allFinite()) << formatKey(key);
    largest = std::max(largest, step.cwiseAbs().maxCoeff());
  }
  return largest;
}

}  // namespace bonsam::scenes
