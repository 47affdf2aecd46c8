#pragma once

#include "bayestree/forest.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// What is left of the cliques that an update takes apart: a small graph, to be ordered and eliminated.
/// Its variables are numbered from 0. Its sets are those of its factors, then the separators of its orphans.
class DetachedTop {
 public:
  /// Takes `cliques` out of the forest, and adds the new variables and factors. The cliques' nodes must carry `mark`,
  /// and no others may. Removed variables and factors end here.
  void detach(Forest& forest, Span<const CliqueId> cliques, Stamp mark, Span<const VariableId> newVariables,
              Span<const FactorId> newFactors);

  [[nodiscard]] int size() const { return static_cast<int>(variables.size()); }
  [[nodiscard]] OrderingProblem withGroups(Span<const int> groups, int groupCount) const {
    return {groups, groupCount, setStarts_, setMembers_};
  }

  Buffer<Member> variables;
  Buffer<FactorId> factors;
  Buffer<CliqueId> orphans;

 private:
  void takeVariable(Forest& forest, VariableId id);
  void takeFactor(Forest& forest, FactorId id);
  void addSet(const Forest& forest, Span<const Member> members);

  Buffer<int> setStarts_, setMembers_;
};

}  // namespace bonsam::bayestree
