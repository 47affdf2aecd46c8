#pragma once

#include <utility>
#include <vector>

#include "nonlinear/batch_method.h"

namespace bonsam::nonlinear {

class LevenbergMarquardt : public BatchMethod {
 public:
  LevenbergMarquardt(const NonlinearFactorGraph& graph, const Values& initial, const LevenbergMarquardtParams& params);

  [[nodiscard]] double lambda() const { return lambda_; }

 private:
  /// Variables that stand still for their unanchored components, each with its free axes.
  using Held = std::vector<std::pair<VariableId, std::vector<int>>>;

  Step step() override;
  bool review(Diagnosis& diagnosis) override;

  Held holdUnanchored();
  void findScales();
  /// Sets the steps to the damped problem's solution, and returns the damping's share of its error.
  double solveDamped();

  LevenbergMarquardtParams params_;
  double lambda_;
  Held held_;
  std::vector<std::size_t> offsets_;      // By VariableId, of its first scalar.
  std::vector<double> scales_, weights_;  // For each scalar.
};

}  // namespace bonsam::nonlinear
