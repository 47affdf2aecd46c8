#include "bayestree/kernels/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

// Register tiles are arrays of vectors, which the sizeless vectors of SVE and RISC-V cannot be.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bayestree/kernels/kernels.cpp"
#include <hwy/foreach_target.h>  // Compiles this file again for each instruction set.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bonsam::bayestree::HWY_NAMESPACE {

#include "bayestree/kernels/vectors.inl"

#include "bayestree/kernels/assembly.inl"
#include "bayestree/kernels/cholesky.inl"
#include "bayestree/kernels/inverse.inl"
#include "bayestree/kernels/large_factor.inl"
#include "bayestree/kernels/minimum_fill.inl"
#include "bayestree/kernels/qr.inl"
#include "bayestree/kernels/solve.inl"

const Kernels* kernelTable() {
  static constexpr Kernels kTable{clear,         addRows,        addMarginal,      eliminate,        scatterRow,
                                  triangularize, backSubstitute, gatherCovariance, extendCovariance, orderByFill};
  return &kTable;
}

}  // namespace bonsam::bayestree::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bonsam::bayestree {

HWY_EXPORT(kernelTable);

const Kernels& selectKernels() { return *HWY_DYNAMIC_DISPATCH(kernelTable)(); }

}  // namespace bonsam::bayestree
#endif
