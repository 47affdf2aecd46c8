#pragma once

#include <optional>
#include <vector>

#include "bonsam/factors/nonlinear_factor_graph.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"

namespace bonsam::nonlinear {

/// The factors of a graph that measure whole poses and points of one space, with one weight for rotation and one for
/// translation. Variables are nodes, numbered in the order of their keys.
template <class Pose>
struct PoseGraph {
  static constexpr int kWorld = -1;

  struct Node {
    Key key;
    bool isPoint;
  };
  /// The node `to` as seen from the pose `from`; of a point, only the translation counts.
  struct Edge {
    int from;  ///< `kWorld` for a prior.
    int to;
    Pose measured;
    /// Inverse standard deviations, averaged over the axes; positive and finite.
    double rotationWeight;
    double translationWeight;
  };

  /// @throws NotFiniteError, WrongTypeError, DuplicateKeyError
  explicit PoseGraph(const NonlinearFactorGraph& graph);

  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

extern template struct PoseGraph<Pose2>;
extern template struct PoseGraph<Pose3>;

}  // namespace bonsam::nonlinear
