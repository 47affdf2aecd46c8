#include <fstream>
#include <ostream>

#include "bonsam/core/symbol.h"
#include "bonsam/factors.h"
#include "bonsam/nonlinear/isam2.h"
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

TEST_F(Datasets, LoopsAfterLargeDriftDoNotDiverge) {
  const nlohmann::json report = replay("--converge '" + dataset("pose2/mit.g2o").string() + "'");
  EXPECT_LE(report.at("chi2"), report.at("chi2_before_converge"));
  EXPECT_NEAR(report.at("chi2"), 41.16327, 0.04);
}

// The beacons start straight ahead of the robot, wherever they are, and nothing but ranges holds them.
TEST_F(Datasets, RangeOnlyLandmarksDoNotDiverge) {
  std::ifstream odometry(dataset("landmarks/Plaza2_DR.txt"));
  std::ifstream ranges(dataset("landmarks/Plaza2_TD.txt"));
  struct {
    double time, sender, beacon, range;
  } next{};
  const auto readRange = [&] { ranges >> next.time >> next.sender >> next.beacon >> next.range; };
  const auto odometryNoise = noiseModel::Diagonal::Sigmas(Vector3(0.05, 0.01, 0.01));
  const auto rangeNoise = noiseModel::Isotropic::Sigma(1, 1.0);

  ISAM2 isam;
  NonlinearFactorGraph factors;
  Values guesses;
  Pose2 pose;
  Key key = 0;
  factors.emplace_shared<PriorFactor<Pose2>>(key, pose, odometryNoise);
  guesses.insert(key, pose);
  int rangeCount = 0;
  readRange();
  for (double time = 0, distance = 0, turn = 0; odometry >> time >> distance >> turn;) {
    const Pose2 motion(distance, 0, turn);
    factors.emplace_shared<BetweenFactor<Pose2>>(key, key + 1, motion, odometryNoise);
    guesses.insert(++key, pose * motion);
    for (; ranges && next.time <= time; readRange(), ++rangeCount) {
      const Key beacon = symbol_shorthand::L(static_cast<Key>(next.beacon));
      if (!isam.valueExists(beacon) && !guesses.exists(beacon)) {
        guesses.insert(beacon, Point2(pose.transformFrom(Point2(next.range, 0))));
      }
      factors.emplace_shared<RangeFactor<Pose2, Point2>>(key, beacon, next.range, rangeNoise);
    }
    isam.update(std::exchange(factors, {}), std::exchange(guesses, {}));
    pose = isam.calculateEstimate<Pose2>(key);
  }
  const double before = isam.error();
  isam.converge();
  EXPECT_LE(isam.error(), before);
  EXPECT_GT(rangeCount, 1800);
  EXPECT_LT(std::sqrt(2 * isam.error() / rangeCount), 1.5) << "the typical range error, in metres";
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
