#pragma once

#include "bayestree/forest.h"
#include "bayestree/kernels/kernels.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// Past this `SubtreeSummary::amplification`, Cholesky is not trusted. The bound that it puts on the covariances'
/// relative error is 2e-5, which leaves room for the probes to underestimate.
inline constexpr double kMostAmplification = 2e11;

/// A clique's factors and its children's marginals as one matrix [A | b], for elimination in square-root form.
struct StackedRows {
  Staircase matrix;
  int rowCount;
  const bool* isExact;  ///< For each row; null if none is.
  double rankTolerance;
  // For each column:
  double* firstProbe;
  double* secondProbe;
  double* stiffness;

  /// The size below which the rest of a frontal column is rounding noise. The probes tell how large the terms were
  /// that cancelled in it, whatever the lever arms and units.
  [[nodiscard]] double squaredNoise(int column) const {
    const double probed = firstProbe[column] * firstProbe[column] + secondProbe[column] * secondProbe[column];
    return rankTolerance * rankTolerance * (stiffness[column] + probed);
  }
  /// Carries the probes through the finished row `k` of the clique's conditional.
  void propagateProbes(Clique& clique, int k) const;
  /// Writes the extra columns of the clique's marginal, once all frontal rows are through.
  void storeExtras(Clique& clique) const;
};

/// Eliminates one clique at a time, in workspace of its own. It writes only to that clique's block, so that several
/// can work on one forest at once. The clique's children must be done.
class FrontEliminator {
 public:
  FrontEliminator(const Forest& forest, const Kernels& kernels) : forest_(&forest), kernels_(&kernels) {}

  /// False if there are exact rows, or if the result would lose too many digits.
  bool eliminateByCholesky(Clique& clique, ParallelFor parallel);
  /// False if there are exact rows or a free direction. The children must be in square-root form.
  bool eliminateByQr(Clique& clique, ParallelFor parallel);
  /// Starts the clique's summary, and stacks its rows. They stay valid until the next call.
  StackedRows stackRows(Clique& clique);

 private:
  void begin(Clique& clique);
  Span<const Run> runsOf(Span<const Member> members, int extraColumnsAt = -1);
  double addSquareRootMarginal(const Front& front, const Clique& child);
  template <class Add>
  void seedProbes(const Clique& clique, const Add& add) const;
  template <class Visit>
  void forEachRow(const Clique& clique, const Visit& visit);

  const Forest* forest_;
  const Kernels* kernels_;
  ChunkedArray<VariableId, int> columnOf_;
  Buffer<Run> runs_;
  Buffer<double> matrix_, scratch_, extras_;
  Buffer<int> rowsUpTo_, pivotRows_;
  Buffer<bool> isExact_;
};

}  // namespace bonsam::bayestree
