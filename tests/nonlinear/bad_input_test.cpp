#include "tests/nonlinear/scenes.h"
#include "tests/nonlinear/user_factors.h"

namespace bonsam::scenes {
namespace {

/// The chain refuses `bad`, and then takes a good update just as a chain that never saw it.
template <class Exception, class... Words>
void expectRefused(const Step& bad, const Words&... words) {
  ISAM2 isam = chain();
  EXPECT_THAT([&] { bad.into(isam); }, refusesWith<Exception>(words...));
  ISAM2 untouched = chain();
  const Step good = Step().guess(X(4), 0.0).between(X(3), X(4), 1.0);
  EXPECT_EQ(good.into(isam).newFactorHandles[0], good.into(untouched).newFactorHandles[0]);
  EXPECT_EQ(fingerprint(isam), fingerprint(untouched));
  expectScalars(isam, {0, 1, 2, 3, 4}, {1, 2, 3, 4, 5});
}

TEST(BadInput, KeysMustBeKnownAndNew) {
  expectRefused<UnknownKeyError>(Step().guess(X(4), 9.0).between(X(3), X(4), 1.0).between(X(4), X(9), 1.0), "x9",
                                 "new factor 1");
  expectRefused<DuplicateKeyError>(Step().guess(L(4), 9.0).guess(X(3), 3.0), "x3");
  expectRefused<DuplicateKeyError>(Step().between(X(2), X(2), 1.0), "x2", "twice");
}

TEST(BadInput, TypesMustMatch) {
  expectRefused<WrongTypeError>(Step().prior(X(1), Pose2(), sigma(1, 3)), "x1", "Pose2");
  const ISAM2 isam = chain();
  EXPECT_THAT([&] { (void)isam.calculateEstimate<Pose3>(X(1)); }, refusesWith<WrongTypeError>("x1", "Pose3"));
  EXPECT_THAT([&] { (void)isam.calculateEstimate<double>(X(7)); }, refusesWith<UnknownKeyError>("x7"));
  EXPECT_THAT([&] { (void)isam.marginalCovariance(X(7)); }, refusesWith<UnknownKeyError>("x7"));
}

TEST(BadInput, NumbersMustBeFinite) {
  expectRefused<NotFiniteError>(Step().guess(X(4), 4.0).between(X(3), X(4), double{NAN}), "new factor 0", "x3, x4");
  expectRefused<NotFiniteError>(Step().guess(X(4), double{INFINITY}).between(X(3), X(4), 1.0), "x4");
  expectRefused<NotFiniteError>(Step().prior(X(1), 1e200), "x1", "too large");
}

TEST(BadInput, ANullFactorIsRefused) {
  Step step;
  step.newFactors.resize(1);
  expectRefused<InvalidArgumentError>(step, "new factor 0", "null");
}

TEST(BadInput, EditsAreCheckedToo) {
  Step overwrite;
  overwrite.overwriteValues.insert(X(1), Pose2());
  expectRefused<WrongTypeError>(overwrite, "x1");
  Step fix;
  fix.fixVariables = {{X(1), {0}}, {X(2), {1}}};
  expectRefused<DimensionError>(fix, "axis 1 of x2");
  Step removal;
  removal.removeVariables = {X(3), X(3)};
  expectRefused<DuplicateKeyError>(removal, "x3");
  removal.removeVariables = {X(3)};
  expectRefused<UnknownKeyError>(removal.prior(X(3), 0.0), "x3");
}

TEST(BadInput, AFactorThatGoesBadLaterIsNamedAndCanBeRemoved) {
  for (const ISAM2Params& params : {ISAM2Params(), withThresholds(0.01, 1, 0)}) {
    ISAM2 isam = chain(params);
    bool isBad = false;
    const auto hook = [&](double residual) { return isBad ? NAN : residual; };
    const FactorHandle handle = Step().add<HookedStep>(X(0), X(3), 3.0, hook).into(isam).newFactorHandles[0];
    isBad = true;
    try {
      ISAM2Edit restart;
      restart.overwriteValues.insert(X(3), 7.0);
      isam.update(restart);
      ADD_FAILURE() << "not refused";
    } catch (const NotFiniteError& error) {
      EXPECT_EQ(error.factor(), handle);
      EXPECT_THAT(error.what(), testing::HasSubstr("HookedStep(x0, x3)"));
    }
    EXPECT_THROW(isam.converge(), NotFiniteError);
    for (int i = 0; i < 4; ++i) EXPECT_NEAR(isam.calculateEstimate<double>(X(i)), i, 1e-9);
    Step().remove(handle).into(isam);
    expectChain(isam);
    closeLoop(isam);
    expectLoop(isam);
  }
}

TEST(BadInput, AStaleHandleNeverNamesAnotherFactor) {
  ISAM2 isam = chain();
  const FactorHandle closure = closeLoop(isam);
  EXPECT_THAT([&] { Step().remove(closure).remove(closure).into(isam); }, refusesWith<UnknownHandleError>("twice"));
  expectLoop(isam);
  Step().remove(closure).into(isam);
  expectChain(isam);
  const FactorHandle other = closeLoop(isam);
  EXPECT_THROW(Step().remove(closure).into(isam), UnknownHandleError);
  expectLoop(isam);

  ISAM2 empty;
  EXPECT_THROW(Step().remove(closure).into(empty), UnknownHandleError);
  isam.reset();
  for (int i = 0; i < 8; ++i) Step().guess(i, 0.0).prior(i, 0.0).into(isam);
  EXPECT_FALSE(isam.factorExists(other));
}

}  // namespace
}  // namespace bonsam::scenes
