#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace bonsam::cli {

/// The standard fixes its engines' output but not its distributions', so those are written out here.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// An independent sequence.
  Random fork() { return Random(engine_()); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return uniform() < probability; }

  /// Standard normal, by Box and Muller's method.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace bonsam::cli
