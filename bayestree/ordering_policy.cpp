#include "bayestree/ordering_policy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace bonsam::bayestree {
namespace {

enum Rank : int { kOrdinary, kFar, kMid, kNear, kObserved, kHub, kRankCount };

constexpr int kHubFactors = 512;
/// With more observed variables than this, keeping them all last would fill the tree in.
constexpr std::size_t kMostObserved = 48;
/// The variables born this shortly before the newest are reached by odometry; older ones by closing a loop.
constexpr std::int64_t kRecent = 3;

/// A robot that has closed a loop goes on along its old path, more often forwards than backwards. So the variables
/// that were born around one that it has just revisited are the likeliest to be next.
Rank rankByRevisit(std::int64_t birth, std::int64_t revisited) {
  const std::int64_t distance = birth >= revisited ? birth - revisited : 2 * (revisited - birth);
  if (distance <= 1) return kNear;
  if (distance <= 3) return kMid;
  return distance <= 9 ? kFar : kOrdinary;
}

}  // namespace

Groups OrderingPolicy::groupsFor(const Forest& forest, const DetachedTop& top, Span<const VariableId> observed,
                                 Span<const VariableId> held) {
  const int n = top.size();
  int* ranks = groups_.resize(n);
  if (observed.size() > kMostObserved) observed = {};
  const auto birthOf = [&](VariableId id) { return static_cast<std::int64_t>(forest.variables[id].birth); };
  std::int64_t newest = 0;
  for (const VariableId id : observed) newest = std::max(newest, birthOf(id));
  revisited_.clear();
  for (const VariableId id : observed) {
    if (newest - birthOf(id) >= kRecent) revisited_.push_back(birthOf(id));
  }
  for (int v = 0; v < n; ++v) {
    const VariableId id = top.variables[v].variable;
    const std::int64_t birth = birthOf(id);
    Rank rank = newest - birth <= kRecent ? kFar : kOrdinary;
    for (const std::int64_t revisited : revisited_) rank = std::max(rank, rankByRevisit(birth, revisited));
    ranks[v] = forest.variables[id].factorCount >= kHubFactors ? kHub : rank;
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
