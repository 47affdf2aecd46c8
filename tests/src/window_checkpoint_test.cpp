#include "bonsam/io/window_checkpoint.h"

#include "tests/src/checkpoint_samples.h"
#include "tests/src/file_fixture.h"

namespace bonsam::scenes {
namespace {

using WindowCheckpoint = test::FileFixture;

TEST_F(WindowCheckpoint, HoldsMarginalsFrozenPointsStampsAndKeptKeys) {
  const std::vector<Step> steps = wander<Pose2>(3, 120);
  for (IncrementalFixedLagSmoother saved :
       {IncrementalFixedLagSmoother(41.0), IncrementalFixedLagSmoother(WindowSize{42})}) {
    saved.keep(X(5));
    saved.keep(X(70));
    for (int k = 0; k < 60; ++k) saved.update(steps[k], {{X(k), k}});
    saveCheckpoint(path("state"), saved, {}, {{"mine", "bytes"}});
    Checkpoint checkpoint = loadCheckpoint(path("state"), typesOfThisProgram());
    EXPECT_EQ(checkpoint.attachments.at("mine"), "bytes");
    IncrementalFixedLagSmoother loaded = restoreSmoother(std::move(checkpoint));
    // Covariances come from the Jacobians, and so would show a frozen point that was lost.
    EXPECT_TRUE(loaded.marginalCovariance(X(59)).isApprox(saved.marginalCovariance(X(59)), 1e-9));

    for (int k = 60; k < 120; ++k) {
      const Values departed = saved.update(steps[k], {{X(k), k}}).marginalized;
      ASSERT_TRUE(loaded.update(steps[k], {{X(k), k}}).marginalized.equals(departed, 1e-2)) << "step " << k;
    }
    EXPECT_TRUE(fingerprint(loaded.getISAM2()) == fingerprint(saved.getISAM2()));
    EXPECT_EQ(loaded.timestamps(), saved.timestamps());
    EXPECT_THAT(loaded.keptKeys(), testing::ElementsAre(X(5), X(70)));
  }
}

TEST_F(WindowCheckpoint, RefusesAWindowThatIsMissingOrDoesNotFit) {
  EXPECT_THAT([] { return restoreSmoother({chain(), {}}); }, refusesWith<FormatError>("no window"));

  IncrementalFixedLagSmoother smoother(1.0);
  smoother.update(Step().guess(L(0), 0.0), {{L(0), 0}});
  saveCheckpoint(path("state"), smoother);
  const Attachments window = loadCheckpoint(path("state")).attachments;
  EXPECT_THAT([&] { return restoreSmoother({chain(), window}); }, refusesWith<FormatError>("on no variable"));
}

}  // namespace
}  // namespace bonsam::scenes
