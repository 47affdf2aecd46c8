#include <limits>

#include "bonsam/nonlinear/batch_optimizer.h"
#include "bonsam/nonlinear/marginals.h"
#include "tests/nonlinear/scenes.h"
#include "tests/nonlinear/user_factors.h"

namespace bonsam::scenes {
namespace {

namespace loss = noiseModel::mEstimator;
using Loss = loss::Base::shared_ptr;

SharedNoiseModel robust(const Loss& kind, const SharedNoiseModel& noise = sigma(1)) {
  return noiseModel::Robust::Create(kind, noise);
}

struct PseudoHuber : loss::Base {
  [[nodiscard]] double loss(double distance) const override { return std::hypot(1, distance) - 1; }
  [[nodiscard]] double weight(double distance) const override { return 1 / std::hypot(1, distance); }
};

TEST(RobustLoss, HasItsFormulaAndAWeightThatIsItsSlopeOverTheDistance) {
  const std::vector<std::pair<Loss, double>> atThree{{loss::Huber::Create(2), 4},
                                                     {loss::Cauchy::Create(2), 2 * std::log(3.25)},
                                                     {loss::GemanMcClure::Create(2), 18.0 / 13},
                                                     {loss::Tukey::Create(6), 6 * (1 - 27.0 / 64)},
                                                     {loss::Welsch::Create(2), 2 * (1 - std::exp(-2.25))},
                                                     {loss::DCS::Create(2), 3 - 8.0 / 11}};
  for (const auto& [kind, expected] : atThree) {
    EXPECT_NEAR(kind->loss(3), expected, 1e-12);
    EXPECT_EQ(kind->weight(0), 1);
    EXPECT_NEAR(kind->loss(1e-10) / 5e-21, 1, 1e-12);
    EXPECT_TRUE(std::isnan(kind->loss(std::numeric_limits<double>::quiet_NaN())));
    for (const double d : {0.1, 1.3, 1.5, 2.0, 5.9, 6.1, 40.0}) {
      EXPECT_NEAR(kind->weight(d) * d, (kind->loss(d + 1e-6) - kind->loss(d - 1e-6)) / 2e-6, 1e-6) << d;
    }
  }
}

TEST(RobustLoss, EverySolverReachesTheMinimumOfTheTrueCost) {
  struct Case {
    Loss kind;
    double x, cost;
  };
  for (const Case& known :
       {Case{loss::Huber::Create(2), 2, 16}, Case{loss::Cauchy::Create(2), 0.399308, 6.439438},
        Case{loss::Tukey::Create(2), 0, 2.0 / 3}, Case{std::make_shared<PseudoHuber>(), 0.993892, 8.5553665}}) {
    const Step start = Step().guess(X(0), 0.0).prior(X(0), 0.0);
    const auto plain = std::make_shared<PriorFactor<double>>(X(0), 10.0, sigma(1));
    for (const Step& step :
         {Step(start).prior(X(0), 10.0, robust(known.kind)), Step(start).add<RobustFactor>(known.kind, plain)}) {
      ISAM2Params dogleg;
      dogleg.doglegRadius = 0.1;
      for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.1, 10, 0.001), dogleg}) {
        ISAM2 isam(params);
        step.into(isam);
        EXPECT_TRUE(isam.converge().converged);
        EXPECT_NEAR(isam.calculateEstimate<double>(X(0)), known.x, 1e-6);
        EXPECT_NEAR(isam.error(), known.cost, 1e-6);
      }
      LevenbergMarquardtParams params;
      params.relativeErrorTol = params.absoluteErrorTol = 0;
      const Values batch = LevenbergMarquardtOptimizer(step.newFactors, step.newValues, params).optimize();
      EXPECT_NEAR(batch.at<double>(X(0)), known.x, 1e-6);
      EXPECT_NEAR(step.newFactors.error(batch), known.cost, 1e-6);
    }
  }
}

// The problem is linear and the threshold out of reach, so nothing but a weight can ask for relinearization.
TEST(RobustLoss, AStaleWeightIsAReasonToRelinearize) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(1e9, 1, 0.001)}) {
    ISAM2 isam(params);
    const auto settle = [&](const Step& step) {
      bool converged = step.into(isam).converged;
      for (int i = 0; i < 10 && !converged; ++i) converged = isam.update().converged;
      EXPECT_TRUE(converged);
      return 1 / isam.marginalCovariance(X(0))(0, 0);
    };
    const SharedNoiseModel doubtful = robust(loss::Tukey::Create(3));
    EXPECT_NEAR(settle(Step().guess(X(0), 0.0).prior(X(0), 0.0).prior(X(0), 10.0, doubtful)), 1, 1e-9);
    // Evidence brings the outlier back, and then drives it out again.
    EXPECT_NEAR(settle(Step().prior(X(0), 20.0)), 3, 1e-9);
    EXPECT_NEAR(settle(Step().prior(X(0), 40.0)), 3, 1e-9);
    EXPECT_NEAR(isam.calculateEstimate<double>(X(0)), 20, 1e-9);
    EXPECT_EQ(isam.update().factorsLinearized, 0U);
  }
}

TEST(RobustLoss, AWeightIsThatOfTheEstimateHoweverOldTheLinearizationPoint) {
  ISAM2 isam(withThresholds(1e9, 1, 0));
  Step().guess(X(0), 0.0).prior(X(0), 50.0).into(isam);
  Step().guess(X(1), 51.0).between(X(0), X(1), 1.0, robust(loss::Tukey::Create())).into(isam);
  expectScalars(isam, {50, 51}, {1, 2});
  EXPECT_EQ(isam.getLinearizationPoint().at<double>(X(0)), 0);
}

