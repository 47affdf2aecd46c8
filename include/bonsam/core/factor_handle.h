#pragma once

#include <cstdint>

namespace bonsam {

/// Names a factor in a solver and in that solver's copies. It never comes to name another factor.
enum class FactorHandle : std::uint64_t {};

}  // namespace bonsam
