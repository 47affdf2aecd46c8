#include <ostream>

#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

struct PublicSet {
  const char* file;
  const char* dialect;
  double optimum;  ///< The least chi2 that Levenberg-Marquardt finds in other solvers.
};

std::ostream& operator<<(std::ostream& out, const PublicSet& set) { return out << set.file; }

class Datasets : public ProgramFixture {
 protected:
  void SetUp() override {
    ProgramFixture::SetUp();
    if (std::getenv("BONSAM_DATASETS") == nullptr) GTEST_SKIP() << "Set BONSAM_DATASETS to the data sets' folder.";
  }

  static std::filesystem::path dataset(const char* file) {
    return std::filesystem::absolute(std::getenv("BONSAM_DATASETS")) / file;
  }

  void expectBatchOptimum(const char* file, double optimum) const {
    const nlohmann::json report = optimize("'" + dataset(file).string() + "'");
    EXPECT_NEAR(report.at("chi2"), optimum, 1e-5 * optimum) << file;
    EXPECT_EQ(report.at("converged"), true) << file;
  }
};

class BenchmarkSet : public Datasets, public testing::WithParamInterface<PublicSet> {};

TEST_P(BenchmarkSet, ReachesTheOptimum) {
  const auto& [file, dialect, optimum] = GetParam();
  const nlohmann::json report = replay("--converge '" + dataset(file).string() + "'");
  EXPECT_EQ(report.at("dialect"), dialect);
  EXPECT_NEAR(report.at("chi2"), optimum, 1e-3 * optimum);
}

TEST_P(BenchmarkSet, OptimizeReachesTheOptimum) { expectBatchOptimum(GetParam().file, GetParam().optimum); }

INSTANTIATE_TEST_SUITE_P(Replay, BenchmarkSet,
                         testing::Values(PublicSet{"pose2/manhattan3500.g2o", "g2o", 146.0766},
                                         PublicSet{"pose2/m3500.g2o", "g2o", 137.9130},
                                         PublicSet{"pose2/manhattan_sesync.g2o", "g2o", 3549.037},
                                         PublicSet{"pose2/intel.g2o", "g2o", 45.00470},
                                         PublicSet{"pose2/city10000.g2o", "g2o", 511.9852},
                                         PublicSet{"pose2/w10000.graph", "toro", 171545.4},
                                         PublicSet{"landmarks/victoria_park.txt", "gtsam", 6184.120},
                                         PublicSet{"landmarks/victoria_park_isam.txt", "isam", 6184.120},
                                         PublicSet{"pose3/sphere2500.g2o", "g2o", 727.2851},
                                         PublicSet{"pose3/garage.g2o", "g2o", 1.238691},
                                         PublicSet{"pose3/torus3D.g2o", "g2o", 14579.31}));

TEST_F(Datasets, OptimizeReachesTheOptimumWhereTheVerticesMislead) {
  expectBatchOptimum("pose2/mit.g2o", 41.16327);
  expectBatchOptimum("pose3/sphere_bignoise.g2o", 753100.4);  // It has a local minimum at 872525.7.
}

// The global minima that Rosen, Carlone, Bandeira and Leonard certify (SE-Sync, IJRR 2019).
TEST_F(Datasets, TheChordalObjectiveReachesTheOptimumThatIsCertified) {
  for (const auto& [file, optimum] : {std::pair{"pose2/manhattan_sesync.g2o", 6432.0},
                                      {"pose2/city10000.g2o", 638.6},
                                      {"pose2/intel.g2o", 52.35},
                                      {"pose3/sphere2500.g2o", 1687},
                                      {"pose3/torus3D.g2o", 24230},
                                      {"pose3/garage.g2o", 1.263}}) {
    const nlohmann::json report = optimize("--objective chordal '" + dataset(file).string() + "'");
    EXPECT_NEAR(report.at("chordal_cost"), optimum, 5e-4 * optimum) << file;
  }
}

TEST_F(Datasets, TheOtherSetsLoadWithNoFlag) {
  EXPECT_EQ(readGraph(dataset("pose2/mit.g2o")).measurements.size(), 827);
  EXPECT_EQ(readGraph(dataset("pose3/sphere_bignoise.g2o")).measurements.size(), 8647);
  EXPECT_EQ(readGraph(dataset("pose3/sphere2500_groundtruth.txt")).dialect, Dialect::Isam);
}

TEST_F(Datasets, EulerAnglesAgreeWithTheSameSetInQuaternions) {
  const GraphFile euler = readGraph(dataset("pose3/sphere2500.txt"));
  EXPECT_EQ(euler.dialect, Dialect::Isam);
  EXPECT_THAT(euler.measurements.at(0).value,
              testing::Pointwise(testing::DoubleNear(1e-6),
                                 readGraph(dataset("pose3/sphere2500.g2o")).measurements.at(0).value));
}

}  // namespace
}  // namespace bonsam::test
