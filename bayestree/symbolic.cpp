#include "bayestree/symbolic.h"

#include <algorithm>

namespace bonsam::bayestree {

void SymbolicElimination::regrow(Forest& forest, const DetachedTop& top, const OrderingProblem& problem,
                                 Span<const int> order, Merging merging, int firstHeld, Buffer<CliqueId>& roots) {
  const int n = top.size();
  Column* columns = columns_.resize(n);
  positions_.resize(n);
  for (int p = 0; p < n; ++p) {
    positions_[order[p]] = p;
    columns[p] = {top.variables[order[p]], problem.groups[order[p]]};
  }
  assignSets(top, problem);
  separators_.clear();
  seenAt_.assign(n, kNone);
  bits_.assign(n / 64 + 1, 0);
  for (int p = 0; p < n; ++p) {
    findSeparator(problem, p);
    if (merging == Merging::ForSpeed && columns[p].childCount > kMostOrphans) handOrphansDown(top, problem, p);
    absorbChildren(p, merging, firstHeld);
  }

  // From the roots down, each clique's lists fill from their ends as its counts run back to zero.
  for (int p = n - 1; p >= 0; --p) {
    Column& column = columns[p];
    if (column.head == kNone) {
      column.head = p;
      createClique(forest, column);
      if (column.parent == kNone) roots.push_back(column.id);
    } else {
      column.head = columns[column.parent].head;
    }
    Column& head = columns[column.head];
    head.clique->frontals()[--head.frontalCount] = column.member;
    forest.journal.save(forest.variables[column.member.variable].clique) = head.id;
  }
  const int factorCount = static_cast<int>(top.factors.size());
  for (int s = problem.setCount() - 1; s >= 0; --s) {
    Column& head = columns[columns[leader_[s]].head];
    if (s < factorCount) {
      head.clique->factors()[--head.factorCount] = top.factors[s];
    } else {
      const CliqueId orphan = top.orphans[s - factorCount];
      head.clique->children()[--head.childCount] = orphan;
      forest.journal.save(forest.nodes[orphan].parent) = head.id;
    }
  }
}

inline void SymbolicElimination::assignSets(const DetachedTop& top, const OrderingProblem& problem) {
  const int setCount = problem.setCount();
  nextSet_.resize(setCount);
  leader_.resize(setCount);
  for (int s = 0; s < setCount; ++s) {
    int first = top.size();
    for (const int v : problem.set(s)) first = std::min(first, positions_[v]);
    Column& column = columns_[first];
    leader_[s] = first;
    nextSet_[s] = column.firstSet;
    column.firstSet = s;
    ++(s < static_cast<int>(top.factors.size()) ? column.factorCount : column.childCount);
  }
}

/// The separator is the union of the variable's own sets and its children's separators.
inline void SymbolicElimination::findSeparator(const OrderingProblem& problem, int position) {
  Column* columns = columns_.data();
  Column& column = columns[position];
  const std::size_t start = separators_.size();
  int* found = separators_.extend(columns_.size() - position);
  int* seenAt = seenAt_.data();
  int count = 0;
  seenAt[position] = position;
  const auto note = [&](int other) {
    found[count] = other;
    count += static_cast<int>(seenAt[other] != position);
    seenAt[other] = position;
  };
  for (int c = column.firstChild; c != kNone; c = columns[c].nextSibling) {
    const int* inherited = separators_.data() + columns[c].separatorStart;
    for (int i = 0, end = columns[c].separatorCount; i < end; ++i) note(inherited[i]);
  }
  for (int s = column.firstSet; s != kNone; s = nextSet_[s]) {
    for (const int v : problem.set(s)) note(positions_[v]);
  }
  separators_.truncate(start + count);
  column.separatorStart = static_cast<int>(start);
  column.separatorCount = count;
  column.frontalDim = column.member.dim;
  if (count == 0) return;

  int parent = found[0];
  int dim = 0;
  for (int i = 0; i < count; ++i) {
    parent = std::min(parent, found[i]);
    dim += columns[found[i]].member.dim;
  }
  column.separatorDim = dim;
  column.parent = parent;
  column.nextSibling = columns[parent].firstChild;
  columns[parent].firstChild = position;
}

/// A hub would gather children without end, and every update would add them all up again. So its widest new child
/// adopts the orphans whose separators it covers.
void SymbolicElimination::handOrphansDown(const DetachedTop& top, const OrderingProblem& problem, int position) {
  Column& column = columns_[position];
  int widest = column.firstChild;
  if (widest == kNone) return;
  for (int c = widest; c != kNone; c = columns_[c].nextSibling) {
    if (columns_[c].separatorCount > columns_[widest].separatorCount) widest = c;
  }
  Column& child = columns_[widest];
  const int* separator = separators_.data() + child.separatorStart;
  const auto isCovered = [&](int v) {
    return std::find(separator, separator + child.separatorCount, positions_[v]) != separator + child.separatorCount;
  };
  for (int s = column.firstSet; s >= static_cast<int>(top.factors.size()); s = nextSet_[s]) {
    if (!std::all_of(problem.set(s).begin(), problem.set(s).end(), isCovered)) continue;
    leader_[s] = widest;
    --column.childCount;
    ++child.childCount;
    child.staysApart = true;
  }
}

inline void SymbolicElimination::absorbChildren(int position, Merging merging, int firstHeld) {
  Column& column = columns_[position];
  const auto pays = [&](const Column& child) {
    if (column.group >= firstHeld || child.staysApart) return false;
    const bool addsZeros = child.separatorDim != column.frontalDim + column.separatorDim;
    if (merging == Merging::Maximal) return !addsZeros;
    // A later group is touched sooner, and would take an earlier one along each time.
    constexpr int kSmallFront = 18;
    const int frontalDim = child.frontalDim + column.frontalDim;
    if (child.group != column.group && frontalDim + column.separatorDim > kSmallFront) return false;
    return !addsZeros || eliminationWork(frontalDim, column.separatorDim) <
                             eliminationWork(child.frontalDim, child.separatorDim) +
                                 eliminationWork(column.frontalDim, column.separatorDim);
  };
  for (int c = column.firstChild; c != kNone; c = columns_[c].nextSibling) {
    Column& child = columns_[c];
    if (!pays(child)) {
      ++column.childCount;
      continue;
    }
    child.head = position;
    column.frontalDim += child.frontalDim;
    column.frontalCount += child.frontalCount;
    column.factorCount += child.factorCount;
    column.childCount += child.childCount;
  }
}

inline void SymbolicElimination::createClique(Forest& forest, Column& column) {
  Clique counts;
  counts.frontalCount = column.frontalCount;
  counts.memberCount = column.frontalCount + column.separatorCount;
  counts.factorCount = column.factorCount;
  counts.childCount = column.childCount;
  counts.frontalDim = column.frontalDim;
  counts.dim = column.frontalDim + column.separatorDim;
  column.clique = forest.allocateClique(counts);

  int* positions = separators_.data() + column.separatorStart;
  sortSeparator(positions, column.separatorCount);
  for (Member& member : column.clique->separator()) member = columns_[*positions++].member;

  Column* parent = column.parent == kNone ? nullptr : &columns_[columns_[column.parent].head];
  column.id = forest.nodes.add(forest.journal, {column.clique, parent == nullptr ? CliqueId::None : parent->id});
  if (parent != nullptr) parent->clique->children()[--parent->childCount] = column.id;
}

inline void SymbolicElimination::sortSeparator(int* positions, int count) {
  if (count < 2) return;
  if (bits_.size() > 16 * static_cast<std::size_t>(count)) {
    std::sort(positions, positions + count);
    return;
  }
  // Through a bit set, which mispredicts far fewer branches.
  for (int i = 0; i < count; ++i) bits_[positions[i] / 64] |= std::uint64_t{1} << (positions[i] % 64);
  for (int word = 0, sorted = 0; sorted < count; ++word) {
    for (std::uint64_t rest = std::exchange(bits_[word], 0); rest != 0; rest &= rest - 1) {
      positions[sorted++] = 64 * word + __builtin_ctzll(rest);
    }
  }
}

}  // namespace bonsam::bayestree
