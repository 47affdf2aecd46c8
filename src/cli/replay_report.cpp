#include "src/cli/replay_report.h"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "bonsam/io/file_writer.h"

namespace bonsam::cli {
namespace {

constexpr double kMillisecondsPerSecond = 1e3;

/// By nearest rank: the least time that at least `percent` of the steps did not exceed.
double percentileMilliseconds(std::vector<StepRecord> steps, std::size_t percent) {
  if (steps.empty()) return 0;
  const auto nth = steps.begin() + static_cast<std::ptrdiff_t>((steps.size() * percent + 99) / 100 - 1);
  std::nth_element(steps.begin(), nth, steps.end(), [](const auto& a, const auto& b) { return a.seconds < b.seconds; });
  return nth->seconds * kMillisecondsPerSecond;
}

}  // namespace

void printSummary(std::ostream& out, const ReplayResult& result, Dialect dialect) {
  const std::size_t poses = result.earlierSteps + result.steps.size();
  if (result.earlierSteps > 0) out << "resumed   after step " << result.earlierSteps << '\n';
  out << "graph     " << poses << " poses, " << result.estimate.vertices.size() - poses << " landmarks, "
      << result.estimate.measurements.size() << " measurements, dialect " << dialectName(dialect)
      << std::setprecision(3) << "\ntime      " << result.seconds << " s; a step takes "
      << percentileMilliseconds(result.steps, 50) << " ms (median), " << percentileMilliseconds(result.steps, 99)
      << " ms (99th percentile), " << percentileMilliseconds(result.steps, 100) << " ms (worst)\n";
  if (const auto& convergence = result.convergence)
    out << "converge  " << (convergence->converged ? "reached" : "did NOT reach") << " the optimum in "
        << convergence->iterations << " iterations and " << convergence->seconds << " s, from chi2 "
        << std::setprecision(7) << convergence->chi2Before << '\n';
  out << "chi2      " << std::setprecision(7) << result.chi2 << '\n';
  if (result.lateMeasurements.value_or(0) > 0)
    out << "warning   " << *result.lateMeasurements
        << " edges reach back past the window and were not used; chi2 counts them too\n";
  if (result.freeDirections > 0)
    out << "warning   the measurements leave " << result.freeDirections
        << " directions undetermined; is a part of the graph disconnected?\n";
}

void printJson(std::ostream& out, const ReplayResult& result, Dialect dialect) {
  nlohmann::ordered_json json{
      {"dialect", dialectName(dialect)},
      {"steps", result.earlierSteps + result.steps.size()},
      {"variables", result.estimate.vertices.size()},
      {"factors", result.estimate.measurements.size()},
      {"seconds", result.seconds},
      {"p50_ms", percentileMilliseconds(result.steps, 50)},
      {"p99_ms", percentileMilliseconds(result.steps, 99)},
      {"max_ms", percentileMilliseconds(result.steps, 100)},
      {"chi2", result.chi2},
      {"updates", result.totals.updates},
      {"updates_with_qr", result.totals.updatesWithQR},
      {"iterations", result.totals.iterations},
      {"variables_relinearized", result.totals.variablesRelinearized},
      {"factors_linearized", result.totals.factorsLinearized},
      {"variables_reeliminated", result.totals.variablesReeliminated},
      {"free_directions", result.freeDirections},
  };
  if (result.earlierSteps > 0) {
    json["resumed_after"] = result.earlierSteps;
    json["load_seconds"] = result.loadSeconds;
  }
  if (result.lateMeasurements) json["late_measurements"] = *result.lateMeasurements;
  if (result.memoryGrowthBytes) json["memory_growth_bytes"] = *result.memoryGrowthBytes;
  if (!result.newestCovariance.empty()) json["newest_pose_covariance"] = result.newestCovariance;
  if (const auto& convergence = result.convergence) {
    json["chi2_before_converge"] = convergence->chi2Before;
    json["converge_seconds"] = convergence->seconds;
    json["converge_iterations"] = convergence->iterations;
    json["converged"] = convergence->converged;
  }
  out << json.dump(2) << '\n';
}

void writeStepTimes(const std::filesystem::path& file, const ReplayResult& result) {
  std::ostringstream table;
  table << "step,milliseconds,variables_reeliminated\n";
  std::size_t number = result.earlierSteps;
  for (const StepRecord& step : result.steps)
    table << ++number << ',' << step.seconds * kMillisecondsPerSecond << ',' << step.variablesReeliminated << '\n';
  FileWriter output(file);
  output.write(table.str());
  output.commit();
}

}  // namespace bonsam::cli
