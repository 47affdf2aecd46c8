// The time that each ordering takes, and the work of the elimination that follows from it.

#include "bayestree/ordering.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <vector>

namespace bonsam::benchmarks {
namespace {

using bayestree::Orderer;

/// The pairs of a walk through a street grid: consecutive poses, and each pose with the last one at its crossing.
std::vector<int> streetWalk(int poses) {
  const int side = static_cast<int>(std::sqrt(poses / 2));
  std::vector<int> lastVisit(static_cast<std::size_t>(side) * side, -1);
  std::mt19937 bits(1);
  std::vector<int> pairs;
  int position[2] = {side / 2, side / 2};
  for (int pose = 1; pose < poses; ++pose) {
    int& coordinate = position[bits() % 2];
    coordinate += coordinate == 0 || (coordinate < side - 1 && bits() % 2 == 0) ? 1 : -1;
    pairs.insert(pairs.end(), {pose - 1, pose});
    int& earlier = lastVisit[position[0] * side + position[1]];
    if (earlier >= 0) pairs.insert(pairs.end(), {earlier, pose});
    earlier = pose;
  }
  return pairs;
}

/// The sum of the squared sizes of the conditionals, in variables, which Cholesky's arithmetic is proportional to.
double blockProducts(const std::vector<int>& pairs, Span<const int> order) {
  std::vector<int> position(order.size());
  for (std::size_t p = 0; p < order.size(); ++p) position[order[p]] = static_cast<int>(p);
  std::vector<std::set<int>> separators(order.size());
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const auto [first, second] = std::minmax(position[pairs[i]], position[pairs[i + 1]]);
    separators[first].insert(second);
  }
  double sum = 0;
  for (const std::set<int>& separator : separators) {
    sum += static_cast<double>((separator.size() + 1) * (separator.size() + 1));
    if (!separator.empty()) separators[*separator.begin()].insert(std::next(separator.begin()), separator.end());
  }
  return sum;
}

void ordering(benchmark::State& state, Span<const int> (Orderer::*method)(const bayestree::OrderingProblem&)) {
  const auto poses = static_cast<int>(state.range(0));
  const std::vector<int> pairs = streetWalk(poses);
  std::vector<int> starts;
  for (std::size_t start = 0; start <= pairs.size(); start += 2) starts.push_back(static_cast<int>(start));
  std::vector<int> groups(poses, 0);
  groups.back() = 1;
  Orderer orderer(bayestree::selectKernels());
  Span<const int> order;
  for ([[maybe_unused]] auto iteration : state) order = (orderer.*method)({groups, 2, starts, pairs});
  state.counters["block products"] = blockProducts(pairs, order);
}

void topSizes(benchmark::internal::Benchmark* cases) {
  cases->ArgName("poses")->Unit(benchmark::kMicrosecond);
  for (const int poses : {32, 128, 512, bayestree::Kernels::kMostOrderedByFill}) cases->Arg(poses);
}

BENCHMARK_CAPTURE(ordering, minimumFill, &Orderer::orderByFill)->Apply(topSizes);
BENCHMARK_CAPTURE(ordering, ccolamd, &Orderer::orderByCcolamd)->Apply(topSizes);

}  // namespace
}  // namespace bonsam::benchmarks
