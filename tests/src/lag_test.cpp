#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

class LagOption : public ProgramFixture {
 protected:
  [[nodiscard]] std::vector<double> vertexXs(const std::string& file) const {
    std::vector<double> xs;
    for (const GraphFile::Vertex& vertex : readGraph(path(file)).vertices) xs.push_back(vertex.value[0]);
    return xs;
  }
  static auto areNear(const std::vector<double>& xs) { return testing::Pointwise(testing::DoubleNear(1e-5), xs); }

  const std::string chain_ =
      "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\nEDGE_SE2 1 2 1 0 0 1 0 0 1 0 1\nEDGE_SE2 2 3 1 0 0 1 0 0 1 0 1\n";
};

TEST_F(LagOption, TakesAnEdgeAsLongAsTheWindowAndReportsALongerOne) {
  save("loop", chain_ + "EDGE_SE2 0 3 3.4 0 0 1 0 0 1 0 1\n");
  EXPECT_EQ(figure("late_measurements", "loop --lag 3 --output estimate"), 0);
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1.1, 2.2, 3.3}));

  const nlohmann::json report = replay("loop --lag 2 --output estimate --covariances covariances --converge");
  EXPECT_EQ(report.at("late_measurements"), 1);
  EXPECT_NEAR(report.at("chi2"), 0.16, 1e-9);
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1, 2, 3}));
  EXPECT_THAT(load("covariances"), testing::MatchesRegex("POSE2 2 2\\.0[^\n]*\nPOSE2 3 3\\.0[^\n]*\n"));
  EXPECT_THAT(run("replay loop --lag 1").out, testing::HasSubstr("1 edges reach back past the window"));
  EXPECT_EQ(run("replay loop --lag 0").status, 2);
}

TEST_F(LagOption, GuessesAPoseWhoseOnlyEdgeIsLate) {
  save("graph", chain_ + "EDGE_SE2 1 4 7 0 0 1 0 0 1 0 1\n");
  EXPECT_EQ(figure("free_directions", "graph --lag 2 --output estimate"), 3);
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1, 2, 3, 8}));
}

TEST_F(LagOption, HoldsALandmarkWhileItIsSeenAndStartsItAnewLater) {
  save("graph", chain_ + "EDGE_SE2_XY 0 9 5 0 1 0 1\nEDGE_SE2_XY 3 9 1.5 0 1 0 1\n");
  succeed("replay graph --lag 3 --output estimate");
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1.1, 2.2, 3.3, 4.9}));
  succeed("replay graph --lag 2 --output estimate");
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1, 2, 3, 4.5}));
  succeed("replay graph --lag 1 --steps 3 --output estimate");
  EXPECT_THAT(vertexXs("estimate"), areNear({0, 1, 2, 5}));
}

TEST_F(LagOption, IsSavedAndResumed) {
  for (const std::string world : {"landmarks", "sphere"}) {
    succeed("generate world --poses 120 --world " + world);
    const nlohmann::json whole = replay("world --lag 12 --output whole");
    succeed("replay world --lag 12 --steps 70 --save state");
    EXPECT_EQ(replay("world --resume state --output resumed").at("late_measurements"), whole.at("late_measurements"));
    EXPECT_TRUE(load("resumed") == load("whole")) << world;
  }
  EXPECT_THAT(run("replay world --resume state --lag 5").err, testing::HasSubstr("--lag differs"));
}

}  // namespace
}  // namespace bonsam::test
