// A program of its own, because it replaces the global allocator to count, and to fail on demand.

#include <malloc.h>
#include <pthread.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/nonlinear/scenes.h"
#include "tests/nonlinear/user_factors.h"

namespace {

std::atomic<long> allocations{0};
std::atomic<long> liveBytes{0};
std::atomic<long> failAt{-1};

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = nullptr;
  if (allocations++ == failAt || posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  liveBytes += static_cast<long>(malloc_usable_size(memory));
  return memory;
}

void release(void* memory) noexcept {
  liveBytes -= static_cast<long>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new[](std::size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, std::max(static_cast<std::size_t>(alignment), sizeof(void*)));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete[](void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept { release(memory); }

namespace bonsam::scenes {
namespace {

/// A map, and an update to it that makes every kind of edit, loses rank and switches to QR.
struct Scene {
  explicit Scene(const ISAM2Params& params, const std::function<double(double)>& hook) : isam(params) {
    for (const Step& step : wander<Pose2>(1, 28)) step.into(isam);
    Step().guess(1, 0.0).guess(2, 0.0).prior(1, 0.0).add<HookedStep>(1, 2, 1.0, hook).into(isam);
    update.guess(L(50), Point2(1, 1)).add<RangeFactor<Pose2, Point2>>(X(20), L(50), 3.0, sigma(0.1));
    update.between(X(2), X(27), Pose2(1, 2, 0.5), sigma(0.05, 3)).guess(3, 9.0).add<HookedStep>(2, 3, 1.0, hook);
    update.prior(3, 5.0, sigma(1e-9)).remove(isam.factorHandles(X(14)).back());
    update.removeVariables = {X(9)};
    update.changeNoise = {{isam.factorHandles(X(5)).front(), sigma(1, 3)}};
    update.overwriteValues.insert(1, 0.25);
    update.marginalize = {X(3), X(17)};
    update.fixVariables = {{X(12), {2}}};
  }

  ISAM2 isam;
  Step update;
};

std::vector<ISAM2Params> variedParams() {
  std::vector<ISAM2Params> all{ISAM2Params(), withThresholds(0.01, 10, 1e-3), withThresholds(0.01, 1, 1e-3)};
  all.back().doglegRadius = 1;
  return all;
}

/// Makes the update fail at each point in turn, by `arm(n)`, until it gets through.
template <class Arm>
void expectEveryFailureUndone(const Scene& scene, int leastFailures, const Arm& arm) {
  const std::string before = fingerprint(scene.isam);
  ISAM2 undisturbed = scene.isam;
  scene.update.into(undisturbed);
  const std::string after = fingerprint(undisturbed);
  for (int n = 0;; ++n) {
    ISAM2 isam = scene.isam;  // A copy's workspace is empty, so it allocates all that an update can.
    try {
      arm(n);
      scene.update.into(isam);
      arm(-1);
      EXPECT_GE(n, leastFailures);
      return;
    } catch (const std::bad_alloc&) {
      arm(-1);
    }
    ASSERT_EQ(fingerprint(isam), before) << "failure " << n;
    scene.update.into(isam);
    ASSERT_EQ(fingerprint(isam), after) << "failure " << n;
  }
}

TEST(Failures, AtEveryAllocationLeaveTheStateAsItWas) {
  for (const ISAM2Params& params : variedParams()) {
    expectEveryFailureUndone(Scene(params, [](double residual) { return residual; }), 50,
                             [](int n) { failAt = n < 0 ? -1 : allocations + n; });
  }
}

TEST(Failures, AtEveryCallOfAUsersFactorLeaveTheStateAsItWas) {
  int callsLeft = -1;
  const auto hook = [&](double residual) { return callsLeft-- == 0 ? throw std::bad_alloc() : residual; };
  for (const ISAM2Params& params : variedParams()) {
    expectEveryFailureUndone(Scene(params, hook), 2, [&](int n) { callsLeft = n; });
  }
}

TEST(Memory, TakingATrialBackAllocatesNothing) {
  Scene scene({}, [](double residual) { return residual; });
  scene.isam.beginTrial();
  scene.update.into(scene.isam);
  EXPECT_TRUE(scene.isam.calculateEstimate().exists(3));
  const long before = allocations;
  scene.isam.undoTrial();
  EXPECT_EQ(allocations, before);
}

TEST(Memory, AMillionAdditionsAndRemovalsAllocateNothingOnceWarm) {
  ISAM2 isam = chain();
  const Step add = Step().between(X(0), X(3), 3.4).guess(L(0), 0.0).between(X(1), L(0), 1.0);
  Step remove = Step().remove({});
  remove.removeVariables = {L(0)};
  const Step closeOnly = Step().between(X(0), X(3), 3.4);
  Step openOnly = Step().remove({});
  long warmAllocations = 0;
  for (int cycle = 0; cycle < 1000000; ++cycle) {
    if (cycle == 100) warmAllocations = allocations;
    openOnly.removeFactors[0] = closeOnly.into(isam).newFactorHandles[0];
    ASSERT_NEAR(isam.calculateEstimate<double>(X(3)), 3.3, 1e-9);
    openOnly.into(isam);
    ASSERT_NEAR(isam.calculateEstimate<double>(X(3)), 3, 1e-9);
  }
  EXPECT_EQ(allocations, warmAllocations);

  long warmBytes = 0;
  for (int cycle = 0; cycle < 20000; ++cycle) {
    if (cycle == 100) warmBytes = liveBytes;
    remove.removeFactors[0] = add.into(isam).newFactorHandles[0];
    remove.into(isam);
  }
  EXPECT_EQ(liveBytes, warmBytes);
  expectChain(isam);
}

void buildCloseCopyAndDestroyAMillionPoses() {
  constexpr int kPoses = 1000000;
  const SharedNoiseModel noise = noiseModel::Diagonal::Sigmas(Vector3(0.1, 0.1, 0.01));
  const long bytesBefore = liveBytes;
  ISAM2 isam;
  Step().guess(0, Pose2()).prior(0, Pose2(), noise).into(isam);
  std::size_t mostReeliminated = 0;
  for (int i = 1; i <= kPoses; ++i) {
    const ISAM2Result result = Step().guess(i, Pose2(i, 0, 0)).between(i - 1, i, Pose2(1, 0, 0), noise).into(isam);
    if (i > 20000) mostReeliminated = std::max(mostReeliminated, result.variablesReeliminated);
  }
  EXPECT_LE(mostReeliminated, 16U);
  EXPECT_LT(liveBytes - bytesBefore, 1200L * kPoses);
  const double n = kPoses;
  EXPECT_NEAR(isam.marginalCovariance(kPoses)(1, 1) / (0.01 * (n + 1) + 1e-4 * n * (n + 1) * (2 * n + 1) / 6), 1, 1e-4);
  EXPECT_NEAR(isam.marginalCovariance(0)(1, 1), 0.01, 1e-6);

  Step().between(0, kPoses, Pose2(n + 1, 0, 0), noise).into(isam);
  const ISAM2 copy = isam;
  EXPECT_NEAR(copy.calculateEstimate().at<Pose2>(kPoses / 2).x(), n / 2 + 0.5, 1e-4);
}

TEST(Memory, ADeepTreeNeedsOnlyASmallStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024);
  pthread_t thread{};
  const auto run = [](void* /*unused*/) -> void* {
    buildCloseCopyAndDestroyAMillionPoses();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, run, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace
}  // namespace bonsam::scenes
