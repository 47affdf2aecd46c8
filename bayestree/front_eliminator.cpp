#include "bayestree/front_eliminator.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>

namespace bonsam::bayestree {
namespace {

/// What one pivot adds to `SubtreeSummary::amplification`. The stiffness is a floor that no unlucky probe can lower.
double amplificationOf(double variance, double stiffness, double firstProbe, double secondProbe) {
  return variance * std::max(stiffness, (firstProbe * firstProbe + secondProbe * secondProbe) / 2);
}

/// Rounding in single precision would pass for a faint anchor. Elsewhere the looser tolerance would do harm: a long
/// chain's true pivots are that small.
double rankToleranceOf(const Clique& clique) {
  const bool needsAnchor = clique.separatorDim() == 0 && !clique.subtree.anchored;
  return needsAnchor && clique.subtree.hasSinglePrecision ? 2e-6 : 2e-14;
}

/// Workspace whose old contents need not survive, with room for the kernels to overshoot.
double* scratchOf(Buffer<double>& buffer, std::size_t size) {
  buffer.clear();
  return buffer.resize(size + 2 * std::size_t{kVectorSlack});
}

}  // namespace

void StackedRows::propagateProbes(Clique& clique, int k) const {
  const double* row = clique.conditionalRow(k);
  const double first = firstProbe[k];
  const double second = secondProbe[k];
  clique.subtree.amplification += amplificationOf(row[k], stiffness[k], first, second);
  for (int j = k + 1, size = clique.dim; j < size; ++j) {
    firstProbe[j] -= row[j] * first;
    secondProbe[j] -= row[j] * second;
  }
}

void StackedRows::storeExtras(Clique& clique) const {
  for (int i = 0, column = clique.frontalDim; column < clique.dim; ++i, ++column) {
    double* extras = clique.marginalRow(i) + clique.separatorDim();
    extras[kFirstProbe] = firstProbe[column];
    extras[kSecondProbe] = secondProbe[column];
    extras[kStiffness] = stiffness[column];
  }
}

/// Lays out the front, and sums up the subtree as far as it is known before elimination.
inline void FrontEliminator::begin(Clique& clique) {
  int column = 0;
  for (const Member& member : clique.members()) {
    columnOf_.reach(member.variable) = column;
    column += member.dim;
  }
  SubtreeSummary summary;
  summary.work = eliminationWork(clique.frontalDim, clique.separatorDim());
  std::uint64_t firstBirth = UINT64_MAX;
  const auto offerOldest = [&](VariableId id) {
    const std::uint64_t birth = forest_->variables[id].birth;
    summary.oldest = birth < firstBirth ? id : summary.oldest;
    firstBirth = std::min(firstBirth, birth);
  };
  for (const Member& frontal : clique.frontals()) offerOldest(frontal.variable);
  for (const CliqueId id : clique.children()) {
    const SubtreeSummary& below = forest_->clique(id).subtree;
    summary.cost += below.cost;
    summary.amplification += below.amplification;
    summary.work += below.work;
    summary.freeDirections += below.freeDirections;
    summary.anchored |= below.anchored;
    summary.hasSinglePrecision |= below.hasSinglePrecision;
    offerOldest(below.oldest);
  }
  for (const FactorId id : clique.factors()) {
    const Factor& factor = forest_->factors[id];
    summary.anchored |= factor.isAnchor && factor.rowCount > 0;
    summary.hasSinglePrecision |= factor.isSinglePrecision;
  }
  clique.subtree = summary;
  clique.ownFreeDirections = 0;
  clique.passesExactRows = false;
}

inline Span<const Run> FrontEliminator::runsOf(Span<const Member> members, int extraColumnsAt) {
  Run* runs = runs_.resize(members.size() + 1);
  int last = -1;
  int source = 0;
  int expected = -1;
  int start = 0;
  const auto append = [&](int target, int length) {
    const bool continues = target == expected;
    last += static_cast<int>(!continues);
    start = continues ? start : source;
    source += length;
    expected = target + length;
    runs[last] = {start, expected - (source - start), source - start};
  };
  for (const Member& member : members) append(columnOf_[member.variable], member.dim);
  if (extraColumnsAt >= 0) append(extraColumnsAt, kExtraColumns);
  return {runs, static_cast<std::size_t>(last + 1)};
}

/// Calls `add(k, first, second)` with two numbers of unit variance for each frontal scalar. They depend only on which
/// variable it is, so that results repeat.
template <class Add>
void FrontEliminator::seedProbes(const Clique& clique, const Add& add) const {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  constexpr double kToUnitVariance = 1.7320508075688772 / 2147483648.0;
  int k = 0;
  for (const Member& frontal : clique.frontals()) {
    std::uint64_t bits = (forest_->variables[frontal.variable].birth + 1) * kGoldenRatio;
    for (int axis = 0; axis < frontal.dim; ++axis) {
      bits = (bits ^ bits >> 29U) * kGoldenRatio;
      add(k++, static_cast<std::int32_t>(bits >> 32U) * kToUnitVariance,
          static_cast<std::int32_t>(bits >> 8U) * kToUnitVariance);
    }
  }
}

bool FrontEliminator::eliminateByCholesky(Clique& clique, ParallelFor parallel) {
  begin(clique);
  SubtreeSummary& summary = clique.subtree;
  if (summary.amplification > kMostAmplification) return false;
  const int size = clique.dim;
  const int stride = strideFor(size + kExtraColumns);
  const Front front{scratchOf(matrix_, static_cast<std::size_t>(size) * stride), stride, clique.frontalDim, size};
  kernels_->clear(front);
  for (const CliqueId id : clique.children()) {
    const Clique& child = forest_->clique(id);
    if (child.passesExactRows) return false;
    if (child.form == Form::Hessian) {
      kernels_->addMarginal(front, child.marginal, child.separatorDim(), runsOf(child.separator(), size));
    } else {
      summary.cost += addSquareRootMarginal(front, child);
    }
  }
  for (const FactorId id : clique.factors()) {
    const Factor& factor = forest_->factors[id];
    if (factor.exactRows > 0) return false;
    summary.cost += kernels_->addRows(front, factor.rows(), factor.rowCount, factor.columns, runsOf(factor.members()));
  }
  double* stiffness = clique.stiffness();
  seedProbes(clique, [&](int k, double first, double second) {
    double* extras = front.row(k) + size;
    stiffness[k] = std::exchange(extras[kStiffness], 0);  // Zero here keeps elimination from changing that column.
    const double scale = std::sqrt(stiffness[k]);
    extras[kFirstProbe] += scale * first;
    extras[kSecondProbe] += scale * second;
  });

  if (!kernels_->eliminate(front, clique.conditional(), clique.marginal, parallel)) return false;

  double explained = 0;
  double amplification = 0;
  const double* variance = clique.conditional();
  for (int k = 0; k < front.frontal; variance += size + 1 - k, ++k) {
    const double* extras = front.row(k) + size;
    explained += extras[kRightHandSide] * extras[kRightHandSide] * *variance;
    amplification += amplificationOf(*variance, stiffness[k], extras[kFirstProbe], extras[kSecondProbe]);
  }
  summary.cost -= explained;
  summary.amplification += amplification;
  if (!(summary.amplification <= kMostAmplification)) return false;
  clique.form = Form::Hessian;
  return true;
}

double FrontEliminator::addSquareRootMarginal(const Front& front, const Clique& child) {
  const int size = child.separatorDim();
  const std::size_t columns = size + 1;
  double* rows = scratchOf(scratch_, size * columns);
  for (int i = 0; i < size; ++i) {
    std::copy(child.marginalRow(i) + i, child.marginalRow(i) + columns, std::fill_n(rows + i * columns, i, 0.0));
  }
  const Span<const Run> runs = runsOf(child.separator());
  const auto forEachColumn = [&](const auto& visit) {
    for (const Run& run : runs) {
      for (int j = 0; j < run.length; ++j) {
        visit(front.row(run.target + j) + front.size, child.marginalRow(run.source + j) + size);
      }
    }
  };
  // The stiffness is that of the factors below, not of these rows.
  extras_.clear();
  forEachColumn([&](const double* to, const double* from) { extras_.push_back(to[kStiffness] + from[kStiffness]); });
  const double cost = kernels_->addRows(front, rows, size, size + 1, runs);
  const double* stiffness = extras_.data();
  forEachColumn([&](double* to, const double* from) {
    to[kFirstProbe] += from[kFirstProbe];
    to[kSecondProbe] += from[kSecondProbe];
    to[kStiffness] = *stiffness++;
  });
  return cost;
}

/// Calls `visit(row, first, b, runs, leading, isExact)` for each row of the clique's children and factors. The row's
/// entries run from its column `first` to `b`; `runs` starts at the run that holds `first`, and `leading` is the least
/// column of the front that the row reaches.
template <class Visit>
void FrontEliminator::forEachRow(const Clique& clique, const Visit& visit) {
  for (const CliqueId id : clique.children()) {
    const Clique& child = forest_->clique(id);
    const Span<const Run> runs = runsOf(child.separator());
    int leading = INT_MAX;
    for (std::size_t r = runs.size(); r-- > 0;) {
      for (int j = runs[r].length - 1; j >= 0; --j) {
        const int i = runs[r].source + j;
        const double* row = child.marginalRow(i);
        leading = std::min(leading, runs[r].target + j);
        if (row[i] == 0) continue;
        visit(row, i, child.separatorDim(), Span<const Run>(&runs[r], runs.size() - r), leading,
              child.passesExactRows && child.exactRows()[i]);
      }
    }
  }
  for (const FactorId id : clique.factors()) {
    const Factor& factor = forest_->factors[id];
    const Span<const Run> runs = runsOf(factor.members());
    int leading = INT_MAX;
    for (const Run& run : runs) leading = std::min(leading, run.target);
    const double* row = factor.rows();
    for (int i = 0; i < factor.rowCount; ++i, row += factor.columns) {
      visit(row, 0, factor.columns - 1, runs, leading, i < factor.exactRows);
    }
  }
}

StackedRows FrontEliminator::stackRows(Clique& clique) {
  begin(clique);
  const int size = clique.dim;
  int* rowsUpTo = rowsUpTo_.assign(size + 1, 0);
  bool anyExact = false;
  forEachRow(clique, [&](const double*, int, int, Span<const Run>, int leading, bool isExact) {
    ++rowsUpTo[leading + 1];
    anyExact |= isExact;
  });
  for (int k = 0; k < size; ++k) rowsUpTo[k + 1] += rowsUpTo[k];
  const int rowCount = rowsUpTo[size];

  const int stride = strideFor(size + 1);
  double* extras = extras_.assign(3 * static_cast<std::size_t>(size), 0);
  const StackedRows rows{{scratchOf(matrix_, static_cast<std::size_t>(rowCount) * stride), stride, size, rowsUpTo,
                          pivotRows_.resize(size), scratchOf(scratch_, Staircase::workspaceFor(rowCount))},
                         rowCount,
                         anyExact ? isExact_.resize(rowCount) : nullptr,
                         rankToleranceOf(clique),
                         extras,
                         extras + size,
                         extras + size + size};
  // Placing a row moves its column's count on, from where those rows start to where they end.
  forEachRow(clique, [&](const double* row, int first, int b, Span<const Run> runs, int leading, bool isExact) {
    const int index = rowsUpTo[leading]++;
    kernels_->scatterRow(rows.matrix, index, leading, row, first, runs);
    rows.matrix.row(index)[size] = row[b];
    if (anyExact) isExact_[index] = isExact;
  });

  for (const CliqueId id : clique.children()) {
    const Clique& child = forest_->clique(id);
    for (const Run& run : runsOf(child.separator())) {
      for (int j = 0; j < run.length; ++j) {
        const double* from = child.marginalRow(run.source + j) + child.separatorDim();
        rows.firstProbe[run.target + j] += from[kFirstProbe];
        rows.secondProbe[run.target + j] += from[kSecondProbe];
        rows.stiffness[run.target + j] += from[kStiffness];
      }
    }
  }
  for (const FactorId id : clique.factors()) {
    const Factor& factor = forest_->factors[id];
    for (const Run& run : runsOf(factor.members())) {
      for (int i = factor.exactRows; i < factor.rowCount; ++i) {
        const double* row = factor.rows() + static_cast<std::ptrdiff_t>(i) * factor.columns + run.source;
        for (int j = 0; j < run.length; ++j) rows.stiffness[run.target + j] += row[j] * row[j];
      }
    }
  }
  seedProbes(clique, [&](int k, double first, double second) {
    clique.stiffness()[k] = rows.stiffness[k];
    const double scale = std::sqrt(rows.stiffness[k]);
    rows.firstProbe[k] += scale * first;
    rows.secondProbe[k] += scale * second;
  });
  return rows;
}

bool FrontEliminator::eliminateByQr(Clique& clique, ParallelFor parallel) {
  const StackedRows rows = stackRows(clique);
  if (rows.isExact != nullptr) return false;
  const Staircase& matrix = rows.matrix;
  const int size = matrix.size;
  kernels_->triangularize(matrix, parallel);

  for (int k = 0; k < clique.frontalDim; ++k) {
    if (matrix.pivotRow[k] < 0) return false;
    const double* from = matrix.row(k);
    if (!(from[k] * from[k] > rows.squaredNoise(k))) return false;
    const double inverse = 1 / from[k];
    double* to = clique.conditionalRow(k);
    for (int j = k + 1; j <= size; ++j) to[j] = from[j] * inverse;
    to[k] = inverse * inverse;
    rows.propagateProbes(clique, k);
  }
  int usedRows = clique.frontalDim;
  for (int i = 0, k = clique.frontalDim; k < size; ++i, ++k) {
    double* to = clique.marginalRow(i) + i;
    if (matrix.pivotRow[k] < 0) {
      std::fill_n(to, size + 1 - k, 0.0);
    } else {
      std::copy_n(matrix.row(usedRows++) + k, size + 1 - k, to);
    }
  }
  rows.storeExtras(clique);
  for (int i = usedRows; i < rows.rowCount; ++i) clique.subtree.cost += matrix.row(i)[size] * matrix.row(i)[size];
  clique.form = Form::SquareRoot;
  return true;
}

}  // namespace bonsam::bayestree
