#include "tests/src/file_fixture.h"

namespace bonsam::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Dialects : public FileFixture {
 protected:
  void expectInformation(const std::string& line, Dialect dialect, const GraphFile::Information& expected) const {
    EXPECT_THAT(parse(line, dialect).informations.at(0), testing::Pointwise(testing::DoubleNear(1e-12), expected))
        << line << " as " << dialectName(dialect);
  }
};

TEST_F(Dialects, GiveAPlanarMatrixItsMeaning) {
  expectInformation("EDGE_SE2 0 1 1 0 0 10 1 2 20 3 30", Dialect::G2o, {10, 1, 2, 20, 3, 30});
  expectInformation("EDGE_SE2 0 1 1 0 0 10 1 2 20 3 30", Dialect::Gtsam, {10, 1, 2, 20, 3, 30});
  expectInformation("EDGE2 0 1 1 0 0 10 1 20 30 2 3", Dialect::Toro, {10, 1, 2, 20, 3, 30});
  expectInformation("EDGE2 0 1 1 0 0 1 2 3 4 5 6", Dialect::Isam, {1, 2, 3, 20, 26, 70});
  expectInformation("ODOMETRY 0 1 1 0 0 2 1 0 1 0 0.25", Dialect::Gtsam, {1, -1, 0, 2, 0, 4});
  expectInformation("LANDMARK 0 1 1 0 2 1 1", Dialect::Gtsam, {1, -1, 2});
  expectInformation("LANDMARK 0 1 1 0 2 1 3", Dialect::Isam, {4, 2, 10});
}

TEST_F(Dialects, OnlyG2oWeighsHalfAngles) {
  const std::string matrix = " 9 0 0 2 0 0  9 0 0 0 0  9 0 0 0  8 4 0  8 0  8";
  const GraphFile::Information asWritten{9, 0, 0, 2, 0, 0, 9, 0, 0, 0, 0, 9, 0, 0, 0, 8, 4, 0, 8, 0, 8};
  expectInformation("EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 1" + matrix, Dialect::G2o,
                    {9, 0, 0, 1, 0, 0, 9, 0, 0, 0, 0, 9, 0, 0, 0, 2, 1, 0, 2, 0, 2});
  expectInformation("EDGE_SE3:QUAT 0 1 0 0 0 0 0 0 1" + matrix, Dialect::Gtsam, asWritten);
  expectInformation("EDGE3 0 1 0 0 0 0 0 0" + matrix, Dialect::G2o, asWritten);
}

TEST_F(Dialects, FollowTheFilesEvidence) {
  const std::string edge3 = "EDGE3 0 1 0 0 0 0 0 0 5 0 0 0 0 0 5 0 0 0 0 5 0 0 0 5 0 0 5 0 5\n";
  for (const auto& [text, dialect] : std::initializer_list<std::pair<std::string, Dialect>>{
           {"EDGE_SE2 0 1 1 0 0 0.01 0 0 0.01 0 0.01", Dialect::G2o},
           {"EDGE2 0 1 1 0 0 50 0 50 80 0 0", Dialect::Toro},
           {"VERTEX2 0 0 0 0\nEDGE2 0 1 1 0 0 50 0 50 80 0 0", Dialect::Toro},
           {"EDGE2 0 1 1 0 0 50 0 0 50 0 80", Dialect::Isam},
           {"VERTEX2 0 0 0 0\nEDGE2 0 1 1 0 0 50 0 0 50 0 80", Dialect::Gtsam},
           {"ODOMETRY 0 1 1 0 0 0.01 0 0 0.01 0 1e-5\nLANDMARK 1 2 1 1 2 0 2", Dialect::Gtsam},
           {"ODOMETRY 0 1 1 0 0 10 0 0 10 0 300\nLANDMARK 1 2 1 1 0.7 0 0.7", Dialect::Isam},
           {edge3, Dialect::Isam},
           {"VERTEX3 0 0 0 0 0 0 0\n" + edge3, Dialect::Toro},
       }) {
    EXPECT_EQ(parse(text).dialect, dialect) << text;
  }
}

TEST_F(Dialects, AreNotGuessed) {
  const auto asksFor = [](const std::string& a, const std::string& b) {
    return AllOf(HasSubstr("--dialect " + a), HasSubstr("--dialect " + b));
  };
  EXPECT_THAT(refusal("LANDMARK 1 2 1 1 0.1 0 0.1"), asksFor("gtsam", "isam"));
  EXPECT_THAT(refusal("ODOMETRY 0 1 1 0 0 2 0 0 2 0 0.01"), asksFor("gtsam", "isam"));
  EXPECT_THAT(refusal("EDGE2 0 1 1 0 0 50 1 20 50 1 20"), asksFor("isam", "toro"));
  EXPECT_THAT(refusal("EDGE2 0 1 1 0 0 5 0 5 8 0 0\nEDGE2 1 2 1 0 0 5 0 0 5 0 8"), HasSubstr(":2: no dialect fits"));
  EXPECT_THAT(refusal("EDGE2 0 1 1 0 0 0.01 0 0.01 0.001 0 0"), HasSubstr("covariances"));
}

TEST_F(Dialects, AWrongOneIsNamedWhereItFails) {
  EXPECT_THAT(refusal("EDGE2 0 1 1 0 0 1 0 1 1 0 0", Dialect::G2o), HasSubstr("indefinite in the dialect g2o"));
  EXPECT_THAT(refusal("LANDMARK 0 1 1 0 1 0 0", Dialect::Gtsam), HasSubstr("covariance matrix is not positive"));
  EXPECT_THAT(refusal("LANDMARK 0 1 1 0 1e200 0 1", Dialect::Isam), HasSubstr("overflows"));
}

}  // namespace
}  // namespace bonsam::test
