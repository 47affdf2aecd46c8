// The most floating-point operations that one core does in a second: independent multiply-adds on registers.

#include "benchmarks/fronts.h"

// As in the kernels, which hold arrays of vectors too.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/fma_peak.cpp"
#include <hwy/foreach_target.h>  // Compiles this file again for each instruction set.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bonsam::benchmarks::HWY_NAMESPACE {

void multiplyAndAdd(benchmark::State& state) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int kChains = 12;  // Enough to hide the latency, and few enough for 16 registers.
  constexpr int kRounds = 10'000;
  const hn::ScalableTag<double> tag;
  for ([[maybe_unused]] auto iteration : state) {
    double half = 0.5;
    benchmark::DoNotOptimize(half);
    const auto factor = hn::Set(tag, half);
    hn::Vec<decltype(tag)> chains[kChains];
    for (int c = 0; c < kChains; ++c) chains[c] = hn::Iota(tag, c + 2);
    for (int round = 0; round < kRounds; ++round) {
      for (auto& chain : chains) chain = hn::MulAdd(chain, factor, factor);
    }
    for (int c = 1; c < kChains; ++c) chains[0] = hn::Add(chains[0], chains[c]);
    benchmark::DoNotOptimize(hn::GetLane(hn::SumOfLanes(tag, chains[0])));
  }
  reportFlops(state, 2.0 * kChains * kRounds * static_cast<double>(hn::Lanes(tag)));
  state.SetLabel(hwy::TargetName(HWY_TARGET));
}

}  // namespace bonsam::benchmarks::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bonsam::benchmarks {

HWY_EXPORT(multiplyAndAdd);

void fmaPeak(benchmark::State& state) { HWY_DYNAMIC_DISPATCH(multiplyAndAdd)(state); }
BENCHMARK(fmaPeak);

}  // namespace bonsam::benchmarks
#endif
