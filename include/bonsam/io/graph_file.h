#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bonsam/core/errors.h"
#include "bonsam/core/export.h"

namespace bonsam {

/// A file that cannot be read or written, or whose contents are wrong. `what()` is "file:line: cause".
class BONSAM_EXPORT FileError : public Error {
 public:
  FileError(const std::filesystem::path& file, std::size_t line, const std::string& cause)
      : Error(file.string() + (line > 0 ? ":" + std::to_string(line) : "") + ": " + cause), file_(file), line_(line) {}

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Counted from 1; 0 where no one line is at fault.
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  std::filesystem::path file_;
  std::size_t line_;
};

/// A record's tag fixes its fields; the dialect fixes what its matrix means. See docs/file-formats.md.
enum class Dialect { G2o, Gtsam, Isam, Toro };

/// "g2o", "gtsam", "isam" or "toro".
[[nodiscard]] BONSAM_EXPORT std::string_view dialectName(Dialect dialect);
[[nodiscard]] BONSAM_EXPORT std::optional<Dialect> dialectNamed(std::string_view name);

/// The vertices and measurements of a file, in the file's order and free of its dialect. Units are metres and radians.
/// Poses and points have separate series of ids, so pose 1 and point 1 may both exist.
struct GraphFile {
  enum class Kind {
    Pose2,   ///< x, y, theta
    Pose3,   ///< x, y, z, then a unit quaternion qx, qy, qz, qw
    Point2,  ///< x, y
  };

  /// The coordinates that a Kind lists, then zeros.
  using Coordinates = std::array<double, 7>;

  /// The upper triangle of an information matrix, row by row, then zeros: 6 numbers for Pose2, 21 for Pose3 and 3 for
  /// Point2. Translation comes before rotation, and rotation is in full angles.
  using Information = std::array<double, 21>;

  /// A guess of a variable's value, in the world frame. A variable need not have one.
  struct Vertex {
    Kind kind;
    std::uint64_t id;
    Coordinates value;
  };

  /// The pose or point `to` as seen from the pose `from`.
  struct Measurement {
    Kind kind;  ///< Of `to`.
    std::uint64_t from;
    std::uint64_t to;
    Coordinates value;
    std::size_t information;  ///< An index into `informations`.
  };

  Dialect dialect = Dialect::G2o;  ///< In which the file was read.
  std::vector<Vertex> vertices;
  std::vector<Measurement> measurements;
  /// Positive semidefinite. A run of measurements of one kind with the same matrix shares one entry.
  std::vector<Information> informations;
};

/// The size of the information matrix of a measurement of this kind.
[[nodiscard]] constexpr int tangentDimension(GraphFile::Kind kind) {
  switch (kind) {
    case GraphFile::Kind::Pose2:
      return 3;
    case GraphFile::Kind::Pose3:
      return 6;
    case GraphFile::Kind::Point2:
      return 2;
  }
  return 0;
}

/// Reads a planar or a spatial graph. Without a dialect, g2o's tags mean what they do in g2o, and for the older tags
/// the file's own evidence decides. Nothing is skipped or repaired, and the locale plays no part.
/// @throws FileError if the file is unreadable or has no record, a line is wrong, or the dialect stays in doubt.
[[nodiscard]] BONSAM_EXPORT GraphFile readGraph(const std::filesystem::path& file,
                                                std::optional<Dialect> dialect = std::nullopt);

/// Writes the vertices and then the measurements in g2o's dialect; `readGraph` gets back the same numbers, bit for bit.
/// @throws FileError if the write fails. A file that was there before is then left whole.
BONSAM_EXPORT void writeG2o(const std::filesystem::path& file, const GraphFile& graph);

}  // namespace bonsam
