#include "src/cli/replay_plan.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

namespace bonsam::cli {
namespace {

bool isSighting(const GraphFile::Measurement& m) { return m.kind == GraphFile::Kind::Point2; }
std::uint64_t latestPose(const GraphFile::Measurement& m) { return isSighting(m) ? m.from : std::max(m.from, m.to); }
std::uint64_t otherEnd(const GraphFile::Measurement& m) { return isSighting(m) ? m.to : std::min(m.from, m.to); }

std::vector<Key> ascendingPoses(const GraphFile& graph) {
  std::vector<Key> poses;
  for (const GraphFile::Vertex& vertex : graph.vertices)
    if (vertex.kind != GraphFile::Kind::Point2) poses.push_back(vertex.id);
  for (const GraphFile::Measurement& measurement : graph.measurements) {
    poses.push_back(measurement.from);
    if (!isSighting(measurement)) poses.push_back(measurement.to);
  }
  std::sort(poses.begin(), poses.end());
  poses.erase(std::unique(poses.begin(), poses.end()), poses.end());
  return poses;
}

std::vector<std::size_t> measurementsInTimeOrder(const GraphFile& graph) {
  const auto rank = [&](std::size_t index) {
    const GraphFile::Measurement& m = graph.measurements[index];
    return std::make_tuple(latestPose(m), isSighting(m), otherEnd(m), m.from, std::cref(m.value),
                           std::cref(graph.informations[m.information]));
  };
  std::vector<std::size_t> order(graph.measurements.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return rank(a) < rank(b); });
  return order;
}

/// Gives each landmark the key l<id>, or the next free one: a file's poses may have any 64-bit ids.
class LandmarkKeys {
 public:
  explicit LandmarkKeys(const std::vector<Key>& poses) : poses_(poses) {}

  /// The key, and whether it is new.
  std::pair<Key, bool> find(std::uint64_t id) {
    const auto [entry, isNew] = keys_.try_emplace(id, (Key{'l'} << kSymbolIndexBits) + id);
    Key& key = entry->second;
    if (isNew)
      while (std::binary_search(poses_.begin(), poses_.end(), key) || !taken_.insert(key).second) ++key;
    return {key, isNew};
  }

 private:
  const std::vector<Key>& poses_;
  std::unordered_map<std::uint64_t, Key> keys_;
  std::unordered_set<Key> taken_;
};

void noteVertices(const GraphFile& graph, std::vector<ReplayPlan::Step>& steps) {
  for (std::size_t index = 0; index < graph.vertices.size(); ++index) {
    const GraphFile::Vertex& vertex = graph.vertices[index];
    if (vertex.kind == GraphFile::Kind::Point2) continue;
    const auto isEarlier = [&](const ReplayPlan::Step& step) { return step.pose < vertex.id; };
    const auto step = std::partition_point(steps.begin(), steps.end(), isEarlier);
    if (step != steps.end()) step->vertex = index;
  }
}

}  // namespace

ReplayPlan planReplay(const GraphFile& graph, std::size_t mostSteps) {
  const std::vector<Key> poses = ascendingPoses(graph);
  const std::vector<std::size_t> order = measurementsInTimeOrder(graph);
  LandmarkKeys landmarkKeys(poses);

  ReplayPlan plan;
  const auto isSpatial = [](const auto& record) { return record.kind == GraphFile::Kind::Pose3; };
  plan.spatial = std::any_of(graph.measurements.begin(), graph.measurements.end(), isSpatial) ||
                 std::any_of(graph.vertices.begin(), graph.vertices.end(), isSpatial);

  auto next = order.begin();
  for (std::size_t index = 0; index < std::min(mostSteps, poses.size()); ++index) {
    ReplayPlan::Step step{poses[index], 0, std::nullopt, std::nullopt, false};
    for (; next != order.end() && latestPose(graph.measurements[*next]) == step.pose; ++next) {
      const GraphFile::Measurement& measurement = graph.measurements[*next];
      ReplayPlan::Event event{*next, measurement.from, measurement.to, false};
      if (isSighting(measurement)) {
        std::tie(event.to, event.firstSighting) = landmarkKeys.find(measurement.to);
        if (event.firstSighting) plan.landmarks.push_back({measurement.to, event.to});
      } else {
        step.link = plan.events.size();  // The edges come by ascending other end.
        step.closesLoop |= otherEnd(measurement) != poses[index - 1];
      }
      plan.events.push_back(event);
    }
    step.endOfEvents = plan.events.size();
    plan.steps.push_back(step);
  }
  noteVertices(graph, plan.steps);
  return plan;
}

}  // namespace bonsam::cli
