#pragma once

#include <optional>

#include "bonsam/io/graph_file.h"
#include "bonsam/nonlinear/batch_params.h"

namespace bonsam::cli {

enum class Method { GaussNewton, LevenbergMarquardt, Dogleg };
enum class Objective { Chi2, Chordal };
enum class Start { Relaxation, Vertices };

struct OptimizeOptions {
  NonlinearOptimizerParams solver;
  Method method = Method::GaussNewton;
  Objective objective = Objective::Chi2;
  Start start = Start::Relaxation;
};

struct OptimizeResult {
  OptimizationSummary summary;
  double initializationSeconds = 0;
  double setupSeconds = 0;  ///< The optimizer's constructor.
  double seconds = 0;       ///< Those two, the iterations, and reading the estimate.

  GraphFile estimate;
  double chi2 = 0;  ///< Of the measurements at `estimate`, whatever the objective; the anchor does not count.
  std::optional<double> chordalCost;
};

/// Solves a whole graph, as docs/command-line.md describes.
/// @throws InvalidArgumentError if the graph has no pose, and whatever the optimizer throws.
OptimizeResult optimizeGraph(const GraphFile& graph, const OptimizeOptions& options);

}  // namespace bonsam::cli
