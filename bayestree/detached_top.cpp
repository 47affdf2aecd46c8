#include "bayestree/detached_top.h"

namespace bonsam::bayestree {

void DetachedTop::detach(Forest& forest, Span<const CliqueId> cliques, Stamp mark, Span<const VariableId> newVariables,
                         Span<const FactorId> newFactors) {
  variables.clear();
  factors.clear();
  orphans.clear();
  for (const CliqueId id : cliques) {
    Clique* clique = forest.nodes[id].clique;
    for (const Member& frontal : clique->frontals()) takeVariable(forest, frontal.variable);
    for (const FactorId factor : clique->factors()) takeFactor(forest, factor);
    for (const CliqueId child : clique->children()) {
      if (forest.nodes[child].mark != mark) orphans.push_back(child);
    }
    forest.nodes.remove(forest.journal, id);
    forest.discardClique(*clique);
  }
  for (const VariableId id : newVariables) takeVariable(forest, id);
  for (const FactorId id : newFactors) takeFactor(forest, id);

  setStarts_.assign(1, 0);
  setMembers_.clear();
  for (const FactorId id : factors) addSet(forest, forest.factors[id].members());
  for (const CliqueId id : orphans) addSet(forest, forest.clique(id).separator());
}

inline void DetachedTop::takeVariable(Forest& forest, VariableId id) {
  Variable& variable = forest.variables[id];
  if (variable.isRemoved) {
    forest.journal.retire(variable.step);
    forest.variables.remove(forest.journal, id);
    return;
  }
  variable.indexInTop = size();
  variables.push_back({id, variable.dim});
}

inline void DetachedTop::takeFactor(Forest& forest, FactorId id) {
  if (forest.factors[id].isRemoved) {
    forest.journal.retire(forest.factors[id].block);
    forest.factors.remove(forest.journal, id);
    return;
  }
  factors.push_back(id);
}

inline void DetachedTop::addSet(const Forest& forest, Span<const Member> members) {
  int* indices = setMembers_.extend(members.size());
  for (const Member& member : members) *indices++ = forest.variables[member.variable].indexInTop;
  setStarts_.push_back(static_cast<int>(setMembers_.size()));
}

}  // namespace bonsam::bayestree
