#include "bayestree/ordering.h"

#include <ccolamd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>
#include <stdexcept>

namespace bonsam::bayestree {

Span<const int> Orderer::order(const OrderingProblem& problem) {
  const int n = problem.variableCount();
  if (problem.groupCount == n) {
    order_.resize(n);
    for (int v = 0; v < n; ++v) order_[problem.groups[v]] = v;
    return order_;
  }
  return n <= Kernels::kMostOrderedByFill ? orderByFill(problem) : orderByCcolamd(problem);
}

Span<const int> Orderer::orderByFill(const OrderingProblem& problem) {
  const std::size_t n = problem.groups.size();
  kernels_->orderByFill(problem, bits_.resize(Kernels::orderingWorkspaceFor(n)), order_.resize(n));
  return order_;
}

Span<const int> Orderer::orderByCcolamd(const OrderingProblem& problem) {
  const int n = problem.variableCount();
  const std::size_t room = ccolamd_recommended(static_cast<int>(problem.members.size()), problem.setCount(), n);
  if (room == 0 || room > INT_MAX) throw std::length_error("The graph is too large for CCOLAMD.");

  // A row for each set and a column for each variable, stored by columns.
  int* starts = order_.assign(n + 1, 0);
  for (const int v : problem.members) ++starts[v + 1];
  std::partial_sum(starts, starts + n + 1, starts);
  std::copy_n(starts, n, cursors_.resize(n));
  int* rows = indices_.resize(room);
  for (int s = 0; s < problem.setCount(); ++s) {
    for (const int v : problem.set(s)) rows[cursors_[v]++] = s;
  }
  std::copy(problem.groups.begin(), problem.groups.end(), groups_.resize(n));

  std::array<double, CCOLAMD_KNOBS> knobs{};
  ccolamd_set_defaults(knobs.data());
  knobs[CCOLAMD_DENSE_ROW] = knobs[CCOLAMD_DENSE_COL] = -1;
  std::array<int, CCOLAMD_STATS> stats{};
  if (ccolamd(problem.setCount(), n, static_cast<int>(room), rows, starts, knobs.data(), stats.data(),
              groups_.data()) == 0) {
    throw std::logic_error("CCOLAMD refused its input.");
  }
  order_.truncate(n);
  return order_;
}

}  // namespace bonsam::bayestree
