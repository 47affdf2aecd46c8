#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>

#include "bonsam/io/graph_file.h"
#include "src/io/dialect.h"
#include "src/io/record_scanner.h"
#include "src/io/record_types.h"

namespace bonsam {
namespace io {
namespace {

class GraphReader {
 public:
  explicit GraphReader(const std::filesystem::path& file) : file_(file), record_(file) {}

  GraphFile read(std::optional<Dialect> dialect) && {
    while (record_.next()) {
      const RecordType& type = recordType();
      checkFieldCount(type);
      checkSameSpace(type);
      if (type.role == Role::Vertex)
        readVertex(type);
      else
        readMeasurement(type);
    }
    if (graph_.vertices.empty() && graph_.measurements.empty())
      throw FileError(file_, 0, "the file has no vertex and no measurement.");

    graph_.dialect = dialect ? *dialect : inferDialect(file_, matrices_, !graph_.vertices.empty());
    graph_.informations.reserve(matrices_.size());
    for (const WrittenMatrix& matrix : matrices_)
      graph_.informations.push_back(informationOf(file_, matrix, graph_.dialect));
    return std::move(graph_);
  }

 private:
  [[nodiscard]] const RecordType& recordType() const {
    for (const RecordType& type : kRecordTypes)
      if (type.tag == record_.fields()[0]) return type;
    std::string known;
    for (const RecordType& type : kRecordTypes) known.append(known.empty() ? "" : ", ").append(type.tag);
    record_.fail("unknown record " + record_.quoted(0) + ". Remove the line or start it with #. A graph file is " +
                 "ASCII or UTF-8 text with blanks between its fields, and the records " + known + ".");
  }

  void checkFieldCount(const RecordType& type) const {
    const std::size_t found = record_.fields().size() - 1;
    const std::size_t needed = type.ids() + type.coordinates + type.matrixEntries();
    if (found == needed) return;
    std::string layout = (type.ids() == 1 ? "an id, " : "2 ids, ") + std::to_string(type.coordinates) + " coordinates";
    if (type.role == Role::Measurement)
      layout += ", the " + std::to_string(type.matrixEntries()) + " entries of a matrix's upper triangle";
    record_.fail(std::string(found < needed ? "the line is cut off: " : "too many numbers: ") + std::string(type.tag) +
                 " takes " + std::to_string(needed) + " (" + layout + "), and this one has " + std::to_string(found) +
                 ".");
  }

  void checkSameSpace(const RecordType& type) {
    const bool spatial = type.kind == GraphFile::Kind::Pose3;
    if (spatial_.value_or(spatial) != spatial)
      record_.fail("planar and spatial records are mixed. Put them in separate files.");
    spatial_ = spatial;
  }

  void readVertex(const RecordType& type) {
    const GraphFile::Vertex vertex{type.kind, record_.id(1), coordinates(type)};
    const auto [earlier, isNew] = vertexIndices_[type.kind].try_emplace(vertex.id, graph_.vertices.size());
    if (isNew)
      graph_.vertices.push_back(vertex);
    else if (graph_.vertices[earlier->second].value != vertex.value)
      record_.fail("vertex " + std::to_string(vertex.id) + " was given another value earlier. Remove one of the two.");
  }

  void readMeasurement(const RecordType& type) {
    const GraphFile::Measurement measurement{type.kind, record_.id(1), record_.id(2), coordinates(type), matrix(type)};
    if (type.kind != GraphFile::Kind::Point2 && measurement.from == measurement.to)
      record_.fail("the edge joins pose " + std::to_string(measurement.to) + " to itself. Correct or remove it.");
    graph_.measurements.push_back(measurement);
  }

  [[nodiscard]] GraphFile::Coordinates coordinates(const RecordType& type) const {
    GraphFile::Coordinates value{};
    for (int i = 0; i < type.coordinates; ++i) value[i] = record_.finiteNumber(1 + type.ids() + i);
    if (type.kind != GraphFile::Kind::Pose3) return value;

    Eigen::Map<Eigen::Quaterniond> rotation(&value[3]);
    if (type.coordinates == 6) {
      rotation = Eigen::AngleAxisd(value[5], Eigen::Vector3d::UnitZ()) *
                 Eigen::AngleAxisd(value[4], Eigen::Vector3d::UnitY()) *
                 Eigen::AngleAxisd(value[3], Eigen::Vector3d::UnitX());
    }
    // A quaternion that is as good as unit keeps its bits, so that reading and writing can alternate without drift.
    constexpr double kRoundingError = 1e-15;
    const double length = rotation.norm();
    if (!std::isnormal(length)) record_.fail("the quaternion is no rotation. Write qx qy qz qw, of length 1.");
    if (std::abs(length - 1) > kRoundingError) rotation.coeffs() /= length;
    return value;
  }

  /// The index of the record's matrix, which it shares with the last record of its type if that had the same.
  std::size_t matrix(const RecordType& type) {
    WrittenMatrix written{&type, {}, record_.line()};
    const int firstField = 1 + type.ids() + type.coordinates;
    for (int i = 0; i < type.matrixEntries(); ++i) written.entries[i] = record_.finiteNumber(firstField + i);
    const auto [latest, isFirst] = latestMatrices_.try_emplace(&type);
    if (isFirst || matrices_[latest->second].entries != written.entries) {
      latest->second = matrices_.size();
      matrices_.push_back(written);
    }
    return latest->second;
  }

  std::filesystem::path file_;
  RecordScanner record_;
  GraphFile graph_;
  std::vector<WrittenMatrix> matrices_;
  std::map<const RecordType*, std::size_t> latestMatrices_;
  std::map<GraphFile::Kind, std::unordered_map<std::uint64_t, std::size_t>> vertexIndices_;
  std::optional<bool> spatial_;
};

}  // namespace
}  // namespace io

GraphFile readGraph(const std::filesystem::path& file, std::optional<Dialect> dialect) {
  return io::GraphReader(file).read(dialect);
}

}  // namespace bonsam
