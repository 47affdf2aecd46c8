#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bonsam/core/key.h"
#include "bonsam/io/graph_file.h"

namespace bonsam::cli {

/// The order in which a robot would have met a file's variables and measurements: one step for each pose, by
/// ascending id. It does not depend on the order of the file's lines.
struct ReplayPlan {
  struct Event {
    std::size_t measurement;  ///< An index into GraphFile::measurements.
    Key from;
    Key to;
    bool firstSighting;  ///< Of a landmark.
  };

  struct Step {
    Key pose;  ///< A pose's key is its id.
    /// The step's events run from the end of the step before up to here.
    std::size_t endOfEvents;
    /// The event that links the pose to the latest earlier one, if any does.
    std::optional<std::size_t> link;
    std::optional<std::size_t> vertex;  ///< An index into GraphFile::vertices.
    bool closesLoop;                    ///< It has an edge to another pose than the one before.
  };

  struct Landmark {
    std::uint64_t id;
    Key key;  ///< A Symbol with the letter l, and never a pose's key.
  };

  bool spatial = false;
  std::vector<Step> steps;
  std::vector<Event> events;
  std::vector<Landmark> landmarks;  ///< Those that the steps see, in order of first sighting.
};

/// Plans the first `mostSteps` steps.
ReplayPlan planReplay(const GraphFile& graph, std::size_t mostSteps);

}  // namespace bonsam::cli
