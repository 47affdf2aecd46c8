#pragma once

#include <cstddef>
#include <optional>

namespace bonsam::cli {

/// Measures how far this process's resident memory rises above its level at construction.
class ResidentMemoryGrowth {
 public:
  /// Hands freed memory back to the system, where reusing it would hide growth, and resets the kernel's peak counter.
  ResidentMemoryGrowth();

  /// The peak so far minus the starting level; nothing where the system has no resettable counter (only Linux does).
  [[nodiscard]] std::optional<std::size_t> bytes() const;

 private:
  std::optional<std::size_t> start_;
};

}  // namespace bonsam::cli
