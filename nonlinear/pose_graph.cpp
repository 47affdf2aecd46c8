#include "nonlinear/pose_graph.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <typeinfo>

#include "bonsam/core/errors.h"
#include "bonsam/factors/bearing_range_factor.h"
#include "bonsam/factors/between_factor.h"
#include "bonsam/factors/chordal_between_factor.h"
#include "bonsam/factors/landmark_position_factor.h"
#include "bonsam/factors/prior_factor.h"

namespace bonsam::nonlinear {
namespace {

/// Turns factors into edges whose ends are yet to be numbered.
template <class Pose>
class EdgeReader {
  using Point = typename Pose::Translation;
  static constexpr int kSpace = kDimensionOf<Point>;
  static constexpr int kAngles = kDimensionOf<Pose> - kSpace;

 public:
  using Edge = typename PoseGraph<Pose>::Edge;

  std::optional<Edge> read(const NonlinearFactor& factor) {
    if (factor.keys().empty() || !isSameType(factor.argumentType(0), variableType<Pose>())) return std::nullopt;
    if (const auto* between = dynamic_cast<const BetweenFactor<Pose>*>(&factor)) {
      return poseEdge(between->measured(), *between);
    }
    if (const auto* chordal = dynamic_cast<const ChordalBetweenFactor<Pose>*>(&factor)) {
      return poseEdge(chordal->measured(), *chordal);
    }
    if (const auto* prior = dynamic_cast<const PriorFactor<Pose>*>(&factor)) return poseEdge(prior->prior(), *prior);
    if (const auto* sighting = dynamic_cast<const LandmarkPositionFactor<Pose>*>(&factor)) {
      return pointEdge(sighting->measured(), variancesOf(*sighting).mean());
    }
    if (const auto* sighting = dynamic_cast<const BearingRangeFactor<Pose, Point>*>(&factor)) {
      const Vector& variances = variancesOf(*sighting);
      const double range = sighting->range();
      const double across = range * range * variances.head(kSpace - 1).sum();
      return pointEdge(range * directionOf(sighting->bearing()), (across + variances[kSpace - 1]) / kSpace);
    }
    return std::nullopt;
  }

 private:
  static Point2 directionOf(const Rot2& bearing) { return bearing.unit(); }
  static Point3 directionOf(const Unit3& bearing) { return bearing.point3(); }

  static Edge pointEdge(const Point& point, double variance) {
    return {0, 0, Pose(typename Pose::Rotation(), point), 0, 1 / std::sqrt(variance)};
  }

  Edge poseEdge(const Pose& measured, const NoiseModelFactor& factor) {
    const Vector& variances = variancesOf(factor);
    const double rotation = variances.segment(kSpace == 2 ? kSpace : 0, kAngles).mean();
    const double translation = variances.segment(kSpace == 2 ? 0 : kAngles, kSpace).mean();
    return {0, 0, measured, 1 / std::sqrt(rotation), 1 / std::sqrt(translation)};
  }

  const Vector& variancesOf(const NoiseModelFactor& factor) {
    if (factor.noiseModel().get() != lastModel_) variances_ = factor.noiseModel()->sigmas().cwiseAbs2();
    lastModel_ = factor.noiseModel().get();
    return variances_;
  }

  const noiseModel::Base* lastModel_ = nullptr;
  Vector variances_;
};

/// Exact measurements become a little heavier than the heaviest others, and unmeasured ones lighter than the lightest.
template <class Edge>
void makeOrdinary(std::vector<Edge>& edges, double Edge::*weight) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const Edge& edge : edges) {
    if (!std::isnormal(edge.*weight)) continue;
    least = std::min(least, edge.*weight);
    most = std::max(most, edge.*weight);
  }
  if (most == 0) least = most = 1;
  constexpr double kMargin = 100;
  for (Edge& edge : edges) {
    if (!std::isnormal(edge.*weight)) edge.*weight = std::isinf(edge.*weight) ? most * kMargin : least / kMargin;
  }
}

}  // namespace

template <class Pose>
PoseGraph<Pose>::PoseGraph(const NonlinearFactorGraph& graph) {
  struct End {
    Node node;
    std::size_t edge;
    bool isFrom;
  };
  std::vector<End> ends;
  EdgeReader<Pose> reader;
  for (std::size_t position = 0; position < graph.size(); ++position) {
    const NonlinearFactor* factor = graph[position].get();
    const std::optional<Edge> edge = factor != nullptr ? reader.read(*factor) : std::nullopt;
    if (!edge) continue;
    const auto about = [&] {
      return "initializePoses: factor " + std::to_string(position) + ", " + factor->describe();
    };
    if (!edge->measured.isFinite()) throw NotFiniteError(about() + ", has a measurement that is not finite.");
    const bool isPrior = factor->size() == 1;
    if (!isPrior && factor->front() == factor->back()) {
      throw DuplicateKeyError(factor->front(), about() + ", lists one key twice. A factor's keys must differ.");
    }
    const bool seesPoint = !isPrior && !isSameType(factor->argumentType(1), variableType<Pose>());
    if (!isPrior) ends.push_back({{factor->front(), false}, edges.size(), true});
    ends.push_back({{factor->back(), seesPoint}, edges.size(), false});
    edges.push_back(*edge);
    edges.back().from = kWorld;
  }
  makeOrdinary(edges, &Edge::rotationWeight);
  makeOrdinary(edges, &Edge::translationWeight);

  std::sort(ends.begin(), ends.end(), [](const End& a, const End& b) { return a.node.key < b.node.key; });
  for (const auto& [node, edge, isFrom] : ends) {
    if (nodes.empty() || nodes.back().key != node.key) nodes.push_back(node);
    if (nodes.back().isPoint != node.isPoint) {
      throw WrongTypeError(node.key, "initializePoses: the factors use " + formatKey(node.key) +
                                         " both as a pose and as a point. Give each variable a key of its own.");
    }
    (isFrom ? edges[edge].from : edges[edge].to) = static_cast<int>(nodes.size()) - 1;
  }
}

template struct PoseGraph<Pose2>;
template struct PoseGraph<Pose3>;

}  // namespace bonsam::nonlinear
