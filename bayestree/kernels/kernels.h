#pragma once

#include <cstddef>
#include <cstdint>

#include "bonsam/core/span.h"

// The dense arithmetic, written once on Highway and picked for the processor at run time.
//
// Every matrix is stored by rows. For a clique of n scalars, of which the first f are frontal:
// - its front is the upper triangle of an n by n matrix, and `kExtraColumns` more;
// - its conditional is f packed rows. Row k starts at column k, with the variance of x_k given the later ones in place
//   of a unit diagonal, and ends with d_k: x_k + sum of U_kj x_j = d_k;
// - its marginal is the last n - f rows of the front, packed from the diagonal on, extra columns included.

namespace bonsam::bayestree {

enum ExtraColumn : int {
  kRightHandSide,
  kFirstProbe,  ///< The probes are random right-hand sides, which measure how elimination amplifies rounding.
  kSecondProbe,
  kStiffness,  ///< The diagonal of the Hessian before any elimination.
  kExtraColumns,
};

/// The doubles in the widest vector. Kernels read this far past the end of their inputs and write this far past the
/// end of their packed outputs.
inline constexpr int kVectorSlack = 8;

/// Where row `row` of a packed matrix starts, if its first row has `width` entries.
constexpr std::size_t packedOffset(std::size_t row, std::size_t width) { return row * width - row * (row - 1) / 2; }

/// A row length that keeps rows aligned and, being an odd number of cache lines, spreads a column over the cache.
constexpr int strideFor(int columns) { return ((columns + kVectorSlack - 1) / kVectorSlack | 1) * kVectorSlack; }

struct Front {
  double* data;  ///< Aligned to a cache line.
  int stride;
  int frontal;
  int size;

  [[nodiscard]] double* row(int index) const { return data + static_cast<std::ptrdiff_t>(index) * stride; }
};

/// Adjacent columns of a factor or marginal that land on adjacent columns of a front.
struct Run {
  int source;
  int target;
  int length;
};

/// Calls `body(context, i)` for each i below `count`, in any order and on any threads. Null means in order, here.
using ParallelFor = void (*)(int count, void (*body)(const void* context, int index), const void* context);

/// Rows sorted by their first nonzero column: `size` columns of A, then b.
struct Staircase {
  double* data;  ///< Aligned to a cache line.
  int stride;
  int size;
  const int* rowsUpTo;  ///< For each column, the number of rows that start at or before it.
  int* pivotRow;        ///< Out: for each column, the row of R that starts there, or -1.
  double* workspace;    ///< Aligned, of `workspaceFor(rows)` doubles.

  static constexpr int kPanelWidth = 6;
  static constexpr std::size_t workspaceFor(int rows) { return std::size_t{kPanelWidth} * strideFor(rows); }
  [[nodiscard]] double* row(int index) const { return data + static_cast<std::ptrdiff_t>(index) * stride; }
};

/// Variables 0 to n - 1, and sets of them that are coupled, to be ordered group by group.
struct OrderingProblem {
  Span<const int> groups;  ///< Of each variable; numbered from 0 with none empty.
  int groupCount;
  Span<const int> setStarts;  ///< Set i is `members[setStarts[i]]` up to `members[setStarts[i + 1]]`.
  Span<const int> members;

  [[nodiscard]] int variableCount() const { return static_cast<int>(groups.size()); }
  [[nodiscard]] int setCount() const { return static_cast<int>(setStarts.size()) - 1; }
  [[nodiscard]] Span<const int> set(int i) const {
    return {members.data() + setStarts[i], static_cast<std::size_t>(setStarts[i + 1] - setStarts[i])};
  }
};

struct Kernels {
  void (*clear)(const Front& front);

  /// Adds A'A, A'b and the stiffness of the rows [A | b], and returns b'b. The runs cover A's columns in order.
  double (*addRows)(const Front& front, const double* rows, int rowCount, int columns, Span<const Run> runs);

  /// Adds a marginal in Hessian form, of `size` scalars. The runs cover its columns in order, extra ones included.
  void (*addMarginal)(const Front& front, const double* marginal, int size, Span<const Run> runs);

  /// Partial Cholesky, without square roots. Leaves the frontal rows of the front unnormalised. Returns false at a
  /// pivot that is not positive.
  bool (*eliminate)(const Front& front, double* conditional, double* marginal, ParallelFor parallel);

  /// Makes row `index` of A from the entries of `source` from column `first` on, which `runs` cover. It is zero
  /// elsewhere, as far left of column `leading` as `triangularize` looks.
  void (*scatterRow)(const Staircase& rows, int index, int leading, const double* source, int first,
                     Span<const Run> runs);

  /// Householder QR, with row exchanges that keep light rows from being swamped by heavy ones. What lies left of a
  /// row's pivot afterwards is garbage.
  void (*triangularize)(const Staircase& rows, ParallelFor parallel);

  /// Fills the first `frontal` of the `size` entries of x from the rest. x needs room for `kVectorSlack + 1` more.
  void (*backSubstitute)(const double* conditional, int frontal, int size, double* x);

  /// Starts a clique's joint covariance, a full matrix with `extras` more columns. The separator's part and the first
  /// extra columns come from the parent's, where they are the targets of `runs`; the rest is zero.
  void (*gatherCovariance)(const Front& joint, int extras, const Front& parent, Span<const Run> runs);

  /// Completes that joint, with `variances` in place of the conditional's own. The extra columns are back-substituted,
  /// with their frontal entries as right-hand sides.
  void (*extendCovariance)(const Front& joint, int extras, const double* conditional, const double* variances);

  /// Greedy minimum fill on an adjacency matrix of bits. `order` gets the variables, first eliminated first.
  void (*orderByFill)(const OrderingProblem& problem, std::uint64_t* workspace, int* order);

  static constexpr int kMostOrderedByFill = 2048;
  /// In words; the workspace starts on a cache line.
  static constexpr std::size_t orderingWorkspaceFor(std::size_t n) { return (n + 16) * (n / 32 + 2); }
};

/// The kernels for the best instruction set that this processor has.
const Kernels& selectKernels();

}  // namespace bonsam::bayestree
