#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <ostream>
#include <thread>
#include <vector>

#include "bayestree/kernels/kernels.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::test {

struct KernelTarget {
  const char* name;
  const bayestree::Kernels* kernels;
};

inline std::ostream& operator<<(std::ostream& stream, const KernelTarget& target) { return stream << target.name; }

/// The instruction sets that both the processor and the library have, the plainest first.
inline std::vector<KernelTarget> kernelTargets() {
  std::vector<KernelTarget> targets;
  const auto supported = hwy::SupportedAndGeneratedTargets();
  for (auto target = supported.rbegin(); target != supported.rend(); ++target) {
    hwy::SetSupportedTargetsForTest(*target);
    const bayestree::Kernels* kernels = &bayestree::selectKernels();
    const auto isSame = [&](const KernelTarget& known) { return known.kernels == kernels; };
    if (std::none_of(targets.begin(), targets.end(), isSame)) targets.push_back({hwy::TargetName(*target), kernels});
  }
  hwy::SetSupportedTargetsForTest(0);
  return targets;
}

/// Aligned doubles that start as NaN, with the slack that kernels may use, between two zones that they may not touch.
class Poisoned {
 public:
  explicit Poisoned(std::size_t size) : size_(size) {
    // Signalling, so that even adding zero changes the bits.
    storage_.assign(size + bayestree::kVectorSlack + 2 * kGuard, std::numeric_limits<double>::signaling_NaN());
    std::memcpy(guard_, storage_.data(), sizeof(guard_));
  }
  ~Poisoned() {
    EXPECT_TRUE(hasSameBits(storage_.data(), guard_, kGuard)) << "written before the start";
    EXPECT_TRUE(hasSameBits(storage_.end() - kGuard, guard_, kGuard)) << "written past the end";
  }

  double* data() { return storage_.data() + kGuard; }
  double& operator[](std::size_t i) { return data()[i]; }
  std::vector<double> contents() { return {data(), data() + size_}; }

 private:
  static constexpr std::size_t kGuard = 64;
  static bool hasSameBits(const void* a, const void* b, std::size_t count) {
    return std::memcmp(a, b, count * sizeof(double)) == 0;
  }

  std::size_t size_;
  bayestree::Buffer<double> storage_;
  double guard_[kGuard];
};

inline std::atomic<int> parallelCalls{0};

/// A ParallelFor on two threads that runs from the last index to the first.
inline void backwardsOnTwoThreads(int count, void (*body)(const void*, int), const void* context) {
  ++parallelCalls;
  std::atomic<int> next{count};
  const auto work = [&] {
    for (int i = --next; i >= 0; i = --next) body(context, i);
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace bonsam::test
