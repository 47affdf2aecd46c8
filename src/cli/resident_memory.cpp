#include "src/cli/resident_memory.h"

#include <algorithm>
#include <fstream>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace bonsam::cli {
namespace {

std::optional<std::size_t> statusBytes(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::size_t kibibytes = 0;
  for (std::string word; status >> word;)
    if (word == name && status >> kibibytes) return kibibytes * 1024;
  return std::nullopt;
}

}  // namespace

ResidentMemoryGrowth::ResidentMemoryGrowth() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  constexpr char kResetPeak = '5';  // See clear_refs in proc(5).
  if (std::ofstream("/proc/self/clear_refs").put(kResetPeak).flush()) start_ = statusBytes("VmRSS:");
}

std::optional<std::size_t> ResidentMemoryGrowth::bytes() const {
  const std::optional<std::size_t> peak = statusBytes("VmHWM:");
  if (!start_ || !peak) return std::nullopt;
  return std::max(*peak, *start_) - *start_;
}

}  // namespace bonsam::cli
