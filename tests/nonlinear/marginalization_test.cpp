#include <algorithm>
#include <array>

#include "bonsam/factors/marginal_factor.h"
#include "tests/nonlinear/dense_solver.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const MarginalFactor& marginalAt(const ISAM2& isam, FactorHandle handle) {
  return dynamic_cast<const MarginalFactor&>(*isam.factor(handle));
}

TEST(Marginalization, TakesAnyVariableAtAnyPlaceInTheTree) {
  struct Edge {
    int from, to;
    double length;
  };
  const std::array<Edge, 4> edges{{{0, 1, 1}, {1, 2, 1}, {2, 3, 1}, {0, 3, 3.4}}};
  std::array<Key, 4> x{0, 1, 2, 3};
  do {
    std::array<int, 4> order{0, 1, 2, 3};
    do {
      ISAM2 isam;
      for (const int i : order) Step().guess(x[i], 0.5 * i).into(isam);
      for (const int i : order) {
        Step step;
        if (i == 0) step.prior(x[0], 0.0);
        step.between(x[edges[i].from], x[edges[i].to], edges[i].length).into(isam);
      }
      EXPECT_NEAR(isam.marginalize({x[1]}).marginalized.at<double>(x[1]), 1.1, 1e-9);
      isam.marginalize({x[0]});
      ASSERT_EQ(isam.calculateEstimate().size(), 2);
      expectScalar(isam, x[2], 2.2, 2);
      expectScalar(isam, x[3], 3.3, 1.75);
      Step().prior(x[3], 4.4).into(isam);
      expectScalar(isam, x[2], 2.8, 13.0 / 11);
      expectScalar(isam, x[3], 4, 7.0 / 11);
    } while (std::next_permutation(order.begin(), order.end()));
  } while (std::next_permutation(x.begin(), x.end()));
}

TEST(Marginalization, OfEverythingLeavesAnEmptySolverThatWorks) {
  ISAM2 lone;
  Step().guess(X(0), 1.0).prior(X(0), 0.0).into(lone);
  for (ISAM2 isam : {lone, chain()}) {
    const Values before = isam.calculateEstimate();
    EXPECT_TRUE(isam.marginalize(before.keys()).marginalized.equals(before));
    EXPECT_EQ(isam.variableCount() + isam.factorCount() + isam.calculateEstimate().size(), 0);
    Step().guess(X(0), 0.0).prior(X(0), 7.0).into(isam);
    expectScalar(isam, X(0), 7, 1);
  }
}

TEST(Marginalization, ListsTheHandlesThatItConsumesAndMakes) {
  ISAM2 isam = chain();
  const std::vector<FactorHandle> handles = isam.factorHandles();
  Step step;
  step.between(X(0), X(3), 3.4).marginalize = {X(0)};
  const ISAM2Result result = step.into(isam);
  EXPECT_THAT(result.consumedFactors, ElementsAre(handles[0], handles[1], result.newFactorHandles[0]));
  ASSERT_EQ(result.marginalFactors.size(), 1);
  EXPECT_THAT(isam.factorHandles(), ElementsAre(handles[2], handles[3], result.marginalFactors[0]));
  EXPECT_THAT(marginalAt(isam, result.marginalFactors[0]).keys(), ElementsAre(X(1), X(3)));
  expectScalar(isam, X(2), 2.2, 2);
  EXPECT_THAT([&] { Step().remove(handles[0]).into(isam); }, refusesWith<UnknownHandleError>());
}

TEST(Marginalization, SolvesFirstAnUpdateThatBearsOnTheDeparting) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.1, 10, 0)}) {
    ISAM2 isam = chain(params);
    Step closure;
    closure.between(X(0), X(3), 3.4).marginalize = {X(3)};
    EXPECT_NEAR(closure.into(isam).marginalized.at<double>(X(3)), 3.3, 1e-9);
    Step passing;
    passing.guess(X(4), 99.0).guess(X(5), 99.0).between(X(2), X(4), 2.0).between(X(4), X(5), 1.0).marginalize = {X(4)};
    EXPECT_NEAR(passing.into(isam).marginalized.at<double>(X(4)), 4.2, 1e-9);
    expectScalar(isam, X(5), 5.2, 4);
  }
}

