#include "src/cli/progress_bar.h"

#include <unistd.h>

#include <iostream>
#include <string>

namespace bonsam::cli {

ProgressBar::ProgressBar() : onTerminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (onTerminal_) std::cerr << "\r\033[K";
}

void ProgressBar::show(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 40;
  if (!onTerminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < nextDrawing_) return;
  nextDrawing_ = now + std::chrono::milliseconds(100);
  const std::size_t filled = kWidth * done / total;
  std::cerr << "\r[" + std::string(filled, '#') + std::string(kWidth - filled, ' ') + "] " + std::to_string(done) +
                   " / " + std::to_string(total);
}

}  // namespace bonsam::cli
