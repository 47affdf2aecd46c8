#pragma once

#include <cstdint>

#include "bayestree/kernels/kernels.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// Constrained fill-reducing orderings. Each returns the variables, first eliminated first, valid until the next call.
class Orderer {
 public:
  explicit Orderer(const Kernels& kernels) : kernels_(&kernels) {}

  /// By the method that suits the problem's size.
  Span<const int> order(const OrderingProblem& problem);

  Span<const int> orderByFill(const OrderingProblem& problem);
  Span<const int> orderByCcolamd(const OrderingProblem& problem);

 private:
  const Kernels* kernels_;
  Buffer<int> order_, indices_, groups_, cursors_;
  Buffer<std::uint64_t> bits_;
};

}  // namespace bonsam::bayestree
