#include <cmath>

#include "tests/src/file_fixture.h"

namespace bonsam::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using ReadGraph = FileFixture;

TEST_F(ReadGraph, KeepsTheFilesOrderAndDirections) {
  const GraphFile graph = parse(
      "EDGE_SE2 18446744073709551615 7 1 2 0.5 10 1 2 20 3 30\n"
      "VERTEX_XY 7 4 5\n"
      "VERTEX_SE2 7 1 2 3\n"
      "EDGE_SE2_XY 7 7 3 4 5 1 6\n");
  using Kind = GraphFile::Kind;
  expectSameGraph(graph, {Dialect::G2o,
                          {{Kind::Point2, 7, {4, 5}}, {Kind::Pose2, 7, {1, 2, 3}}},
                          {{Kind::Pose2, UINT64_MAX, 7, {1, 2, 0.5}, 0}, {Kind::Point2, 7, 7, {3, 4}, 1}},
                          {{10, 1, 2, 20, 3, 30}, {5, 1, 6}}});
}

TEST_F(ReadGraph, GivesTheCleanResultForAnySpelling) {
  const GraphFile clean = parse("VERTEX_SE2 0 0 0 0\nEDGE_SE2 0 1 1 0.5 0 1000 0 0 1000 0 1000\n");
  for (const char* text : {
           "VERTEX_SE2 0 0 0 0\r\nEDGE_SE2 0 1 1 0.5 0 1000 0 0 1000 0 1000\r\n",
           "VERTEX_SE2 0 0 0 0\rEDGE_SE2 0 1 1 0.5 0 1000 0 0 1000 0 1000\r",
           "\xEF\xBB\xBFVERTEX_SE2\t0\t0 0 0\n  EDGE_SE2  0 1 1 0.5 0 1000 0 0 1000 0 1000 \t",
           "#a map\n\nVERTEX_SE2 0 0 0 0 # the start\n \n#EDGE_SE2 0\nEDGE_SE2 0 1 1 0.5 0 1000 0 0 1000 0 1000\n\n",
           "VERTEX_SE2 0 -0 0. 0.0\nVERTEX_SE2 0 0 0 0\nEDGE_SE2 0 01 +1 .5 0e0 1e+003 0 0 1E3 0 1000.000\n",
       }) {
    SCOPED_TRACE(text);
    expectSameGraph(parse(text), clean);
  }
}

TEST_F(ReadGraph, NamesTheLineAndCauseOfAFault) {
  for (const auto& [line, cause] : std::initializer_list<std::pair<std::string, std::string>>{
           {"EDGE_SE4 0 1", "unknown record 'EDGE_SE4'"},
           {"\x1b[2J 0 1", "unknown record '?[2J'"},
           {"EDGE_SE2 0 1 1 0 0 1 0 0 1 0", "cut off"},
           {"EDGE_SE2 0 1 1 0 0", "cut off"},
           {"EDGE_SE2 0 1 1 0 0 1 0 0 0 1 0 0 0 1", "too many numbers"},
           {"EDGE_SE2 0 1 nan 0 0 1 0 0 1 0 1", "'nan' is not a finite number"},
           {"EDGE_SE2 0 1 1 0 0 inf 0 0 1 0 1", "'inf' is not a finite number"},
           {"EDGE_SE2 0 1 1e999 0 0 1 0 0 1 0 1", "'1e999' is not a finite number"},
           {"EDGE_SE2 0 1 1m 0 0 1 0 0 1 0 1", "'1m' is not a finite number"},
           {"EDGE_SE2 0 1 +-1 0 0 1 0 0 1 0 1", "'+-1' is not a finite number"},
           {"EDGE_SE2 0 1 1,5 0 0 1 0 0 1 0 1", "decimal point"},
           {"EDGE_SE2 -1 1 1 0 0 1 0 0 1 0 1", "'-1' is not an id"},
           {"EDGE_SE2 0 1.5 1 0 0 1 0 0 1 0 1", "'1.5' is not an id"},
           {"VERTEX_XY 18446744073709551616 0 0", "is not an id"},
           {"EDGE_SE2 4 4 1 0 0 1 0 0 1 0 1", "joins pose 4 to itself"},
           {"EDGE_SE2 0 1 1 0 0 1 2 0 1 0 1", "indefinite"},
           {"EDGE_SE2 0 1 1 0 0 1e9 0 0 1e9 0 -1e-9", "indefinite"},
           {"EDGE_SE2 0 1 1 0 0 1 0 1 1 0 0", "indefinite"},
           {"VERTEX_SE2 0 1 0 0", "another value"},
           {"VERTEX_SE3:QUAT 1 0 0 0 0 0 0 1", "planar and spatial"},
       }) {
    EXPECT_THAT(refusal("VERTEX_SE2 0 0 0 0\r\n\r\n" + line + "\r\nVERTEX_SE2 9 0 0 0"),
                AllOf(HasSubstr(path("graph").string() + ":3: "), HasSubstr(cause)));
  }
  EXPECT_THAT(refusal("VERTEX_SE3:QUAT 1 0 0 0 0 0 0 0"), HasSubstr(":1: the quaternion is no rotation"));
  EXPECT_THAT(refusal("# nothing\n"), HasSubstr("no vertex and no measurement"));
}

TEST_F(ReadGraph, NamesAFileThatCannotBeRead) {
  for (const std::filesystem::path& file : {path("missing"), folder()}) {
    EXPECT_THAT([&] { (void)readGraph(file); },
                testing::ThrowsMessage<FileError>(HasSubstr(file.string() + ": cannot read")));
  }
}

TEST_F(ReadGraph, AcceptsSingularMatricesAndSubnormalNumbers) {
  const GraphFile graph = parse("EDGE_SE2 0 1 6.4e-323 0 0 1 0 0 1 0 0\nEDGE_SE2 1 2 1 0 0 0.09 0.21 0 0.49 0 1\n");
  EXPECT_EQ(graph.measurements[0].value[0], 6.4e-323);
  EXPECT_EQ(graph.informations.size(), 2);
}

TEST_F(ReadGraph, SharesAMatrixAlongARunOfOneKind) {
  const GraphFile graph = parse(
      "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\nEDGE_SE2_XY 1 0 1 1 4 0 4\n"
      "EDGE_SE2 1 2 1 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 1 0 0 1 0 0 1 0 2\n");
  EXPECT_EQ(graph.measurements[2].information, graph.measurements[0].information);
  EXPECT_EQ(graph.informations.size(), 3);
}

TEST_F(ReadGraph, TurnsRotationsIntoUnitQuaternions) {
  // A quarter turn of roll and then one of yaw take x to y, y to z and z to x: a third of a turn about (1, 1, 1).
  const GraphFile graph = parse(
      "VERTEX3 0 1 2 3 1.5707963267948966 0 1.5707963267948966\n"
      "VERTEX_SE3:QUAT 1 1 2 3 0.499999 0.499999 0.499999 0.499999\n");
  const GraphFile::Coordinates expected{1, 2, 3, 0.5, 0.5, 0.5, 0.5};
  for (const GraphFile::Vertex& vertex : graph.vertices)
    EXPECT_THAT(vertex.value, testing::Pointwise(testing::DoubleNear(1e-15), expected));
}

}  // namespace
}  // namespace bonsam::test
