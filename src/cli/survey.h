#pragma once

#include <cmath>
#include <map>
#include <type_traits>
#include <vector>

#include "src/cli/coordinates.h"
#include "src/cli/random.h"
#include "src/cli/worlds.h"
#include "src/io/information_matrix.h"

namespace bonsam::cli {

/// A simulated robot's sensors: told the truth, they record noisy measurements of it.
template <class Pose>
class Survey {
 public:
  Survey(const WorldOptions& options, Random random) : options_(options), random_(random) {
    constexpr int kDimension = tangentDimension(kKindOf<Pose>);
    constexpr int kTranslationAxes = kDimension == 3 ? 2 : 3;
    io::SmallMatrix edge = io::SmallMatrix::Identity(kDimension, kDimension) * weight(kRotationSigma);
    edge.diagonal().head(kTranslationAxes).setConstant(weight(kTranslationSigma));
    world_.graph.informations = {io::packUpperTriangle(edge), {weight(kSightingSigma), 0, weight(kSightingSigma)}};
  }

  /// Adds the next pose, and the odometry that leads to it.
  void moveTo(const Pose& pose) {
    path_.push_back(pose);
    if (newest() > 0) deadReckoning_ = deadReckoning_ * measureEdgeFrom(newest() - 1);
    addVertex(newest(), pose, deadReckoning_);
  }

  void mayCloseLoop(std::size_t earlier) {
    if (random_.chance(options_.loopDensity)) measureEdgeFrom(earlier);
  }

  /// `name` tells landmarks apart; ids are given out in order of first sighting.
  void maySee(std::size_t name, const Point2& landmark) {
    if (!random_.chance(options_.loopDensity)) return;
    const Point2 seen = path_.back().transformTo(landmark) + noise<2>(kSightingSigma);
    const auto [id, isNew] = landmarkIds_.try_emplace(name, options_.poses + landmarkIds_.size());
    if (isNew) addVertex<Point2>(id->second, landmark, deadReckoning_.transformFrom(seen));
    addMeasurement(newest(), id->second, seen, kSightingInformation);
  }

  World finish() && { return std::move(world_); }

 private:
  static constexpr double kTranslationSigma = 0.02;
  static constexpr double kRotationSigma = 0.01;
  static constexpr double kSightingSigma = 0.1;
  static constexpr std::size_t kEdgeInformation = 0;
  static constexpr std::size_t kSightingInformation = 1;

  [[nodiscard]] std::size_t newest() const { return path_.size() - 1; }
  [[nodiscard]] double weight(double sigma) const { return 1 / (sigma * options_.noise) / (sigma * options_.noise); }

  template <int Size>
  Eigen::Matrix<double, Size, 1> noise(double sigma) {
    Eigen::Matrix<double, Size, 1> sample;
    for (int axis = 0; axis < Size; ++axis) sample[axis] = sigma * options_.noise * random_.normal();
    return sample;
  }

  Pose poseError() {
    if constexpr (std::is_same_v<Pose, Pose2>) {
      const Point2 shift = noise<2>(kTranslationSigma);
      return Pose2(shift.x(), shift.y(), noise<1>(kRotationSigma)[0]);
    } else {
      Eigen::Matrix<double, 6, 1> twist;
      twist.head<3>() = noise<3>(kRotationSigma);
      twist.tail<3>() = noise<3>(kTranslationSigma);
      return Pose3::Expmap(twist);
    }
  }

  Pose measureEdgeFrom(std::size_t earlier) {
    Pose measured = path_[earlier].inverse() * path_.back() * poseError().inverse();
    addMeasurement(earlier, newest(), measured, kEdgeInformation);
    return measured;
  }

  /// Rounding keeps the file short, and hides the last bits, in which maths libraries differ.
  static GraphFile::Coordinates rounded(GraphFile::Coordinates coordinates, double partsPerUnit) {
    for (double& value : coordinates) value = std::round(value * partsPerUnit) / partsPerUnit + 0.0;  // Never -0.
    return coordinates;
  }

  template <class T>
  void addVertex(std::uint64_t id, const T& truth, const T& guess) {
    world_.truth.vertices.push_back({kKindOf<T>, id, rounded(toCoordinates(truth), 1e8)});
    world_.graph.vertices.push_back({kKindOf<T>, id, rounded(toCoordinates(guess), 1e4)});
  }

  template <class T>
  void addMeasurement(std::uint64_t from, std::uint64_t to, const T& value, std::size_t information) {
    world_.graph.measurements.push_back({kKindOf<T>, from, to, rounded(toCoordinates(value), 1e7), information});
  }

  WorldOptions options_;
  Random random_;
  std::vector<Pose> path_;
  Pose deadReckoning_;
  std::map<std::size_t, std::uint64_t> landmarkIds_;
  World world_;
};

}  // namespace bonsam::cli
