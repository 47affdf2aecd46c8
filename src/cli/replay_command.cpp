#include <iostream>

#include "src/cli/arguments.h"
#include "src/cli/commands.h"
#include "src/cli/progress_bar.h"
#include "src/cli/replay.h"
#include "src/cli/replay_checkpoint.h"
#include "src/cli/replay_report.h"

namespace bonsam::cli {
namespace {

po::options_description describeReplay() {
  po::options_description options(
      "Usage: bonsam replay FILE [OPTION...]\n"
      "Solves a graph file one pose at a time. The solver's defaults need no tuning.\n\nOptions",
      kHelpWidth);
  // clang-format off
  options.add_options()
      ("dialect", takes("NAME"), "what the file's matrices mean: g2o, gtsam, isam or toro (default: what the file shows)")
      ("steps", takes("N"), "stop after the Nth pose")
      ("lag", takes("N"), "keep the latest N poses and the landmarks that they see; marginalize the rest")
      ("converge", "iterate to the optimum after the last step")
      ("pattern", takes("NAME"), "plain (default), or frontend: each step also makes empty updates, and reads the whole "
                                 "estimate and the new pose's covariance")
      ("weak-anchor", "hold the first pose by LIO-SAM's weak prior")
      ("relinearize-threshold", takes("T"), "relinearize a variable once its step reaches T (GTSAM: 0.1)")
      ("relinearize-skip", takes("N"), "consider relinearizing at every Nth update (GTSAM: 10)")
      ("relinearize-budget", takes("N"), "relinearize at most N variables in one update")
      ("wildfire", takes("W"), "stop back-substituting at changes below W (GTSAM: 0.001)")
      ("qr", "always factorize by QR")
      ("threads", takes("N"), "use at most N threads (default, or 0: all)")
      ("save", takes("FILE"), "write a checkpoint at the end")
      ("resume", takes("FILE"), "go on from a checkpoint of the same graph, with the options that it was saved with")
      ("output", takes("FILE"), "write the estimate and the measurements as g2o")
      ("covariances", takes("FILE"), "write each variable's marginal covariance")
      ("step-times", takes("FILE"), "write each step's time and work as CSV")
      ("json", "print one JSON object in place of the summary");
  // clang-format on
  return options;
}

ISAM2Params solverParams(const Arguments& arguments, ISAM2Params params) {
  if (const auto threshold = arguments.number("relinearize-threshold", 0)) params.relinearizeThreshold = *threshold;
  if (const auto skip = arguments.whole("relinearize-skip", 1)) params.relinearizeSkip = static_cast<int>(*skip);
  if (const auto budget = arguments.whole("relinearize-budget", 1)) params.relinearizeBudget = *budget;
  if (const auto wildfire = arguments.number("wildfire", 0)) params.wildfireThreshold = *wildfire;
  if (const auto threads = arguments.whole("threads", 0)) params.threads = static_cast<int>(*threads);
  if (arguments.has("qr")) params.factorization = Factorization::QR;
  return params;
}

/// `options`, with those that were given laid over them.
ReplayOptions replayOptions(const Arguments& arguments, ReplayOptions options = {}) {
  options.solver = solverParams(arguments, options.solver);
  options.pattern = arguments.choice<Pattern>("pattern", {{"plain", Pattern::Plain}, {"frontend", Pattern::Frontend}})
                        .value_or(options.pattern);
  options.steps = arguments.whole("steps", 1, std::numeric_limits<std::uint64_t>::max()).value_or(options.steps);
  if (const auto lag = arguments.whole("lag", 1)) options.lag = *lag;
  options.weakAnchor |= arguments.has("weak-anchor");
  options.converge = arguments.has("converge");
  options.covariancesFile = arguments.text("covariances");
  return options;
}

/// A new solver, or the one to resume, whose options then fill in those that were left out.
ReplayState startingState(const Arguments& arguments, const GraphFile& graph, ReplayOptions& options) {
  const std::optional<std::string> file = arguments.text("resume");
  if (!file) return ReplayState::start(options);
  SavedReplay saved = loadReplay(*file, graph, options.solver.threads);
  options = replayOptions(arguments, saved.options);
  requireSameCourse(saved, options);
  if (!saved.isBitIdentical) {
    std::cerr << "bonsam: note: " << *file << " is from another build or processor, so the last digits may differ.\n";
  }
  return std::move(saved.state);
}

ReplayResult replayWithProgress(const GraphFile& graph, const ReplayOptions& options, ReplayState& state) {
  ProgressBar bar;
  return replayGraph(graph, options, state, [&](std::size_t done, std::size_t total) { bar.show(done, total); });
}

}  // namespace

void replayCommand(const std::vector<std::string>& words) {
  po::options_description description = describeReplay();
  const Arguments arguments(words, description);
  if (arguments.has("help")) {
    std::cout << description;
    return;
  }
  ReplayOptions options = replayOptions(arguments);
  const GraphFile graph = readGraph(arguments.file(), dialectOption(arguments));
  ReplayState state = startingState(arguments, graph, options);
  const ReplayResult result = replayWithProgress(graph, options, state);

  if (const auto file = arguments.text("save")) saveReplay(*file, state, options, graph);
  if (const auto file = arguments.text("output")) writeG2o(*file, result.estimate);
  if (const auto file = arguments.text("step-times")) writeStepTimes(*file, result);
  (arguments.has("json") ? printJson : printSummary)(std::cout, result, graph.dialect);
}

}  // namespace bonsam::cli