template <class Pose>
void expectTheDenseMarginal(unsigned seed, const ISAM2Params& params) {
  ISAM2 isam(params);
  NonlinearFactorGraph all;
  for (const Step& step : wander<Pose>(seed, 24)) {
    step.into(isam);
    all.add(step.newFactors);
  }
  const reference::DenseSystem dense(all, isam.getLinearizationPoint());
  const Values expected = dense.solve();
  KeyVector keys = expected.keys();
  std::mt19937 random(seed);
  std::shuffle(keys.begin(), keys.end(), random);
  while (keys.size() > 8) {
    const KeyVector departing(keys.end() - 1 - random() % 7, keys.end());
    keys.resize(keys.size() - departing.size());
    for (const auto& [key, value] : isam.marginalize(departing).marginalized) {
      EXPECT_LT(difference(expected.at(key), value).norm(), 1e-8);
    }
    const Values estimate = isam.calculateEstimate();
    ASSERT_EQ(estimate.size(), keys.size());
    for (const Key key : keys) {
      ASSERT_LT(difference(expected.at(key), estimate.at(key)).norm(), 1e-8) << "seed " << seed;
      ASSERT_TRUE(isam.marginalCovariance(key).isApprox(dense.covariance(key), 1e-8)) << "seed " << seed;
    }
  }
}

TEST(Marginalization, LeavesTheGaussianMarginalAtTheLinearizationPoint) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    ISAM2Params neverRelinearizes = withThresholds(1e9, 1 + static_cast<int>(seed % 3), 0);
    if (seed % 2 == 1) neverRelinearizes.factorization = Factorization::QR;
    expectTheDenseMarginal<Pose2>(seed, neverRelinearizes);
    expectTheDenseMarginal<Pose3>(seed, neverRelinearizes);
  }
}

TEST(Marginalization, KeepsLargeSetsSparse) {
  constexpr int kLength = 20000;
  ISAM2 isam;
  Step step;
  step.guess(0, 0.0).prior(0, 0.0);
  for (int i = 1; i <= kLength; ++i) step.guess(i, 0.0).between(i - 1, i, 1.0);
  step.into(isam);

  KeyVector odd, inner;
  for (int i = 1; i < kLength; ++i) (i % 2 == 1 ? odd : inner).push_back(i);
  EXPECT_EQ(isam.marginalize(odd).marginalFactors.size(), odd.size());
  EXPECT_EQ(isam.marginalize(inner).marginalFactors.size(), 1);
  EXPECT_NEAR(isam.calculateEstimate<double>(kLength), kLength, 1e-3);
  EXPECT_NEAR(isam.marginalCovariance(kLength)(0, 0), kLength + 1, 1e-6);
}

TEST(Marginalization, DoesNotPileMarginalsOnAVariableThatStays) {
  ISAM2 isam;
  Step().guess(L(0), 0.0).prior(L(0), 2.0).into(isam);
  for (int i = 1; i <= 50; ++i) {
    Step step;
    for (const Key key : {X(0), X(1)}) step.guess(key, 0.0).prior(key, 1.0).between(key, L(0), 1.0);
    step.into(isam);
    isam.marginalize({X(0), X(1)});
    ASSERT_EQ(isam.factorCount(), 2);
    expectScalar(isam, L(0), 2, 1.0 / (1 + i));
  }
}

TEST(Marginalization, PassesConstraintsOnExactly) {
  ISAM2 isam = chain();
  const SharedNoiseModel exact = noiseModel::Constrained::All(1);
  Step().guess(L(0), 0.0).between(X(1), L(0), 1.0, exact).between(L(0), X(3), 2.0, exact).into(isam);
  const ISAM2Result result = isam.marginalize({L(0), X(2)});
  EXPECT_EQ(marginalAt(isam, result.marginalFactors.at(0)).exactRows(), 1);
  Step().prior(X(3), 7.0).into(isam);
  expectScalar(isam, X(1), 3, 2.0 / 3);
  expectScalar(isam, X(3), 6, 2.0 / 3);
  isam.marginalize({X(1), X(0)});
  expectScalar(isam, X(3), 6, 2.0 / 3);
}

TEST(Marginalization, HoldsTheFixedAxesOfADepartingVariable) {
  ISAM2 isam;
  Step step;
  step.guess(X(0), Point2(5, 5)).guess(X(1), Point2(0, 0)).prior(X(0), Point2(0, 0), sigma(1, 2));
  step.between(X(0), X(1), Point2(1, 1), sigma(1, 2)).fixVariables = {{X(0), {0}}};
  step.into(isam);
  isam.marginalize({X(0)});
  EXPECT_TRUE(isam.calculateEstimate<Point2>(X(1)).isApprox(Point2(6, 1), 1e-9));
  EXPECT_TRUE(isam.marginalCovariance(X(1)).isApprox(Matrix2(Vector2(1, 2).asDiagonal()), 1e-9));
}

