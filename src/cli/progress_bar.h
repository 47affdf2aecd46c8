#pragma once

#include <chrono>
#include <cstddef>

namespace bonsam::cli {

/// A bar on standard error, if that is a terminal. It erases itself on destruction.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Cheap enough to call at every step: it draws ten times a second at most.
  void show(std::size_t done, std::size_t total);

 private:
  bool onTerminal_;
  std::chrono::steady_clock::time_point nextDrawing_;
};

}  // namespace bonsam::cli
