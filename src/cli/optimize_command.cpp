#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "src/cli/arguments.h"
#include "src/cli/commands.h"
#include "src/cli/optimize.h"

namespace bonsam::cli {
namespace {

po::options_description describeOptimize() {
  po::options_description options(
      "Usage: bonsam optimize FILE [OPTION...]\n"
      "Solves a whole graph file at once. It needs no vertices.\n\nOptions",
      kHelpWidth);
  // clang-format off
  options.add_options()
      ("dialect", takes("NAME"), "what the file's matrices mean: g2o, gtsam, isam or toro (default: what the file shows)")
      ("objective", takes("NAME"), "chi2 (default), or chordal: the objective of SE-Sync")
      ("start", takes("NAME"), "relaxation (default), or vertices: those of the file")
      ("method", takes("NAME"), "gauss-newton (default), levenberg-marquardt or dogleg")
      ("max-iterations", takes("N"), "stop after N iterations (default: 500)")
      ("tolerance", takes("T"), "stop once an iteration gains at most this share of the error (default: 1e-7)")
      ("ordering", takes("NAME"), "automatic (default), minimum-degree or nested-dissection")
      ("threads", takes("N"), "use at most N threads (default, or 0: all)")
      ("output", takes("FILE"), "write the estimate and the measurements as g2o")
      ("json", "print one JSON object in place of the summary");
  // clang-format on
  return options;
}

OptimizeOptions optimizeOptions(const Arguments& arguments) {
  OptimizeOptions options;
  options.objective =
      arguments.choice<Objective>("objective", {{"chi2", Objective::Chi2}, {"chordal", Objective::Chordal}})
          .value_or(options.objective);
  options.start = arguments.choice<Start>("start", {{"relaxation", Start::Relaxation}, {"vertices", Start::Vertices}})
                      .value_or(options.start);
  options.method = arguments
                       .choice<Method>("method", {{"gauss-newton", Method::GaussNewton},
                                                  {"levenberg-marquardt", Method::LevenbergMarquardt},
                                                  {"dogleg", Method::Dogleg}})
                       .value_or(options.method);
  NonlinearOptimizerParams& solver = options.solver;
  solver.orderingType = arguments
                            .choice<OrderingType>("ordering", {{"automatic", OrderingType::Automatic},
                                                               {"minimum-degree", OrderingType::MinimumDegree},
                                                               {"nested-dissection", OrderingType::NestedDissection}})
                            .value_or(solver.orderingType);
  solver.maxIterations = static_cast<int>(arguments.whole("max-iterations", 0).value_or(500));
  solver.relativeErrorTol = arguments.number("tolerance", 0, 1).value_or(1e-7);
  solver.absoluteErrorTol = 1e-12;  // Only for graphs that fit exactly: a file's sigmas may be far too large.
  solver.threads = static_cast<int>(arguments.whole("threads", 0).value_or(0));
  return options;
}

void printOptimizeSummary(const OptimizeResult& result, Dialect dialect) {
  std::cout << "graph     " << result.estimate.vertices.size() << " variables, " << result.estimate.measurements.size()
            << " measurements, dialect " << dialectName(dialect) << std::setprecision(3) << "\ntime      "
            << result.seconds << " s: " << result.initializationSeconds << " s to initialize, " << result.setupSeconds
            << " s to set up, then " << result.summary.iterations.size() << " iterations\nchi2      "
            << std::setprecision(7) << result.chi2 << '\n';
  if (result.chordalCost) std::cout << "chordal   " << *result.chordalCost << '\n';
  std::cout << result.summary.message << '\n';
}

void printOptimizeJson(const OptimizeResult& result, Dialect dialect) {
  const OptimizationSummary& summary = result.summary;
  std::size_t freeDirections = 0;
  for (const UndeterminedGroup& group : summary.undetermined) freeDirections += group.freeDirections;
  std::vector<double> milliseconds;
  for (const IterationSummary& iteration : summary.iterations) milliseconds.push_back(1e3 * iteration.seconds);
  nlohmann::ordered_json json{
      {"dialect", dialectName(dialect)},
      {"variables", result.estimate.vertices.size()},
      {"factors", result.estimate.measurements.size()},
      {"iterations", summary.iterations.size()},
      {"seconds", result.seconds},
      {"chi2", result.chi2},
      {"converged", summary.converged()},
      {"message", summary.message},
      {"free_directions", freeDirections},
      {"initialization_seconds", result.initializationSeconds},
      {"setup_seconds", result.setupSeconds},
      {"iteration_ms", milliseconds},
  };
  if (result.chordalCost) json["chordal_cost"] = *result.chordalCost;
  std::cout << json.dump(2) << '\n';
}

}  // namespace

void optimizeCommand(const std::vector<std::string>& words) {
  po::options_description description = describeOptimize();
  const Arguments arguments(words, description);
  if (arguments.has("help")) {
    std::cout << description;
    return;
  }
  const OptimizeOptions options = optimizeOptions(arguments);
  const GraphFile graph = readGraph(arguments.file(), dialectOption(arguments));
  const OptimizeResult result = optimizeGraph(graph, options);

  if (const auto file = arguments.text("output")) writeG2o(*file, result.estimate);
  (arguments.has("json") ? printOptimizeJson : printOptimizeSummary)(result, graph.dialect);
}

}  // namespace bonsam::cli