TEST(Marginalization, StillHoldsWhenAFixedNeighbourIsFreed) {
  ISAM2 isam = chain();
  closeLoop(isam);
  Step fix;
  fix.overwriteValues.insert(X(1), 5.0);
  fix.fixVariables = {{X(1)}};
  fix.into(isam);
  const auto held = isam.calculateEstimate<double>(X(3));
  isam.marginalize({X(0)});
  EXPECT_NEAR(isam.calculateEstimate<double>(X(3)), held, 1e-9);
  Step release;
  release.freeVariables = {X(1)};
  release.into(isam);
  expectScalar(isam, X(1), 1.1, 1.75);
  expectScalar(isam, X(3), 3.3, 1.75);
}

template <class Pose>
void expectToStayUnanchored(unsigned seed) {
  constexpr int kDim = traits<Pose>::dimension;
  std::vector<Step> steps = wander<Pose>(seed, 150);
  steps[0].newFactors.clear();
  ISAM2 isam;
  for (int i = 0; i < static_cast<int>(steps.size()); ++i) {
    // Very stiff twins cancel, and leave rounding noise that is large beside the other factors.
    if (i > 0 && i % 10 == 0) {
      const auto motion = dynamic_cast<const BetweenFactor<Pose>&>(*steps[i].newFactors[0]).measured();
      for (int twin = 0; twin < 2; ++twin) steps[i].between(X(i - 1), X(i), motion, sigma(1e-7, kDim));
    }
    if (i > 42) steps[i].marginalize = {X(i - 43)};
    const ISAM2Result result = steps[i].into(isam);
    ASSERT_EQ(result.undetermined.size(), 1) << "seed " << seed << ", step " << i;
    ASSERT_EQ(result.undetermined[0].freeDirections, kDim) << "seed " << seed << ", step " << i;
    ASSERT_TRUE(result.undetermined[0].unanchored);
  }
  EXPECT_TRUE(std::isinf(isam.marginalCovariance(X(149))(0, 0)));
}

TEST(Marginalization, GivesNoAnchorToAComponentThatHasNone) {
  ISAM2 isam;
  Step pair;
  pair.guess(X(0), Pose2(3, 4, 1)).guess(X(1), Pose2(4, 4, 1));
  pair.between(X(0), X(1), Pose2(1, 0, 0), sigma(0.1, 3)).between(X(0), X(1), Pose2(1.1, 0, 0.1), sigma(0.3, 3));
  pair.into(isam);
  const ISAM2Result result = isam.marginalize({X(0)});
  EXPECT_THAT(result.marginalFactors, IsEmpty());
  EXPECT_EQ(result.undetermined.at(0).freeDirections, 3);

  expectToStayUnanchored<Pose2>(1);
}

TEST(Marginalization, KeepsAFreeAxisFreeAndAnAnchorAnAnchor) {
  ISAM2 isam;
  Step step;
  for (int i = 0; i < 3; ++i) step.guess(X(i), Pose3(Rot3(), Point3(i, 0, 0)));
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    step.between(X(i), X(next), Pose3(Rot3(), Point3(next - i, 0, 0)), sigma(1, 6));
  }
  step.guess(X(3), Pose3(Rot3(), Point3(3, 0, 0))).between(X(2), X(3), Pose3(Rot3(), Point3(1, 0, 0)), sigma(1, 6));
  for (const int i : {0, 3}) step.add<PositionFactor<Pose3>>(X(i), Point3(i, 0, 0), sigma(1, 3));
  step.into(isam);
  const ISAM2Result result = isam.marginalize({X(0), X(3)});
  ASSERT_EQ(result.undetermined.size(), 1);
  EXPECT_EQ(result.undetermined[0].freeDirections, 1);
  EXPECT_FALSE(result.undetermined[0].unanchored);
}

TEST(Marginalization, LearnsNothingFromAFreeDirectionOfTheDeparting) {
  ISAM2 isam;
  Step step;
  step.guess(X(0), Pose2()).prior(X(0), Pose2(), sigma(1, 3)).guess(L(0), Point2(3, 4));
  step.add<RangeFactor<Pose2, Point2>>(X(0), L(0), 5.0, sigma(0.1)).into(isam);
  const ISAM2Result result = isam.marginalize({L(0)});
  EXPECT_THAT(result.marginalFactors, IsEmpty());
  EXPECT_THAT(result.undetermined, IsEmpty());
  EXPECT_TRUE(isam.marginalCovariance(X(0)).isIdentity(1e-9));
}

