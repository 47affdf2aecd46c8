#pragma once

#include <cstddef>
#include <cstdint>

#include "bayestree/clique.h"
#include "bayestree/ids.h"
#include "bayestree/storage/journal.h"
#include "bayestree/storage/pool.h"
#include "bonsam/core/span.h"

namespace bonsam::bayestree {

struct Variable {
  /// `dim` entries of the solution, then the value that the cliques below were last solved with.
  double* step = nullptr;
  std::uint64_t birth = 0;           ///< Variables count up from 0 as they are added.
  CliqueId clique = CliqueId::None;  ///< Where it is frontal.
  int dim = 0;
  int factorCount = 0;
  bool isRemoved = false;
  bool isConstrained = false;  ///< Some exact row holds it, or once did.

  // Scratch, outside the journal.
  int indexInTop = 0;
  Stamp mark = 0;
  Stamp changedIn = 0;

  [[nodiscard]] double* publishedStep() const { return step + dim; }
  /// The state that does not follow from the graph and the trees.
  template <class Archive>
  void archive(Archive& archive) {
    archive.fields(birth, isConstrained);
    archive.numbers(step, 2 * static_cast<std::size_t>(dim));
  }
};

/// Whitened rows [A | b]. One block holds the members and then the rows.
struct Factor {
  Member* block = nullptr;
  int memberCount = 0;
  int columns = 0;
  int rowCount = 0;
  int exactRows = 0;
  bool isRemoved = false;
  bool isNew = false;     ///< No clique owns it yet.
  bool isAnchor = false;  ///< It ties its variables to the world, and not only to each other.
  bool isSinglePrecision = false;

  CliqueId owner = CliqueId::None;  ///< Scratch: set by `Engine::collectFactors`.

  [[nodiscard]] Span<const Member> members() const { return {block, static_cast<std::size_t>(memberCount)}; }
  [[nodiscard]] double* rows() const { return reinterpret_cast<double*>(block + memberCount); }
  [[nodiscard]] std::size_t bytesFor(int rows) const {
    return memberCount * sizeof(Member) + static_cast<std::size_t>(rows) * columns * sizeof(double);
  }
};

/// How current the steps of a clique's frontal variables are. No clique is more current than one below it.
enum class Solution : std::uint8_t {
  Owed,   ///< It has been eliminated since it was last solved.
  Rough,  ///< A rough pass solved it, and may have kept changes from its children.
  Settled,
};

/// A clique's place in the forest.
struct Node {
  Clique* clique = nullptr;
  CliqueId parent = CliqueId::None;
  CliqueId previousRoot = CliqueId::None;
  CliqueId nextRoot = CliqueId::None;
  Solution solution = Solution::Owed;

  // Scratch, outside the journal.
  Stamp mark = 0;
  Stamp visitedIn = 0;

  /// The state that does not follow from the trees.
  template <class Archive>
  void archive(Archive& archive) {
    archive.fields(solution);
  }
};

/// The state of the engine: a Bayes tree for each connected component. All changes go through the journal.
class Forest {
 public:
  Forest() = default;
  Forest(const Forest& other);
  Forest& operator=(const Forest&) = delete;

  Journal journal;
  Pool<VariableId, Variable> variables;
  Pool<FactorId, Factor> factors;
  Pool<CliqueId, Node> nodes;

  [[nodiscard]] const Clique& clique(CliqueId id) const { return *nodes[id].clique; }

  /// Roots are listed newest first, so the unsolved ones lead.
  [[nodiscard]] CliqueId firstRoot() const { return roots_.first; }
  void linkRoot(CliqueId id);
  void unlinkRoot(CliqueId id);

  /// The least |A delta - b|^2.
  [[nodiscard]] double cost() const { return roots_.cost; }
  [[nodiscard]] double work() const { return roots_.work; }
  [[nodiscard]] int freeDirections() const { return roots_.freeDirections; }

  Stamp newStamp() { return ++lastStamp_; }

  /// A block with the counts of `head`, whose lists are yet to be filled.
  Clique* allocateClique(const Clique& head);
  void discardClique(Clique& clique);
  /// Gives a clique a new block with the same lists, to be eliminated again.
  void reallocate(CliqueId id);
  /// The same, for when its numbers will change.
  void renew(CliqueId id);

  /// Once the trees are there. The sums over the roots carry the rounding of their history.
  template <class Archive>
  void archive(Archive& archive) {
    nodes.forEach([&](CliqueId id) { nodes[id].archive(archive); });
    archive.fields(roots_.cost, roots_.work);
  }

 private:
  struct Roots {
    CliqueId first = CliqueId::None;
    int freeDirections = 0;
    double cost = 0;
    double work = 0;
  };

  Roots roots_;
  Stamp lastStamp_ = 0;
};

}  // namespace bonsam::bayestree
