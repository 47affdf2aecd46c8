#include <cmath>

#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

class OptimizeCommand : public ProgramFixture {};

TEST_F(OptimizeCommand, SolvesALoopWithAKnownAnswerByEveryMethod) {
  // Four unit edges share a misclosure of 0.4 equally. Only the first vertex counts.
  save("loop",
       "VERTEX_SE2 0 5 0 0\nVERTEX_SE2 1 9 9 3\nEDGE_SE2 0 3 3.4 0 0 1 0 0 1 0 1\nEDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n"
       "EDGE_SE2 2 1 -1 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 1 0 0 1 0 0 1 0 1\n");
  for (const std::string method : {"gauss-newton", "levenberg-marquardt", "dogleg"}) {
    const nlohmann::json report = optimize("loop --output estimate --method " + method);
    EXPECT_NEAR(report.at("chi2"), 0.04, 1e-9) << method;
    EXPECT_EQ(report.at("converged"), true) << method;
    EXPECT_EQ(report.at("iteration_ms").size(), report.at("iterations"));
    const GraphFile estimate = readGraph(path("estimate"));
    EXPECT_NEAR(estimate.vertices.at(3).value[0], 8.3, 1e-6) << method;
    EXPECT_EQ(estimate.measurements.size(), 4);
  }
  EXPECT_THAT(run("optimize loop").out, testing::HasSubstr("chi2      0.04\nConverged"));
}

TEST_F(OptimizeCommand, EndsWhereAConvergedReplayDoes) {
  for (const std::string world : {"manhattan", "sphere", "landmarks"}) {
    succeed("generate graph --poses 300 --world " + world);
    const double optimum = figure("chi2", "graph --converge");
    for (const char* options : {"", "--start vertices", "--ordering nested-dissection --threads 2"}) {
      EXPECT_NEAR(optimize(std::string("graph ") + options).at("chi2"), optimum, 1e-5 * optimum) << world << options;
    }
  }
}

TEST_F(OptimizeCommand, ScoresTheVerticesInBothObjectivesWithNoIteration) {
  // The second pose is 2 m and a quarter turn off. tau = 2 / (1/2 + 1/6) = 3, and kappa = 5.
  save("graph", "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 3 0 1.5707963267948966\nEDGE_SE2 0 1 1 0 0 2 0 0 6 0 5\n");
  const nlohmann::json report = optimize("graph --start vertices --max-iterations 0 --objective chordal");
  EXPECT_NEAR(report.at("chi2"), 2 * 4 + 5 * M_PI_2 * M_PI_2, 1e-9);
  EXPECT_NEAR(report.at("chordal_cost"), 3 * 4 + 5 * 4, 1e-9);
  EXPECT_EQ(report.at("converged"), false);
}

TEST_F(OptimizeCommand, ReportsAComponentThatNothingAnchors) {
  save("graph", "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\nEDGE_SE2 7 8 1 0 1 1 0 0 1 0 1\n");
  const nlohmann::json report = optimize("graph");
  EXPECT_NEAR(report.at("chi2"), 0, 1e-18);
  EXPECT_EQ(report.at("free_directions"), 3);
}

}  // namespace
}  // namespace bonsam::test
