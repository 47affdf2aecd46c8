#include "bonsam/nonlinear/initialization.h"

#include "tests/nonlinear/batch_scenes.h"
#include "tests/support/numerics.h"

namespace bonsam::scenes {
namespace {

template <class Pose>
class Initialization : public testing::Test {
 protected:
  static constexpr int kDim = kDimensionOf<Pose>;
  using Point = typename Pose::Translation;

  /// Poses that lie and point anywhere.
  Initialization() {
    std::mt19937 random(3);
    for (int i = 0; i < 12; ++i) poses_.push_back(Pose::Expmap(3 * test::uniformMatrix(random, kDim)));
  }

  [[nodiscard]] const Pose& truth(int i) const { return poses_[i]; }
  void link(Step& all, int from, int to, const SharedNoiseModel& noise = sigma(0.1, kDim)) const {
    all.between(X(from), X(to), truth(from).between(truth(to)), noise);
  }
  void expectTruth(const Values& values, int first, int last, const Pose& frame = {}) const {
    for (int i = first; i <= last; ++i) EXPECT_TRUE(values.at<Pose>(X(i)).equals(frame * truth(i), 1e-7)) << "x" << i;
  }

 private:
  std::vector<Pose> poses_;
};

using PoseTypes = testing::Types<Pose2, Pose3>;
TYPED_TEST_SUITE(Initialization, PoseTypes);

TYPED_TEST(Initialization, PlacesEachComponentByItsPriorItsGivenPoseOrTheOrigin) {
  using Pose = TypeParam;
  Step all;
  for (const int first : {0, 4, 8}) {
    for (int i = 0; i < 4; ++i) this->link(all, first + (i + 1) % 4, first + i);
  }
  all.prior(X(2), this->truth(2), sigma(1, this->kDim)).guess(X(4), this->truth(4));
  all.guess(X(0), Pose()).guess(X(5), Pose());             // Useless guesses.
  all.guess(L(0), 7.0).prior(L(0), 1.0).prior(L(1), 1.0);  // No business of the relaxation's.
  const Values values = initializePoses(all.newFactors, all.newValues);
  this->expectTruth(values, 0, 7);
  this->expectTruth(values, 8, 11, this->truth(8).inverse());
  EXPECT_EQ(values.at<double>(L(0)), 7);
  EXPECT_EQ(values.size(), 13);
}

TYPED_TEST(Initialization, WeighsEachMeasurementByItsNoise) {
  using Pose = TypeParam;
  // The wrong edge comes first, so that a spanning tree takes it.
  for (const SharedNoiseModel& noise :
       {sigma(1e-6, this->kDim), SharedNoiseModel(noiseModel::Constrained::All(this->kDim))}) {
    Step all;
    all.prior(X(0), this->truth(0), sigma(1e-4, this->kDim)).between(X(0), X(2), Pose(), sigma(100, this->kDim));
    this->link(all, 0, 1, noise);
    this->link(all, 1, 2, noise);
    this->link(all, 2, 3, sigma(1e-4, this->kDim));
    this->expectTruth(initializePoses(all.newFactors), 0, 3);
  }
}

TYPED_TEST(Initialization, TiesPosesTogetherThroughLandmarks) {
  using Pose = TypeParam;
  Step all;
  all.prior(X(0), this->truth(0), sigma(0.1, this->kDim));
  for (int l = 4; l < 10; ++l) {
    for (int i = 0; i < 3; ++i) {
      const auto sighting = this->truth(i).transformTo(this->truth(l).translation());
      all.add<LandmarkPositionFactor<Pose>>(X(i), L(l), sighting, sigma(0.1, sighting.size()));
    }
  }
  const Values values = initializePoses(all.newFactors);
  this->expectTruth(values, 0, 2);
  EXPECT_TRUE(test::isNear(values.at<typename Pose::Translation>(L(9)), this->truth(9).translation(), 1e-7));
}

TYPED_TEST(Initialization, PlacesAPointFromBearingAndRange) {
  using Pose = TypeParam;
  using Point = typename Pose::Translation;
  const Pose& pose = this->truth(0);
  const Point point = this->truth(1).translation();
  Step all;
  all.guess(X(0), pose)
      .template add<BearingRangeFactor<Pose, Point>>(X(0), L(0), pose.bearing(point), pose.range(point),
                                                     sigma(0.1, point.size()));
  EXPECT_TRUE(test::isNear(initializePoses(all.newFactors, all.newValues).at<Point>(L(0)), point, 1e-9));
}

TYPED_TEST(Initialization, LeadsToTheOptimumThatTheTruthLeadsTo) {
  using Pose = TypeParam;
  constexpr int kPoses = 200;
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    const auto draw = [&](double size) { return Pose::Expmap(size * test::uniformMatrix(random, this->kDim)); };
    Step all;
    all.prior(X(0), Pose(), sigma(0.2, this->kDim));
    for (int i = 0; i < kPoses; ++i) {
      all.guess(X(i), i == 0 ? Pose() : all.newValues.at<Pose>(X(i - 1)) * draw(1));
      for (const int from : {i - 1, i - 7, i - 30}) {
        if (from < 0) continue;
        const Pose motion = all.newValues.at<Pose>(X(from)).between(all.newValues.at<Pose>(X(i)));
        all.between(X(from), X(i), motion * draw(0.35), sigma(0.2, this->kDim));
      }
    }
    const auto errorFrom = [&](const Values& start) {
      return all.newFactors.error(LevenbergMarquardtOptimizer(all.newFactors, start).optimize());
    };
    const double optimum = errorFrom(all.newValues);
    EXPECT_NEAR(errorFrom(initializePoses(all.newFactors)), optimum, 1e-4 * optimum) << "seed " << seed;
  }
}

TYPED_TEST(Initialization, RefusesBadInputByName) {
  using Pose = TypeParam;
  using Point = typename Pose::Translation;
  const Pose lost(typename Pose::Rotation(), Point::Constant(std::nan("")));
  const SharedNoiseModel noise = sigma(1, this->kDim);
  const auto initializing = [&](Step all) {
    this->link(all, 0, 1);
    return [all] { (void)initializePoses(all.newFactors, all.newValues); };
  };
  EXPECT_THAT(initializing(Step().between(X(1), X(2), lost, noise)), refusesWith<NotFiniteError>("factor 0", "x2"));
  EXPECT_THAT(initializing(Step().guess(X(0), lost)), refusesWith<NotFiniteError>("x0"));
  EXPECT_THAT(initializing(Step().guess(X(0), 1.0)), refusesWith<WrongTypeError>("x0"));
  const Point sighting = Point::Ones();
  EXPECT_THAT(initializing(Step().add<LandmarkPositionFactor<Pose>>(X(0), X(1), sighting, sigma(1, sighting.size()))),
              refusesWith<WrongTypeError>("x1", "both as a pose and as a point"));
}

TYPED_TEST(Initialization, TheChordalFactorHasItsStatedCostAndExactJacobians) {
  using Pose = TypeParam;
  constexpr double kKappa = 3;
  constexpr double kTau = 5;
  const Pose& z = this->truth(0);
  const Pose& a = this->truth(1);
  const ChordalBetweenFactor<Pose> factor(X(0), X(1), z, kKappa, kTau);
  for (const Pose& discrepancy : test::sampleElements<Pose>()) {
    const Pose b = a * z * discrepancy;
    const Matrix turn = a.rotation().matrix();
    const double chi2 = kKappa * (b.rotation().matrix() - turn * z.rotation().matrix()).squaredNorm() +
                        kTau * (b.translation() - a.translation() - turn * z.translation()).squaredNorm();
    EXPECT_NEAR(2 * factor.error(Step().guess(X(0), a).guess(X(1), b).newValues), chi2, 1e-9);

    Eigen::Matrix<double, kDimensionOf<Pose>, kDimensionOf<Pose>> ha;
    Eigen::Matrix<double, kDimensionOf<Pose>, kDimensionOf<Pose>> hb;
    factor.evaluateError(a, b, ha, hb);
    EXPECT_TRUE(
        test::isNear(ha, test::numericalJacobian(a, [&](const Pose& x) { return factor.evaluateError(x, b); }), 1e-6));
    EXPECT_TRUE(
        test::isNear(hb, test::numericalJacobian(b, [&](const Pose& x) { return factor.evaluateError(a, x); }), 1e-6));
  }
}

}  // namespace
}  // namespace bonsam::scenes
