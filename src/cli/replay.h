#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bonsam/io/graph_file.h"
#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"
#include "bonsam/nonlinear/isam2.h"

namespace bonsam {
class CheckpointTypes;
}

namespace bonsam::cli {

enum class Pattern {
  Plain,     ///< One update, then the new pose's estimate.
  Frontend,  ///< Also empty updates, the whole estimate and the new pose's marginal covariance.
};

struct ReplayOptions {
  ISAM2Params solver;
  Pattern pattern = Pattern::Plain;
  std::size_t steps = std::numeric_limits<std::size_t>::max();
  std::optional<std::size_t> lag;  ///< How many poses the window holds; unset, nothing departs.
  bool weakAnchor = false;
  bool converge = false;
  std::optional<std::string> covariancesFile;
};

/// The last estimates of the variables that have left a window.
struct Departed {
  std::vector<GraphFile::Coordinates> poses;  ///< By step.
  std::map<Key, GraphFile::Coordinates> landmarks;
};

/// A solver, and how many of a graph's steps it has been fed.
struct ReplayState {
  static ReplayState start(const ReplayOptions& options);
  [[nodiscard]] const ISAM2& isam() const;

  std::variant<ISAM2, IncrementalFixedLagSmoother> solver;  ///< The smoother, exactly if there is a lag.
  std::size_t steps = 0;
  Departed departed = {};
  double loadSeconds = 0;  ///< If it comes from a checkpoint.
};

struct StepRecord {
  double seconds = 0;
  std::size_t variablesReeliminated = 0;
};

/// Sums over the results of the timed updates.
struct UpdateTotals {
  std::size_t updates = 0;
  std::size_t updatesWithQR = 0;
  std::size_t iterations = 0;
  std::size_t variablesRelinearized = 0;
  std::size_t factorsLinearized = 0;
  std::size_t variablesReeliminated = 0;
};

struct Convergence {
  double chi2Before = 0;
  double seconds = 0;
  int iterations = 0;
  bool converged = false;
};

struct ReplayResult {
  std::size_t earlierSteps = 0;  ///< That the solver had been fed before.
  double loadSeconds = 0;
  std::vector<StepRecord> steps;
  double seconds = 0;  ///< The steps, and one read of the whole estimate after them.
  UpdateTotals totals;
  std::optional<std::size_t> memoryGrowthBytes;
  std::size_t freeDirections = 0;                     ///< That the measurements leave undetermined at the end.
  std::vector<std::vector<double>> newestCovariance;  ///< By rows; under Pattern::Frontend only.
  std::optional<Convergence> convergence;
  std::optional<std::size_t> lateMeasurements;  ///< With a lag: the edges whose earlier pose had departed.

  GraphFile estimate;  ///< The estimated vertices, and the replayed measurements in the input's order.
  double chi2 = 0;     ///< Of the measurements at `estimate`; the anchor does not count.
};

/// Told of each finished step, outside its time.
using ProgressCallback = std::function<void(std::size_t done, std::size_t total)>;

/// Feeds a graph to ISAM2 as a robot would have lived it, by the protocol in docs/command-line.md.
/// It goes on from `state`, which it leaves at the end.
/// @throws InvalidArgumentError if the graph has no pose or `state` is past the last step; whatever the solver throws.
ReplayResult replayGraph(const GraphFile& graph, const ReplayOptions& options, ReplayState& state,
                         const ProgressCallback& onProgress);

/// The types that a replay uses, in this program's own code, so that loaded factors round as new ones do.
CheckpointTypes replayTypes();

}  // namespace bonsam::cli
