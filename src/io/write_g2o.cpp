#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <string>

#include "bonsam/io/file_writer.h"
#include "bonsam/io/graph_file.h"
#include "src/io/information_matrix.h"
#include "src/io/record_types.h"

namespace bonsam {
namespace io {
namespace {

class G2oWriter {
 public:
  explicit G2oWriter(const std::filesystem::path& file) : file_(file), output_(file) {}

  void write(const GraphFile& graph) {
    for (const GraphFile::Vertex& vertex : graph.vertices)
      writeRecord(g2oType(Role::Vertex, vertex.kind), {vertex.id}, vertex.value, {});
    for (const auto& [kind, from, to, value, information] : graph.measurements) {
      if (information >= graph.informations.size()) fail("a measurement's index is beyond GraphFile::informations");
      GraphFile::Information matrix = graph.informations[information];
      if (kind == GraphFile::Kind::Pose3) matrix = packUpperTriangle(withRotationScaled(upperTriangle(matrix, 6), 2));
      writeRecord(g2oType(Role::Measurement, kind), {from, to}, value, matrix);
    }
    output_.commit();
  }

 private:
  static const RecordType& g2oType(Role role, GraphFile::Kind kind) {
    return *std::find_if(kRecordTypes.begin(), kRecordTypes.end(), [&](const RecordType& type) {
      return type.origin == Origin::G2o && type.role == role && type.kind == kind;
    });
  }

  void writeRecord(const RecordType& type, std::initializer_list<std::uint64_t> ids,
                   const GraphFile::Coordinates& coordinates, const GraphFile::Information& matrix) {
    line_ = type.tag;
    for (const std::uint64_t id : ids) append(id);
    for (int i = 0; i < type.coordinates; ++i) append(coordinates[i]);
    for (int i = 0; i < type.matrixEntries(); ++i) append(matrix[i]);
    line_ += '\n';
    output_.write(line_);
  }

  /// Writes the shortest text that reads back as the same number.
  template <class Number>
  void append(Number number) {
    if (!std::isfinite(number)) fail("a number is not finite after '" + line_ + "'");
    std::array<char, 32> text{' '};
    line_.append(text.data(), std::to_chars(text.data() + 1, text.data() + text.size(), number).ptr);
  }

  [[noreturn]] void fail(const std::string& cause) const { throw FileError(file_, 0, "cannot write: " + cause + "."); }

  std::filesystem::path file_;
  FileWriter output_;
  std::string line_;
};

}  // namespace
}  // namespace io

void writeG2o(const std::filesystem::path& file, const GraphFile& graph) { io::G2oWriter(file).write(graph); }

}  // namespace bonsam