TEST(RobustLoss, AReplayShrugsOffFalseClosures) {
  const SharedNoiseModel doubtful = robust(loss::Cauchy::Create(), sigma(0.02, 3));
  ISAM2 clean;
  ISAM2 isam;
  NonlinearFactorGraph falseClosures;
  int i = 0;
  for (Step step : wander<Pose2>(5, 150)) {
    step.into(clean);
    if (i > 0 && step.newFactors.size() > 1)
      step.newFactors[1] = step.newFactors[1]->withNoiseModel(
          robust(loss::Cauchy::Create(), sigma(0.02, static_cast<int>(step.newFactors[1]->dim()))));
    if (i > 20 && i % 10 == 0) {
      step.between(X(i - 20), X(i), Pose2(10, -10, 1), doubtful);
      falseClosures.push_back(step.newFactors[step.newFactors.size() - 1]);
    }
    step.into(isam);
    ++i;
  }
  const Values estimate = isam.calculateEstimate();
  for (const auto& factor : falseClosures) EXPECT_LT(factor->weight(estimate), 1e-3);
  const double robustCost = isam.error();
  isam.converge();
  EXPECT_NEAR(robustCost, isam.error(), 0.01 * clean.error());
  const auto last = clean.calculateEstimate<Pose2>(X(149));
  const Vector3 sigmas = clean.marginalCovariance(X(149)).diagonal().cwiseSqrt();
  EXPECT_LT(last.localCoordinates(estimate.at<Pose2>(X(149))).cwiseQuotient(sigmas).cwiseAbs().maxCoeff(), 1);
}

TEST(RobustLoss, ATrialThatIsTakenBackLeavesNoWeightBehind) {
  const auto run = [](bool triesFirst) {
    ISAM2 isam = chain();
    Step().between(X(0), X(3), 7.0, robust(loss::Cauchy::Create(2))).into(isam);
    if (triesFirst) {
      isam.beginTrial();
      Step().between(X(0), X(3), 7.0, sigma(0.01)).into(isam);
      isam.undoTrial();
    }
    Step().prior(X(3), 9.0).into(isam);
    return fingerprint(isam);
  };
  EXPECT_EQ(run(true), run(false));
}

TEST(RobustLoss, ServesAFactorThatGivesOnlyAHessian) {
  ScanMatch::Device device;
  const std::vector<std::vector<Point2>> scans{{{0, 0}, {0, 1}, {0, -1}}, {{-10, 0}, {-10, 1}, {-10, -1}}};
  const auto match = std::make_shared<ScanMatch>(KeyVector{X(0), X(1)}, scans, device);
  Step step = Step().guess(X(0), Pose2()).guess(X(1), Pose2()).prior(X(1), Pose2(), sigma(1, 3));
  step.add<RobustFactor>(loss::Huber::Create(2), match).fixVariables = {{X(0)}};
  ISAM2 isam;
  step.into(isam);
  isam.converge();
  // Three points make the distance sqrt(3) (10 - x), so the loss pulls with 2 sqrt(3).
  EXPECT_NEAR(isam.calculateEstimate<Pose2>(X(1)).x(), 2 * std::sqrt(3), 1e-4);
  EXPECT_FALSE(device.batchSizes.empty());
}

TEST(RobustLoss, NeitherAGateNorTheJacobianCheckerSeesTheWeight) {
  const ISAM2 isam = chain();
  const BetweenFactor<double> outlier(X(0), X(3), 23.0, robust(loss::Tukey::Create()));
  EXPECT_EQ(outlier.weight(isam.calculateEstimate()), 0);
  EXPECT_NEAR(Marginals(isam).innovation(outlier).squaredMahalanobisDistance, 100, 1e-9);
  const BetweenFactor<double> doubtful(X(0), X(3), 5.0, robust(loss::Cauchy::Create()));
  EXPECT_TRUE(checkJacobians(doubtful, isam.calculateEstimate()));
}

TEST(RobustLoss, BadInputIsRefusedByName) {
  const Loss huber = loss::Huber::Create();
  EXPECT_THAT([] { loss::Cauchy::Create(-1); }, refusesWith<InvalidNoiseModelError>("Cauchy", "-1"));
  EXPECT_THAT([] { loss::DCS::Create(HUGE_VAL); }, refusesWith<InvalidNoiseModelError>("DCS", "inf"));
  EXPECT_THAT([] { robust(nullptr); }, refusesWith<InvalidNoiseModelError>("null"));
  EXPECT_THAT([&] { robust(huber, robust(huber)); }, refusesWith<InvalidNoiseModelError>("robust already"));
  EXPECT_THAT([&] { robust(huber, noiseModel::Constrained::All(1)); },
              refusesWith<InvalidNoiseModelError>("constrained"));
  EXPECT_THAT([&] { RobustFactor(huber, nullptr); }, refusesWith<InvalidArgumentError>("null"));

  struct Negative : PseudoHuber {
    [[nodiscard]] double weight(double /*distance*/) const override { return -1; }
  };
  ISAM2 isam = chain();
  EXPECT_THAT([&] { Step().prior(X(3), 1.0, robust(std::make_shared<Negative>())).into(isam); },
              refusesWith<NotFiniteError>("PriorFactor"));
  expectChain(isam);
}

}  // namespace
}  // namespace bonsam::scenes
