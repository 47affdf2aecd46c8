#include <memory>

#include "tests/nonlinear/scenes.h"
#include "tests/nonlinear/user_factors.h"

namespace bonsam {

/// A variable that is over-aligned and owns memory, as users' types may be.
struct alignas(64) Gain {
  double logarithm;
  std::shared_ptr<int> token;
};

template <>
struct traits<Gain> {
  static constexpr int dimension = 1;
  static constexpr const char* name = "Gain";
  static Gain Retract(const Gain& gain, const Vector1& step) { return {gain.logarithm + step[0], gain.token}; }
  static Vector1 Local(const Gain& from, const Gain& to) { return Vector1(to.logarithm - from.logarithm); }
};

namespace scenes {
namespace {

struct GainReading : ResidualFactor<GainReading, 1, Gain> {
  GainReading(Key key, double reading) : ResidualFactor(sigma(1), key), reading(reading) {}
  Vector1 evaluateError(const Gain& gain, OptionalJacobian<1, 1> h) const {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&gain) % alignof(Gain), 0U);
    if (h) (*h)(0, 0) = std::exp(gain.logarithm);
    return Vector1(std::exp(gain.logarithm) - reading);
  }
  double reading;
};

TEST(UserTypes, AVariableOfOnesOwnIsSolvedCopiedAndReleased) {
  const auto token = std::make_shared<int>();
  {
    ISAM2 isam;
    Step().guess(0, Gain{0, token}).add<GainReading>(0, 2.0).add<GainReading>(0, 4.0).into(isam);
    EXPECT_THROW(Step().guess(1, Gain{0, token}).add<GainReading>(1, NAN).into(isam), NotFiniteError);
    isam.converge();
    const ISAM2 copy = isam;
    EXPECT_NEAR(copy.calculateEstimate<Gain>(0).logarithm, std::log(3), 1e-9);
    EXPECT_NEAR(copy.calculateEstimate().at<Gain>(0).logarithm, std::log(3), 1e-9);
    isam.beginTrial();
    Step().guess(1, Gain{0, token}).add<GainReading>(1, 2.0).into(isam);
  }
  EXPECT_EQ(token.use_count(), 1);
}

TEST(UserTypes, DimensionsMayBeKnownOnlyAtRunTime) {
  ISAM2 isam;
  const Vector ramp = Vector::LinSpaced(11, 0, 10);
  Step step;
  step.guess(0, Vector(Vector::Zero(11))).guess(1, Vector(Vector::Zero(11)));
  step.prior(0, ramp, sigma(1, 11)).between(0, 1, ramp, sigma(1, 11)).into(isam);
  EXPECT_TRUE(isam.calculateEstimate<Vector>(1).isApprox(2 * ramp));
  EXPECT_TRUE(isam.marginalCovariance(1).isApprox(2 * Matrix::Identity(11, 11)));
  EXPECT_THAT([&] { Step().prior(1, Vector(Vector::Zero(4)), sigma(1, 4)).into(isam); },
              refusesWith<DimensionError>("1"));
}

class ScanMatching : public testing::Test {
 protected:
  static Pose2 truth(int i) { return {1.0 * i, 0.3 * i * i, 0.2 * i}; }

  /// Pose i with a poor guess, matched with up to two earlier ones.
  Step stepTo(int i) {
    std::vector<std::vector<Point2>> scans;
    KeyVector keys;
    for (int k = i; k >= std::max(i - 2, 0); --k) {
      keys.push_back(X(k));
      scans.emplace_back();
      for (int p = 0; p < 50; ++p)
        scans.back().push_back(truth(k).transformTo(Point2(i + 5 * std::cos(p), 4 * std::sin(2 * p))));
    }
    Step step;
    step.guess(X(i), truth(i) * Pose2(0.2, -0.1, 0.1));
    step.newFactors.push_back(matches.emplace_back(std::make_shared<ScanMatch>(keys, scans, device)));
    return step;
  }

  ScanMatch::Device device;
  std::vector<std::shared_ptr<ScanMatch>> matches;
};

TEST_F(ScanMatching, SolvesInBatchesAndSurvivesAFailedUpdate) {
  ISAM2 isam;
  Step().guess(X(0), truth(0)).prior(X(0), truth(0), sigma(0.01, 3)).into(isam);
  int iterations = 0;
  for (int i = 1; i <= 6; ++i) {
    const Step step = stepTo(i);
    const std::string before = fingerprint(isam);
    device.isBroken = true;
    EXPECT_THROW(step.into(isam), std::runtime_error);
    device.isBroken = false;
    ASSERT_EQ(fingerprint(isam), before);

    device.batchSizes.clear();
    const ISAM2Result result = step.into(isam);
    iterations += result.iterations + 1;
    EXPECT_LE(device.batchSizes.size(), static_cast<std::size_t>(result.iterations));
    EXPECT_EQ(isam.factor(result.newFactorHandles[0]), matches.back());
    EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(i)).equals(truth(i), 1e-4)) << i;
  }
  EXPECT_LE(matches.front()->linearizations, iterations);
  isam.converge();
  EXPECT_EQ(device.batchSizes.back(), matches.size());
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(6)).equals(truth(6), 1e-5));
}

TEST_F(ScanMatching, SinglePrecisionNoiseIsNoAnchor) {
  ISAM2 isam;
  Step().guess(X(0), truth(0)).into(isam);
  for (int i = 1; i <= 4; ++i) {
    const ISAM2Result result = stepTo(i).into(isam);
    ASSERT_EQ(result.undetermined.size(), 1U);
    EXPECT_TRUE(result.undetermined[0].unanchored);
    EXPECT_EQ(result.undetermined[0].freeDirections, 3U);
  }
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(4)).equals(truth(4), 1e-4));
}

TEST_F(ScanMatching, AnInactiveFactorLeavesItsVariableFree) {
  ISAM2 isam;
  Step().guess(X(0), truth(0)).prior(X(0), truth(0), sigma(0.01, 3)).into(isam);
  const Step step = stepTo(1);
  matches[0]->isActive = false;
  const ISAM2Result result = step.into(isam);
  ASSERT_EQ(result.undetermined.size(), 1U);
  EXPECT_EQ(result.undetermined[0].keys, KeyVector{X(1)});

  matches[0]->isActive = true;
  ISAM2Edit again;
  again.replaceFactors = {{result.newFactorHandles[0], matches[0]}};
  EXPECT_TRUE(isam.update(again).undetermined.empty());
  EXPECT_TRUE(isam.calculateEstimate<Pose2>(X(1)).equals(truth(1), 1e-4));
}

}  // namespace
}  // namespace scenes
}  // namespace bonsam
