#include "src/cli/worlds.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "src/cli/survey.h"

namespace bonsam::cli {
namespace {

constexpr int kBlockLength = 4;

/// Steps of one metre along the streets of a square town, turning at random at the crossings.
class StreetWalk {
 public:
  /// The town reaches `radius` metres from the origin, a multiple of the block's length.
  StreetWalk(int radius, Random random) : radius_(radius), random_(random) {}

  void step() {
    x_ += kSteps[heading_].first;
    y_ += kSteps[heading_].second;
    if (x_ % kBlockLength != 0 || y_ % kBlockLength != 0) return;
    const int arrival = heading_;
    do {
      const int quarterTurns = random_.chance(0.5) ? 0 : random_.chance(0.5) ? 1 : 3;
      heading_ = (arrival + quarterTurns) % 4;
    } while (std::abs(x_ + kSteps[heading_].first) > radius_ || std::abs(y_ + kSteps[heading_].second) > radius_);
  }

  [[nodiscard]] std::pair<int, int> place() const { return {x_, y_}; }
  [[nodiscard]] Pose2 pose() const { return Pose2(x_, y_, heading_ * M_PI / 2); }

 private:
  static constexpr std::array<std::pair<int, int>, 4> kSteps{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};

  int radius_;
  Random random_;
  int x_ = 0;
  int y_ = 0;
  int heading_ = 0;
};

/// Grows with the walk, so that a place is visited about as often in a world of any size.
int townRadius(std::size_t poses) {
  return kBlockLength * static_cast<int>(std::ceil(std::sqrt(static_cast<double>(poses)) / (1.5 * kBlockLength)));
}

/// Calls `observe(survey, walk, id)` at each pose.
template <class Observe>
World walkThroughTown(const WorldOptions& options, Random& random, int radius, Observe observe) {
  StreetWalk walk(radius, random.fork());
  Survey<Pose2> survey(options, random.fork());
  for (std::size_t id = 0; id < options.poses; ++id, walk.step()) {
    survey.moveTo(walk.pose());
    observe(survey, walk, id);
  }
  return std::move(survey).finish();
}

World chainWorld(const WorldOptions& options, Random random) {
  return walkThroughTown(options, random, std::numeric_limits<int>::max(), [](auto&... /*unused*/) {});
}

World manhattanWorld(const WorldOptions& options, Random random) {
  std::map<std::pair<int, int>, std::size_t> latestVisits;
  const auto closeLoop = [&](Survey<Pose2>& survey, const StreetWalk& walk, std::size_t id) {
    const auto [visit, isFirst] = latestVisits.try_emplace(walk.place(), id);
    if (!isFirst) survey.mayCloseLoop(std::exchange(visit->second, id));
  };
  return walkThroughTown(options, random, townRadius(options.poses), closeLoop);
}

World landmarkWorld(const WorldOptions& options, Random random) {
  constexpr double kSensorRange = 3.5;
  const int radius = townRadius(options.poses);
  const int blocksAcross = 2 * radius / kBlockLength;
  std::vector<Point2> landmarks;
  for (int block = 0; block < blocksAcross * blocksAcross; ++block) {
    const auto insideBlock = [&](int index) { return index * kBlockLength - radius + 1 + 2 * random.uniform(); };
    const double x = insideBlock(block % blocksAcross);
    landmarks.emplace_back(x, insideBlock(block / blocksAcross));
  }

  const auto lookAround = [&](Survey<Pose2>& survey, const StreetWalk& walk, std::size_t /*id*/) {
    const auto [x, y] = walk.place();
    const int column = (x + radius) / kBlockLength;
    const int row = (y + radius) / kBlockLength;
    for (int r = std::max(row - 1, 0); r <= std::min(row + 1, blocksAcross - 1); ++r) {
      for (int c = std::max(column - 1, 0); c <= std::min(column + 1, blocksAcross - 1); ++c) {
        const std::size_t block = r * blocksAcross + c;
        if ((landmarks[block] - Point2(x, y)).norm() < kSensorRange) survey.maySee(block, landmarks[block]);
      }
    }
  };
  return walkThroughTown(options, random, radius, lookAround);
}

World sphereWorld(const WorldOptions& options, Random random) {
  const auto poses = static_cast<double>(options.poses);
  const double posesPerTurn = std::max(3.0, std::ceil(std::sqrt(poses)));
  const double radius = posesPerTurn / (2 * M_PI);  // A step on the equator is one metre long.
  const auto sphereFromRobot = [&](std::size_t id) {
    const double longitude = 2 * M_PI * static_cast<double>(id) / posesPerTurn;
    const double latitude = M_PI * ((static_cast<double>(id) + 0.5) / poses - 0.5);
    const Pose3 turn(Rot3::Rz(longitude) * Rot3::Rx(-latitude), Point3::Zero());
    return turn * Pose3(Rot3(), Point3(0, -radius, 0));
  };

  const Pose3 worldFromSphere = sphereFromRobot(0).inverse();
  const auto turn = static_cast<std::size_t>(posesPerTurn);
  Survey<Pose3> survey(options, random.fork());
  for (std::size_t id = 0; id < options.poses; ++id) {
    survey.moveTo(worldFromSphere * sphereFromRobot(id));
    if (id >= turn) survey.mayCloseLoop(id - turn);
  }
  return std::move(survey).finish();
}

}  // namespace

World simulateWorld(const WorldOptions& options) {
  const Random random(options.seed);
  switch (options.layout) {
    case Layout::Sphere:
      return sphereWorld(options, random);
    case Layout::Landmarks:
      return landmarkWorld(options, random);
    case Layout::Chain:
      return chainWorld(options, random);
    case Layout::Manhattan:
      break;
  }
  return manhattanWorld(options, random);
}

}  // namespace bonsam::cli
