// Bonsam's side of compare_marginals.py: times the marginal covariances of a solved g2o file, once, from its factors
// and values. Usage: bonsam_marginals FILE all|each

#include "bonsam/nonlinear/marginals.h"

#include <chrono>
#include <iostream>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "bonsam/factors/prior_factor.h"
#include "src/cli/measurement_factors.h"

namespace bonsam::cli {
namespace {

template <class Pose>
nlohmann::json timeMarginals(const GraphFile& file, const ReplayPlan& plan, bool allAtOnce) {
  std::map<std::uint64_t, Key> landmarkKeys;
  for (const auto& [id, key] : plan.landmarks) landmarkKeys[id] = key;
  Values values;
  for (const GraphFile::Vertex& vertex : file.vertices) {
    if (vertex.kind == GraphFile::Kind::Point2) {
      values.insert(landmarkKeys.at(vertex.id), fromCoordinates<Point2>(vertex.value));
    } else {
      values.insert(vertex.id, fromCoordinates<Pose>(vertex.value));
    }
  }
  NonlinearFactorGraph graph;
  const Key first = plan.steps.front().pose;
  graph.emplace_shared<PriorFactor<Pose>>(first, values.at<Pose>(first),
                                          noiseModel::Isotropic::Sigma(kDimensionOf<Pose>, 1e-3));
  const MeasurementFactors<Pose> measurements(file, plan);
  for (std::size_t event = 0; event < plan.events.size(); ++event) measurements.addFactor(event, graph);
  const KeyVector keys = values.keys();

  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  const Marginals marginals(graph, values);
  const auto factorized = Clock::now();
  MarginalCovariances all;
  std::vector<Matrix> each;
  if (allAtOnce) {
    all = marginals.allMarginalCovariances();
  } else {
    for (const Key key : keys) each.push_back(marginals.marginalCovariance(key));
  }
  const auto end = Clock::now();

  std::vector<double> entries;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const Matrix covariance = allAtOnce ? all.at(keys[i]) : each[i];
    entries.insert(entries.end(), covariance.data(), covariance.data() + covariance.size());
  }
  return {{"seconds", std::chrono::duration<double>(end - start).count()},
          {"factorization_seconds", std::chrono::duration<double>(factorized - start).count()},
          {"pose_covariances", entries}};
}

}  // namespace
}  // namespace bonsam::cli

int main(int count, char** words) {
  using namespace bonsam;
  if (count != 3) {
    std::cerr << "Usage: bonsam_marginals FILE all|each\n";
    return 2;
  }
  const GraphFile file = readGraph(words[1], Dialect::G2o);
  const cli::ReplayPlan plan = cli::planReplay(file, std::numeric_limits<std::size_t>::max());
  const auto time = plan.spatial ? cli::timeMarginals<Pose3> : cli::timeMarginals<Pose2>;
  std::cout << time(file, plan, std::string(words[2]) == "all") << '\n';
}
