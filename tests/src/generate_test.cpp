#include <cmath>

#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

using GenerateCommand = ProgramFixture;

double measuredDimensions(const GraphFile& graph) {
  double sum = 0;
  for (const GraphFile::Measurement& measurement : graph.measurements) sum += tangentDimension(measurement.kind);
  return sum;
}

TEST_F(GenerateCommand, DependsOnTheSeedAlone) {
  for (const std::string world : {"manhattan", "sphere", "landmarks", "chain"}) {
    const std::string command = "generate --poses 200 --world " + world;
    succeed(command + " first --seed 5");
    succeed(command + " again --seed 5");
    succeed(command + " other --seed 6");
    EXPECT_EQ(load("first"), load("again")) << world;
    EXPECT_NE(load("first"), load("other")) << world;
  }
}

// Users quote seeds, so no standard library and no later version may change what one gives.
TEST_F(GenerateCommand, KeepsItsBytes) {
  succeed("generate graph --poses 1000 --seed 1");
  EXPECT_THAT(load("graph"),
              testing::EndsWith("EDGE_SE2 647 999 0.0196858 -0.0086719 -0.0016784 2500 0 0 2500 0 10000\n"));
}

TEST_F(GenerateCommand, StatesItsTrueNoise) {
  for (const std::string options : {"manhattan", "sphere", "landmarks", "manhattan --noise 3", "sphere --noise 0.01"}) {
    succeed("generate graph --poses 600 --world " + options);
    const GraphFile graph = readGraph(path("graph"));
    double freedom = measuredDimensions(graph);
    for (std::size_t i = 1; i < graph.vertices.size(); ++i) freedom -= tangentDimension(graph.vertices[i].kind);
    EXPECT_GT(freedom, 300) << options;
    EXPECT_NEAR(figure("chi2", "graph --converge"), freedom, 4 * std::sqrt(2 * freedom)) << options;
  }
}

TEST_F(GenerateCommand, WritesTheTruthThatTheMeasurementsApproach) {
  for (const std::string world : {"manhattan", "sphere", "landmarks", "chain"}) {
    succeed("generate graph --poses 100 --noise 0.001 --truth truth --world " + world);
    succeed("replay graph --converge --output estimate");
    const GraphFile truth = readGraph(path("truth"));
    const GraphFile estimate = readGraph(path("estimate"));
    ASSERT_EQ(truth.vertices.size(), estimate.vertices.size());
    for (const GraphFile::Vertex& vertex : truth.vertices)
      for (int axis = 0; axis < 2; ++axis)
        ASSERT_NEAR(estimate.vertices.at(vertex.id).value[axis], vertex.value[axis], 0.03) << world;
  }
}

TEST_F(GenerateCommand, ClosesLoopsAtTheDensityAsked) {
  const auto loops = [&](const std::string& options) {
    succeed("generate graph --poses 2500 " + options);
    return static_cast<double>(readGraph(path("graph")).measurements.size()) - 2499;
  };
  EXPECT_EQ(loops("--world chain"), 0);
  EXPECT_EQ(loops("--world manhattan --loop-density 0"), 0);
  EXPECT_EQ(loops("--world sphere"), 2450);
  EXPECT_NEAR(loops("--world sphere --loop-density 0.5"), 1225, 100);
}

TEST_F(GenerateCommand, MakesWorldsOfOnePose) {
  for (const std::string world : {"manhattan", "sphere", "landmarks", "chain"}) {
    succeed("generate graph --poses 1 --world " + world);
    EXPECT_EQ(figure("steps", "graph"), 1);
  }
}

}  // namespace
}  // namespace bonsam::test
