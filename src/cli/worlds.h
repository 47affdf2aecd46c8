#pragma once

#include <cstddef>
#include <cstdint>

#include "bonsam/io/graph_file.h"

namespace bonsam::cli {

enum class Layout {
  Manhattan,  ///< A random walk along a street grid, with a loop closure wherever it has been before.
  Sphere,     ///< A spiral over a sphere, each pose linked to its neighbour on the turn before.
  Landmarks,  ///< The walk of Manhattan, with sightings of one landmark a block in place of loop closures.
  Chain,      ///< The walk with no bounds, and odometry alone.
};

struct WorldOptions {
  static constexpr std::size_t kMostPoses = 100'000'000;
  static constexpr double kLeastNoise = 1e-3;
  static constexpr double kMostNoise = 100;

  Layout layout = Layout::Manhattan;
  std::size_t poses = 3500;
  std::uint64_t seed = 0;
  double noise = 1;        ///< Multiplies every standard deviation.
  double loopDensity = 1;  ///< The chance that a possible loop closure or sighting is measured.
};

struct World {
  GraphFile graph;  ///< Its vertices come from odometry and first sightings; its matrices state the true noise.
  GraphFile truth;  ///< Vertices only. Pose 0 is at the origin, and the landmarks' ids follow the poses'.
};

/// The result does not depend on the standard library. The true path depends on the layout, poses and seed alone.
World simulateWorld(const WorldOptions& options);

}  // namespace bonsam::cli
