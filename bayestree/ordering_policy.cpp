#include "bayestree/ordering_policy.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace bonsam::bayestree {
namespace {

enum Rank : int { kOrdinary, kFar, kMid, kNear, kObserved, kHub, kRankCount };

constexpr int kHubFactors = 512;
/// With more observed variables than this, keeping them all last would fill the tree in.
constexpr std::size_t kMostObserved = 48;

}  // namespace

Groups OrderingPolicy::groupsFor(const Forest& forest, const DetachedTop& top, Span<const VariableId> observed,
                                 Span<const VariableId> held) {
  const int n = top.size();
  int* ranks = groups_.resize(n);
  if (observed.size() > kMostObserved) observed = {};
  births_.clear();
  std::int64_t newest = 0;
  for (const VariableId id : observed) newest = std::max<std::int64_t>(newest, forest.variables[id].birth);
  for (const VariableId id : observed) {
    const auto birth = static_cast<std::int64_t>(forest.variables[id].birth);
    if (birth + TUNE("OLD", 2) < newest) births_.push_back(birth);
  }
  for (int v = 0; v < n; ++v) {
    const Variable& variable = forest.variables[top.variables[v].variable];
    double distance = 1e9;
    for (const std::int64_t birth : births_) {
      const double d = static_cast<std::int64_t>(variable.birth) - birth;
      distance = std::min(distance, d >= 0 ? d : -d * TUNE("BACK", 1));
    }
    ranks[v] = distance <= TUNE("W1", 0)   ? kNear
               : distance <= TUNE("W2", 0) ? kMid
               : distance <= TUNE("W3", 0) ? kFar
                                           : kOrdinary;
    if (newest - static_cast<std::int64_t>(variable.birth) <= TUNE("RECENT", 0))
      ranks[v] = std::max<int>(ranks[v], kFar);
    if (variable.factorCount >= kHubFactors) ranks[v] = kHub;
  }
  for (const VariableId id : observed) {
    int& rank = ranks[forest.variables[id].indexInTop];
    rank = std::max<int>(rank, kObserved);
  }
  for (const VariableId id : held) ranks[forest.variables[id].indexInTop] = kRankCount;

  std::array<int, kRankCount + 1> groupOfRank{};
  for (int v = 0; v < n; ++v) groupOfRank[ranks[v]] = 1;
  int count = 0;
  for (int rank = 0; rank < kRankCount; ++rank) count += std::exchange(groupOfRank[rank], count);
  for (int v = 0; v < n; ++v) ranks[v] = groupOfRank[ranks[v]];
  const int firstHeld = count;
  for (const VariableId id : held) ranks[forest.variables[id].indexInTop] = count++;
  return {groups_, count, firstHeld};
}

}  // namespace bonsam::bayestree
