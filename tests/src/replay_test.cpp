#include <algorithm>
#include <cmath>
#include <random>

#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

using testing::HasSubstr;

class ReplayCommand : public ProgramFixture {
 protected:
  /// Four unit edges share a misclosure of 0.4 equally: each is 0.1 off.
  void saveLoop() const {
    save("loop",
         "EDGE_SE2 0 3 3.4 0 0 1 0 0 1 0 1\nEDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n"
         "EDGE_SE2 2 1 -1 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 1 0 0 1 0 0 1 0 1\n");
  }

  void expectVertex(std::size_t index, std::uint64_t id, const GraphFile::Coordinates& value) const {
    const GraphFile::Vertex vertex = readGraph(path("estimate")).vertices.at(index);
    EXPECT_EQ(vertex.id, id);
    EXPECT_THAT(vertex.value, testing::Pointwise(testing::DoubleNear(1e-6), value)) << "vertex " << id;
  }
};

TEST_F(ReplayCommand, WritesCovariances) {
  save("graph", "EDGE_SE2 0 1 1 0 0 4 0 0 4 0 4\nEDGE_SE2_XY 0 1 0 0 2 0 8\nEDGE_SE2 5 6 1 0 0 1 0 0 1 0 1\n");
  succeed("replay graph --covariances covariances");
  EXPECT_THAT(load("covariances"),
              testing::MatchesRegex("POSE2 0( [^ ]+){6}\nPOSE2 1 0.25000[^\n]*\nPOSE2 5( inf){6}\nPOSE2 6( inf){6}\n"
                                    "POINT2 1 0.50000[0-9]* [^ ]+ 0.12500[0-9]*\n"));
}

TEST_F(ReplayCommand, SolvesALoopWithAKnownAnswer) {
  saveLoop();
  const nlohmann::json report = replay("loop --converge --output estimate --step-times times");
  EXPECT_NEAR(report.at("chi2"), 0.04, 1e-9);
  EXPECT_EQ(report.at("steps"), 4);
  EXPECT_EQ(report.at("variables"), 4);
  EXPECT_EQ(report.at("factors"), 4);
  EXPECT_LE(report.at("p50_ms"), report.at("p99_ms"));
  EXPECT_EQ(report.at("p99_ms"), report.at("max_ms"));
  expectVertex(3, 3, {3.3, 0, 0});
  EXPECT_EQ(readGraph(path("estimate")).measurements.at(2).from, 2);
  EXPECT_THAT(load("times"), testing::MatchesRegex("step,[a-z_,]+\n([1-4],[^,]+,[0-9]+\n){4}"));
  EXPECT_THAT(run("replay loop").out, HasSubstr("dialect g2o"));
}

TEST_F(ReplayCommand, SeesNoMeasurementAheadOfItsStep) {
  saveLoop();
  const nlohmann::json report = replay("loop --steps 3 --output estimate");
  EXPECT_EQ(report.at("factors"), 2);
  EXPECT_NEAR(report.at("chi2"), 0, 1e-18);
  expectVertex(2, 2, {2, 0, 0});
}

TEST_F(ReplayCommand, GuessesFromTheEstimateAndNotFromTheVertices) {
  // With relinearization off, an exact answer needs exact guesses, through a reversed edge and past pose 20.
  save("graph",
       "VERTEX_SE2 10 5 0 0\nVERTEX_SE2 20 9 9 3\nVERTEX_XY 10 -9 -9\n"
       "EDGE_SE2 20 10 0 1 -1.5707963267948966 1 0 0 1 0 1\nEDGE_SE2 10 30 0 2 -2 1 0 0 1 0 1\n"
       "EDGE_SE2_XY 20 10 3 0 1 0 1\n");
  EXPECT_NEAR(figure("chi2", "graph --relinearize-threshold 1e9 --output estimate"), 0, 1e-18);
  expectVertex(0, 10, {5, 0, 0});
  expectVertex(1, 20, {6, 0, M_PI / 2});
  expectVertex(2, 30, {5, 2, -2});
  expectVertex(3, 10, {6, 3});
}

