#pragma once

#include <cstdint>

#include "bayestree/detached_top.h"
#include "bayestree/forest.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

enum class Merging {
  Maximal,   ///< The cliques of the chordal graph, as in the paper.
  ForSpeed,  ///< Also where the zeros that this adds cost less than a clique of its own.
};

/// Grows cliques from a detached top in one pass over its ordering, and hangs the orphans back on.
class SymbolicElimination {
 public:
  /// The new cliques' numbers are left pending. `roots` gets those of them that have no parent.
  /// @param firstHeld Variables from this group on get a clique each.
  void regrow(Forest& forest, const DetachedTop& top, const OrderingProblem& problem, Span<const int> order,
              Merging merging, int firstHeld, Buffer<CliqueId>& roots);

 private:
  static constexpr int kNone = -1;
  static constexpr int kMostOrphans = 32;

  /// One variable, by its position in the ordering. The last frontal variable of a clique is its head.
  struct Column {
    Member member;
    int group;
    int firstSet = kNone;  ///< Of the sets that it is the first to be eliminated from.
    int firstChild = kNone;
    int nextSibling = kNone;
    int parent = kNone;
    int separatorStart = 0;
    int separatorCount = 0;
    int separatorDim = 0;
    int head = kNone;
    // Of the clique that it heads:
    int frontalDim = 0;
    int frontalCount = 1;
    int factorCount = 0;
    int childCount = 0;
    bool staysApart = false;
    CliqueId id = CliqueId::None;
    Clique* clique = nullptr;
  };

  void assignSets(const DetachedTop& top, const OrderingProblem& problem);
  void findSeparator(const OrderingProblem& problem, int position);
  void handOrphansDown(const DetachedTop& top, const OrderingProblem& problem, int position);
  void absorbChildren(int position, Merging merging, int firstHeld);
  void createClique(Forest& forest, Column& column);
  void sortSeparator(int* positions, int count);

  Buffer<Column> columns_;
  Buffer<int> positions_, nextSet_, leader_, separators_, seenAt_;
  Buffer<std::uint64_t> bits_;
};

}  // namespace bonsam::bayestree
