#pragma once

#include <type_traits>

namespace bonsam::bayestree {

/// Calls `body(dim)`, with a compile-time constant for the block sizes that dominate, so that its loops unroll.
template <class Body>
[[gnu::always_inline]] inline auto withDimension(int dim, Body&& body) {
  if (dim == 3) return body(std::integral_constant<int, 3>());
  if (dim == 6) return body(std::integral_constant<int, 6>());
  return body(dim);
}

}  // namespace bonsam::bayestree
