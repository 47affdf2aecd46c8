#pragma once

#include <type_traits>

#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"
#include "bonsam/io/graph_file.h"

// Conversions between the geometry types and a graph file's coordinates.
namespace bonsam::cli {

template <class T>
inline constexpr GraphFile::Kind kKindOf = std::is_same_v<T, Pose2>   ? GraphFile::Kind::Pose2
                                           : std::is_same_v<T, Pose3> ? GraphFile::Kind::Pose3
                                                                      : GraphFile::Kind::Point2;

template <class T>
T fromCoordinates(const GraphFile::Coordinates& c) {
  if constexpr (std::is_same_v<T, Pose2>)
    return Pose2(c[0], c[1], c[2]);
  else if constexpr (std::is_same_v<T, Pose3>)
    return Pose3(Rot3::Quaternion(c[6], c[3], c[4], c[5]), Point3(c[0], c[1], c[2]));
  else
    return Point2(c[0], c[1]);
}

inline GraphFile::Coordinates toCoordinates(const Point2& point) { return {point.x(), point.y()}; }
inline GraphFile::Coordinates toCoordinates(const Pose2& pose) { return {pose.x(), pose.y(), pose.theta()}; }
inline GraphFile::Coordinates toCoordinates(const Pose3& pose) {
  const auto q = pose.rotation().toQuaternion();
  return {pose.x(), pose.y(), pose.z(), q.x(), q.y(), q.z(), q.w()};
}

}  // namespace bonsam::cli
