#include <malloc.h>

#include <algorithm>

#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"
#include "tests/nonlinear/scenes.h"

namespace bonsam::scenes {
namespace {

using Smoother = IncrementalFixedLagSmoother;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// The chain's step that brings x`k`.
Step chainStep(int k) {
  Step step;
  step.guess(X(k), 0.0);
  return k == 0 ? step.prior(X(0), 0.0) : step.between(X(k - 1), X(k), 1.0);
}

/// Feeds the chain from x`first` to x`last`, with xk at time k. Returns the last result.
ISAM2Result feedChain(Smoother& smoother, int first, int last) {
  for (int k = first; k < last; ++k) smoother.update(chainStep(k), {{X(k), k}});
  return smoother.update(chainStep(last), {{X(last), last}});
}

TEST(FixedLag, RemovesAndExpiresInOneUpdate) {
  const Key m = Symbol('m', 0);
  Smoother smoother(2.5);
  feedChain(smoother, 0, 2);
  const FactorHandle hanger = smoother.update(Step().guess(m, 0.0).between(X(2), m, 5.0), {{m, 2}}).newFactorHandles[0];
  const Step step = chainStep(3);
  const ISAM2Result result = smoother.update(step.newFactors, step.newValues, {{X(3), 3}}, {hanger});
  EXPECT_THAT(result.marginalized.keys(), ElementsAre(X(0)));
  for (int k = 1; k <= 3; ++k) expectScalar(smoother, X(k), k, k + 1);
  EXPECT_THAT(result.undetermined.at(0).keys, ElementsAre(m));

  const ISAM2Result later = feedChain(smoother, 4, 5);
  EXPECT_THAT(later.marginalized.keys(), ElementsAre(m, X(2)));
  EXPECT_THAT(later.marginalizedWithoutFactors, ElementsAre(m));
  feedChain(smoother, 6, 8);
  expectScalar(smoother, X(8), 8, 9);
  EXPECT_THAT(smoother.timestamps(), ElementsAre(Pair(X(6), 6), Pair(X(7), 7), Pair(X(8), 8)));
  EXPECT_EQ(smoother.getFactors().size(), 3);
}

TEST(FixedLag, RefusesALateFactorAndLosesNothing) {
  Smoother smoother(2.5);
  feedChain(smoother, 0, 3);
  Smoother twin = smoother;
  const auto late = [&] { smoother.update(chainStep(4).between(X(0), X(3), 3.4), {{X(4), 4}}); };
  EXPECT_THAT(late, refusesWith<OutsideWindowError>("(x0, x3)", "x0, which is no longer in the window"));
  EXPECT_THAT([&] { smoother.update(Step(), {{X(0), 4}}); }, refusesWith<OutsideWindowError>("time stamp", "x0"));
  EXPECT_THAT([&] { smoother.update(Step(), {{X(1), NAN}}); }, refusesWith<NotFiniteError>("x1"));
  // This one fails in the solver, after the stamps were set.
  const auto spoiled = [&] { smoother.update(chainStep(4).between(X(3), X(4), double{NAN}), {{X(1), 3}, {X(4), 90}}); };
  EXPECT_THAT(spoiled, refusesWith<NotFiniteError>());
  EXPECT_EQ(smoother.timestamps(), twin.timestamps());

  feedChain(smoother, 4, 4);
  feedChain(twin, 4, 4);
  EXPECT_EQ(fingerprint(smoother.getISAM2()), fingerprint(twin.getISAM2()));
  expectScalar(smoother, X(2), 2, 3);
}

TEST(FixedLag, DropsAVariableThatNoFactorEverMentions) {
  const Key p = Symbol('p', 0);
  Smoother smoother(2.5);
  feedChain(smoother, 0, 1);
  smoother.update(Step().guess(p, 7.0), {{p, 1}});
  EXPECT_THAT(feedChain(smoother, 2, 3).undetermined.at(0).keys, ElementsAre(p));
  const ISAM2Result result = feedChain(smoother, 4, 4);
  EXPECT_THAT(result.marginalizedWithoutFactors, ElementsAre(p));
  EXPECT_EQ(result.marginalized.at<double>(p), 7);
  EXPECT_THAT(result.undetermined, IsEmpty());
  expectScalar(smoother, X(4), 4, 5);
}

// In a long window, what departs waits for its batch. A caller must not be able to tell.
TEST(FixedLag, VariablesDepartOneByOneFromALongWindow) {
  constexpr int kLength = 20;
  const Key p = Symbol('p', 0);
  Smoother smoother(WindowSize{kLength});
  feedChain(smoother, 0, kLength - 1);
  smoother.update(Step().guess(p, 7.0), {{p, 3}});
  std::size_t factorCount = kLength;
  for (int k = kLength; k < 3 * kLength; ++k) {
    const ISAM2Result result = feedChain(smoother, k, k);
    const int gone = k - kLength;
    ASSERT_EQ(result.marginalized.size(), gone == 3 ? 2 : 1);
    EXPECT_NEAR(result.marginalized.at<double>(X(gone)), gone, 1e-9);
    EXPECT_EQ(result.marginalizedWithoutFactors, gone == 3 ? KeyVector{p} : KeyVector());
    EXPECT_EQ(result.undetermined.size(), gone < 3 ? 1 : 0);
    EXPECT_EQ(smoother.calculateEstimate().size(), gone < 3 ? kLength + 1 : kLength);
    expectScalar(smoother, X(gone + 1), gone + 1, gone + 2);
    EXPECT_NEAR(smoother.getFactors().error(smoother.calculateEstimate()), 0, 1e-12);
    factorCount = factorCount + 1 + result.marginalFactors.size() - result.consumedFactors.size();
    EXPECT_EQ(smoother.getISAM2().factorCount(), factorCount);

    const auto isOutside = refusesWith<OutsideWindowError>(formatKey(X(gone)));
    Step fixing;
    fixing.fixVariables = {{X(gone)}};
    EXPECT_FALSE(smoother.valueExists(X(gone)));
    EXPECT_THAT([&] { return smoother.calculateEstimate<double>(X(gone)); }, isOutside);
    EXPECT_THAT([&] { return smoother.marginalCovariance(X(gone)); }, isOutside);
    EXPECT_THAT([&] { smoother.update(Step().prior(X(gone), 0.0)); }, isOutside);
    EXPECT_THAT([&] { smoother.update(fixing); }, isOutside);
  }
}

TEST(FixedLag, AKeyThatHasJustDepartedCanStartAnew) {
  Smoother smoother(20.0);
  feedChain(smoother, 0, 22);
  const std::string before = fingerprint(smoother.getISAM2());
  EXPECT_THAT([&] { smoother.update(Step().guess(X(1), 0.0).prior(X(1), double{NAN})); },
              refusesWith<NotFiniteError>());
  EXPECT_EQ(fingerprint(smoother.getISAM2()), before);

  const ISAM2Result result = smoother.update(Step().guess(X(1), 0.0).between(X(22), X(1), 5.0), {{X(1), 22}});
  EXPECT_THAT(result.marginalized, IsEmpty());
  EXPECT_EQ(result.consumedFactors.size(), 3);
  expectScalar(smoother, X(1), 27, 24);
  expectScalar(smoother, X(2), 2, 3);
}

TEST(FixedLag, RunsWithoutEndInFlatMemoryAndWork) {
  constexpr int kTenth = 100000;
  const auto heapInUse = [] {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  Smoother smoother(10.0);
  std::vector<std::size_t> work(10), memory(10);
  for (int k = 0; k < 10 * kTenth; ++k) {
    const ISAM2Result result = smoother.update(chainStep(k).prior(X(k), 1.0 * k), {{X(k), k}});
    work[k / kTenth] += result.variablesReeliminated + result.factorsLinearized;
    if (k % kTenth == kTenth - 1) memory[k / kTenth] = heapInUse();
  }
  expectScalar(smoother, X(10 * kTenth - 1), 10 * kTenth - 1, (std::sqrt(5.0) - 1) / 2);
  EXPECT_EQ(smoother.calculateEstimate().size(), 11);
  EXPECT_LE(work[9], work[1] * 11 / 10);
  EXPECT_LE(memory[9], memory[1] + 4096);
}

TEST(FixedLag, CountsDistinctStampsOrUpdates) {
  Smoother byUpdates(WindowSize{2});
  for (int k = 0; k < 5; ++k) {
    byUpdates.update(chainStep(k).guess(L(k), 0.0).between(X(k), L(k), 1.0));
    byUpdates.update();
  }
  EXPECT_THAT(byUpdates.calculateEstimate().keys(), ElementsAre(L(3), L(4), X(3), X(4)));

  Smoother byStamps(WindowSize{3});
  for (int k = 0; k < 6; ++k) byStamps.update(chainStep(k), {{X(k), k * k}});
  EXPECT_THAT(byStamps.calculateEstimate().keys(), ElementsAre(X(3), X(4), X(5)));
  EXPECT_THAT(byStamps.update(chainStep(6), {{X(3), 25}, {X(6), 36}}).marginalized, IsEmpty());
  EXPECT_THAT(byStamps.update(chainStep(7), {{X(7), 49}}).marginalized.keys(), ElementsAre(X(4)));

  EXPECT_THAT([] { Smoother(WindowSize{0}); }, refusesWith<InvalidArgumentError>("size is 0"));
  EXPECT_THAT([] { Smoother(-1.0); }, refusesWith<InvalidArgumentError>("lag"));
}

TEST(FixedLag, KeepsChosenVariablesUntilTheyAreReleased) {
  Smoother smoother(1.0);
  smoother.keep(X(0));
  feedChain(smoother, 0, 3);
  EXPECT_THAT(smoother.calculateEstimate().keys(), ElementsAre(X(0), X(2), X(3)));
  smoother.update(Step().between(X(0), X(3), 3.4));
  expectScalar(smoother, X(2), 2.2, 2);
  smoother.keep(X(2));
  smoother.release(X(0));
  EXPECT_THAT(feedChain(smoother, 4, 4).marginalized.keys(), ElementsAre(X(0)));

  Step dismissal = chainStep(5);
  dismissal.marginalize = {X(2), X(3)};
  smoother.update(dismissal, {{X(5), 5}});
  EXPECT_THAT(smoother.keptKeys(), IsEmpty());
  expectScalar(smoother, X(5), 5.3, 3.75);

  Step removal = chainStep(6);
  removal.removeVariables = {X(4)};
  EXPECT_THAT(smoother.update(removal, {{X(6), 6}}).marginalized, IsEmpty());
  EXPECT_THAT(smoother.timestamps(), ElementsAre(Pair(X(5), 5), Pair(X(6), 6)));
}

template <class Pose>
void expectToTrackTheFullSmoother(const ISAM2Params& params) {
  Smoother smoother(41.0, params);
  ISAM2 full;
  int k = 0;
  for (const Step& step : wander<Pose>(3, 150)) {
    smoother.update(step, {{X(k), k}});
    ++k;
    step.into(full);
  }
  full.converge();
  smoother.converge();
  const Vector error =
      full.calculateEstimate<Pose>(X(k - 1)).localCoordinates(smoother.calculateEstimate<Pose>(X(k - 1)));
  const Matrix covariance = full.marginalCovariance(X(k - 1));
  EXPECT_LT((error.array() / covariance.diagonal().array().sqrt()).abs().maxCoeff(), 0.2);
  EXPECT_TRUE(smoother.marginalCovariance(X(k - 1)).isApprox(covariance, 0.1));
}

TEST(FixedLag, StaysWithinAFractionOfASigmaOfTheFullSmoother) {
  ISAM2Params dogleg;
  dogleg.doglegRadius = 1;
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.01, 1, 1e-4), dogleg}) {
    expectToTrackTheFullSmoother<Pose2>(params);
    expectToTrackTheFullSmoother<Pose3>(params);
  }
}

}  // namespace
}  // namespace bonsam::scenes