TEST(Marginalization, KeepsAVeryWeakPriorAndFollowsALateFix) {
  ISAM2 isam;
  const Pose3 stride(Rot3(), Point3(1, 0, 0));
  const auto variances = [](double tilt, double yaw, double position) {
    return noiseModel::Diagonal::Variances((Vector6() << tilt, tilt, yaw, position, position, position).finished());
  };
  Step().guess(X(0), Pose3()).prior(X(0), Pose3(), variances(1e-2, M_PI * M_PI, 1e8)).into(isam);
  for (int i = 1; i <= 100; ++i) {
    Step step;
    step.guess(X(i), Pose3(Rot3(), Point3(i, 0, 0))).between(X(i - 1), X(i), stride, variances(1e-6, 1e-6, 1e-4));
    if (i > 10) step.marginalize = {X(i - 11)};
    step.into(isam);
  }
  EXPECT_NEAR(isam.marginalCovariance(X(100))(3, 3), 1e8, 1e2);

  // Two fixes carry the window a kilometre from its frozen point, and turn it by a right angle.
  Step fixes;
  for (const int i : {95, 100}) fixes.add<PositionFactor<Pose3>>(X(i), Point3(1000, i, 0), sigma(0.01, 3));
  fixes.into(isam);
  isam.converge();
  const Pose3 expected(Rot3::Rz(M_PI / 2), Point3(1000, 90, 0));
  EXPECT_LT(expected.localCoordinates(isam.calculateEstimate<Pose3>(X(90))).norm(), 1e-2);
  EXPECT_LT(isam.marginalCovariance(X(90))(4, 4), 1e-2);
}

TEST(Marginalization, IsAllOrNothing) {
  ISAM2Params strict;
  strict.strict = true;
  ISAM2 isam = chain(strict);
  closeLoop(isam);
  ISAM2 twin = isam;
  const std::string before = fingerprint(isam);
  EXPECT_THAT([&] { isam.marginalize({X(1), X(9)}); }, refusesWith<UnknownKeyError>("marginalize", "x9"));
  EXPECT_THAT([&] { isam.marginalize({X(1), X(1)}); }, refusesWith<DuplicateKeyError>("marginalize", "x1"));
  Step failsLate;
  failsLate.guess(L(0), 0.0).marginalize = {X(1)};
  EXPECT_THAT([&] { failsLate.into(isam); }, refusesWith<UndeterminedError>("l0"));
  isam.beginTrial();
  isam.marginalize({X(0), X(2)});
  EXPECT_EQ(isam.calculateEstimate().size(), 2);
  isam.undoTrial();
  EXPECT_EQ(fingerprint(isam), before);

  isam.marginalize({X(1)});
  twin.marginalize({X(1)});
  EXPECT_EQ(fingerprint(isam), fingerprint(twin));
  EXPECT_EQ(fingerprint(ISAM2(isam)), fingerprint(twin));
}

TEST(MarginalFactor, IsLinearInTheStepFromItsOwnPoint) {
  Values point;
  point.insert(X(0), Pose2(1, 2, 0.5));
  point.insert(L(0), 3.0);
  const MarginalFactor factor({X(0), L(0)}, point, {0, 0, 0, 1, 0.5, 1, 2, 3, 4, 5}, 1, true);
  const Values moved = point.retract({{X(0), Vector3(0.1, 0.2, 0.3)}, {L(0), Vector1(0.4)}});
  const double expected = (1000 * 0.1 * 0.1 + 2 * 2) / 2;
  EXPECT_NEAR(factor.error(moved), expected, 1e-9);

  const NonlinearFactor::shared_ptr renamed = factor.rekey(KeyVector{X(7), L(0)});
  EXPECT_THAT(dynamic_cast<const MarginalFactor&>(*renamed).linearizationPoint().keys(), ElementsAre(L(0), X(7)));

  EXPECT_THAT([&] { MarginalFactor({X(1)}, point, {}, 0, true); }, refusesWith<UnknownKeyError>("x1"));
  EXPECT_THAT([&] { MarginalFactor({L(0)}, point, {1, 2, 3}, 0, true); }, refusesWith<DimensionError>("rows of 2"));
  EXPECT_THAT([&] { MarginalFactor({L(0)}, point, {1, 2}, 2, true); }, refusesWith<DimensionError>());
  EXPECT_THAT([&] { MarginalFactor({L(0)}, point, {1, INFINITY}, 0, true); }, refusesWith<NotFiniteError>());
}

}  // namespace
}  // namespace bonsam::scenes
