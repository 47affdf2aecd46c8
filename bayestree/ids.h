#pragma once

#include <cstddef>
#include <cstdint>

namespace bonsam::bayestree {

enum class VariableId : std::uint32_t { None = UINT32_MAX };
enum class FactorId : std::uint32_t { None = UINT32_MAX };
enum class CliqueId : std::uint32_t { None = UINT32_MAX };

template <class Id>
constexpr std::size_t indexOf(Id id) {
  return static_cast<std::size_t>(id);
}

/// Marks a record as visited by one pass. Each pass draws a new one, so marks are never cleared or rolled back.
using Stamp = std::uint64_t;

}  // namespace bonsam::bayestree
