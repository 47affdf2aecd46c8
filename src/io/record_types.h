#pragma once

#include <array>
#include <string_view>

#include "bonsam/io/graph_file.h"

namespace bonsam::io {

/// A vertex is `id coordinates`; a measurement is `from to coordinates matrix`.
enum class Role { Vertex, Measurement };

/// Where a tag comes from, which decides what a dialect makes of its matrix and what it says about the dialect.
enum class Origin {
  G2o,
  Toro,  ///< iSAM and GTSAM took these tags over, with other meanings.
  Isam,  ///< GTSAM took these over, with covariances.
};

struct RecordType {
  std::string_view tag;
  Role role;
  GraphFile::Kind kind;
  Origin origin;
  int coordinates;  ///< A Pose3 has 7 with a quaternion, and 6 with roll, pitch and yaw.

  [[nodiscard]] constexpr int ids() const { return role == Role::Vertex ? 1 : 2; }
  [[nodiscard]] constexpr int matrixEntries() const {
    return role == Role::Vertex ? 0 : tangentDimension(kind) * (tangentDimension(kind) + 1) / 2;
  }
};

/// Every record that can be read. The writer uses the rows that come from g2o.
inline constexpr std::array kRecordTypes{
    RecordType{"EDGE_SE2", Role::Measurement, GraphFile::Kind::Pose2, Origin::G2o, 3},
    RecordType{"EDGE_SE3:QUAT", Role::Measurement, GraphFile::Kind::Pose3, Origin::G2o, 7},
    RecordType{"EDGE_SE2_XY", Role::Measurement, GraphFile::Kind::Point2, Origin::G2o, 2},
    RecordType{"VERTEX_SE2", Role::Vertex, GraphFile::Kind::Pose2, Origin::G2o, 3},
    RecordType{"VERTEX_SE3:QUAT", Role::Vertex, GraphFile::Kind::Pose3, Origin::G2o, 7},
    RecordType{"VERTEX_XY", Role::Vertex, GraphFile::Kind::Point2, Origin::G2o, 2},
    RecordType{"EDGE2", Role::Measurement, GraphFile::Kind::Pose2, Origin::Toro, 3},
    RecordType{"EDGE", Role::Measurement, GraphFile::Kind::Pose2, Origin::Toro, 3},
    RecordType{"EDGE3", Role::Measurement, GraphFile::Kind::Pose3, Origin::Toro, 6},
    RecordType{"VERTEX2", Role::Vertex, GraphFile::Kind::Pose2, Origin::Toro, 3},
    RecordType{"VERTEX", Role::Vertex, GraphFile::Kind::Pose2, Origin::Toro, 3},
    RecordType{"VERTEX3", Role::Vertex, GraphFile::Kind::Pose3, Origin::Toro, 6},
    RecordType{"ODOMETRY", Role::Measurement, GraphFile::Kind::Pose2, Origin::Isam, 3},
    RecordType{"LANDMARK", Role::Measurement, GraphFile::Kind::Point2, Origin::Isam, 2},
};

}  // namespace bonsam::io