TEST_F(ReplayCommand, WeighsTranslationAndRotationAsTheFileSays) {
  // Two edges disagree by 0.2 m along z and by 0.2 rad about it: each takes half, at weights 3 and 400 / 4.
  const std::string matrix = " 1 0 0 0 0 0 1 0 0 0 0 3 0 0 0 1 0 0 1 0 400\n";
  save("graph", "EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 1" + matrix +
                    "EDGE_SE3:QUAT 0 1 0 0 0.2 0 0 0.09983341664682815 0.9950041652780258" + matrix);
  EXPECT_NEAR(figure("chi2", "graph --converge"), 2 * 0.01 * (3 + 100), 1e-6);
  EXPECT_NEAR(figure("chi2", "graph --converge --dialect gtsam"), 2 * 0.01 * (3 + 400), 1e-6);
}

TEST_F(ReplayCommand, IgnoresTheOrderOfLinesAndTheChoiceOfIds) {
  succeed("generate clean --world landmarks --poses 60");
  GraphFile graph = readGraph(path("clean"));
  graph.vertices.clear();
  std::shuffle(graph.measurements.begin(), graph.measurements.end(), std::mt19937(1));
  const auto renumber = [](std::uint64_t id) {
    return (std::uint64_t{'l'} << 56) + 3 * id;
  };  // Among the points' keys.
  for (GraphFile::Measurement& m : graph.measurements) {
    m.from = renumber(m.from);
    m.to = m.kind == GraphFile::Kind::Point2 ? m.to : renumber(m.to);
  }
  writeG2o(path("messy"), graph);
  EXPECT_NEAR(figure("chi2", "messy --converge") / figure("chi2", "clean --converge"), 1, 1e-6);
}

TEST_F(ReplayCommand, ActsAsAFrontEnd) {
  saveLoop();
  const nlohmann::json report = replay("loop --pattern frontend");
  EXPECT_EQ(report.at("updates"), 3 * (1 + 1) + (1 + 6));
  // Along x, three edges in series lie beside one, behind the anchor.
  EXPECT_NEAR(report.at("newest_pose_covariance").at(0).at(0), 0.75 + 1e-6, 1e-8);

  const nlohmann::json weak = replay("loop --pattern frontend --weak-anchor --steps 1").at("newest_pose_covariance");
  EXPECT_NEAR(weak.at(0).at(0), 1e8, 1);
  EXPECT_NEAR(weak.at(2).at(2), M_PI * M_PI, 1e-7);
}

TEST_F(ReplayCommand, PassesItsOptionsToTheSolver) {
  succeed("generate graph --poses 300");
  const std::string eager = "graph --relinearize-threshold 0.001";
  const double relinearized = figure("variables_relinearized", eager);
  EXPECT_GT(relinearized, 600);
  EXPECT_EQ(figure("variables_relinearized", "graph --relinearize-threshold 1e9"), 0);
  EXPECT_LT(figure("variables_relinearized", eager + " --relinearize-skip 100"), relinearized);
  EXPECT_LE(figure("variables_relinearized", eager + " --relinearize-budget 1"), 300);
  EXPECT_EQ(figure("updates_with_qr", "graph --qr"), 300);
  EXPECT_EQ(figure("chi2", "graph --threads 1"), figure("chi2", "graph --threads 2"));
}

TEST_F(ReplayCommand, WarnsOfADisconnectedPart) {
  save("graph", "VERTEX_SE2 2 7 7 0\nEDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 1 0 0 1 0 0 1 0 1\n");
  succeed("replay graph --output estimate");
  EXPECT_THAT(load("out"), HasSubstr("3 directions undetermined"));
  expectVertex(3, 3, {8, 7, 0});
}

}  // namespace
}  // namespace bonsam::test
