#pragma once

#include <vector>

#include "bonsam/factors/values.h"
#include "src/cli/coordinates.h"
#include "src/cli/replay_plan.h"

namespace bonsam::cli {

/// The plan's variables at `estimate` under the input's ids, and its measurements in the input's order.
template <class Pose>
GraphFile estimatedGraph(const GraphFile& input, const ReplayPlan& plan, const Values& estimate) {
  GraphFile graph;
  for (const ReplayPlan::Step& step : plan.steps)
    graph.vertices.push_back({kKindOf<Pose>, step.pose, toCoordinates(estimate.at<Pose>(step.pose))});
  for (const auto& [id, key] : plan.landmarks)
    graph.vertices.push_back({GraphFile::Kind::Point2, id, toCoordinates(estimate.at<Point2>(key))});

  std::vector<bool> isPlanned(input.measurements.size());
  for (const ReplayPlan::Event& event : plan.events) isPlanned[event.measurement] = true;
  for (std::size_t index = 0; index < isPlanned.size(); ++index)
    if (isPlanned[index]) graph.measurements.push_back(input.measurements[index]);
  graph.informations = input.informations;
  return graph;
}

}  // namespace bonsam::cli
