#include <algorithm>
#include <numeric>

#include "bonsam/core/errors.h"
#include "nonlinear/solver.h"

namespace bonsam::nonlinear {
namespace {

std::vector<int> checkedAxes(const ISAM2Edit::Fix& fix, int dim) {
  std::vector<int> axes = fix.axes;
  if (axes.empty()) {
    axes.resize(dim);
    std::iota(axes.begin(), axes.end(), 0);
  }
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  if (axes.front() < 0 || axes.back() >= dim) {
    throw DimensionError(fix.key, "ISAM2Edit::fixVariables names axis " +
                                      std::to_string(axes.front() < 0 ? axes.front() : axes.back()) + " of " +
                                      formatKey(fix.key) + ", whose axes are 0 to " + std::to_string(dim - 1) + ".");
  }
  return axes;
}

}  // namespace

bool Solver::changesFactors(const ISAM2Edit& edit) {
  return !edit.removeFactors.empty() || !edit.replaceFactors.empty() || !edit.changeNoise.empty() ||
         !edit.removeVariables.empty();
}

bool Solver::doesMoreThanAdd(const ISAM2Edit& edit) {
  return changesFactors(edit) || !edit.overwriteValues.empty() || !edit.freeVariables.empty() ||
         !edit.fixVariables.empty() || !edit.freezeJacobians.empty() || !edit.marginalize.empty() || edit.condense;
}

void Solver::applyEdit(const NonlinearFactorGraph& newFactors, const Values& newValues, const ISAM2Edit* edit) {
  if (edit != nullptr) {
    for (const FactorHandle handle : edit->removeFactors) {
      removeFactor(graph_.require(handle, "ISAM2Edit::removeFactors"));
    }
  }
  for (const auto& [key, value] : newValues) {
    const VariableId id = graph_.addVariable(key, value);
    rule_->noteRestart(graph_, id);
    estimates_.noteReplaced(id);
    if (params_.listMovedKeys) result_.movedKeys.push_back(key);
  }
  if (edit != nullptr) {
    replaceFactors(*edit);
    removeVariables(edit->removeVariables);
  }
  result_.newFactorHandles.reserve(newFactors.size());
  for (const NonlinearFactor::shared_ptr& factor : newFactors) {
    const TermId id = graph_.addFactor(factor, result_.newFactorHandles.size());
    dueFactors_.push_back(graph_.terms()[id].linear);
    result_.newFactorHandles.push_back(graph_.handleOf(id));
  }
  if (edit != nullptr) restartVariables(*edit);
}

void Solver::removeFactor(TermId id) {
  rule_->noteLinearized(graph_, {&graph_.terms()[id].linear, 1});
  graph_.removeFactor(id);
}

void Solver::replaceFactors(const ISAM2Edit& edit) {
  const auto replace = [&](TermId id, const NonlinearFactor::shared_ptr& factor) {
    rule_->noteLinearized(graph_, {&graph_.terms()[id].linear, 1});
    graph_.replaceFactor(id, factor);
    dueFactors_.push_back(graph_.terms()[id].linear);
  };
  for (const auto& [handle, factor] : edit.replaceFactors) {
    replace(graph_.require(handle, "ISAM2Edit::replaceFactors"), factor);
  }
  for (const auto& [handle, noiseModel] : edit.changeNoise) {
    const TermId id = graph_.require(handle, "ISAM2Edit::changeNoise");
    replace(id, graph_.terms()[id].factor->withNoiseModel(noiseModel));
  }
}

void Solver::requireDistinct(const KeyVector& keys, const char* use, Buffer<VariableId>& ids) const {
  ids.clear();
  for (const Key key : keys) ids.push_back(graph_.require(key, use));
  std::sort(ids.begin(), ids.end());
  if (const VariableId* twice = std::adjacent_find(ids.begin(), ids.end()); twice != ids.end()) {
    const Key key = graph_.keyOf(*twice);
    throw DuplicateKeyError(key, std::string(use) + " lists " + formatKey(key) + " twice.");
  }
}

bool Solver::touches(FactorId id, const Buffer<VariableId>& variables) const {
  const Span<const Member> members = graph_.forest().factors[id].members();
  return std::any_of(members.begin(), members.end(), [&](Member member) {
    return std::binary_search(variables.begin(), variables.end(), member.variable);
  });
}

void Solver::removeVariables(const KeyVector& keys) {
  if (keys.empty()) return;
  requireDistinct(keys, "ISAM2Edit::removeVariables", due_);
  // This update's replacements are not in the tree yet, so the search below would miss them.
  Buffer<FactorId> factors;
  for (const FactorId id : dueFactors_) {
    if (!graph_.forest().factors[id].isRemoved && touches(id, due_)) factors.push_back(id);
  }
  graph_.engine().collectFactors(due_, factors);
  for (const FactorId id : factors) {
    if (graph_.termOf(id) == TermId::None) continue;
    result_.removedWithVariables.push_back(graph_.handleOf(graph_.termOf(id)));
    removeFactor(graph_.termOf(id));
  }
  std::sort(result_.removedWithVariables.begin(), result_.removedWithVariables.end());
  for (const VariableId id : due_) removeVariable(id);
}

void Solver::removeVariable(VariableId id) {
  graph_.removeVariable(id);
  estimates_.noteReplaced(id);
}

/// The edits that move a variable's linearization point or change its columns, after which its factors are due.
void Solver::restartVariables(const ISAM2Edit& edit) {
  for (const auto& [key, value] : edit.overwriteValues) {
    const VariableId id = graph_.require(key, "ISAM2Edit::overwriteValues");
    graph_.overwrite(id, value);
    rule_->noteRestart(graph_, id);
    restarted_.push_back(id);
    estimates_.noteMoved(id);
    if (params_.listMovedKeys) result_.movedKeys.push_back(key);
  }
  const auto restart = [&](Key key, const char* use) {
    const VariableId id = graph_.require(key, use);
    relinearize(id);
    return id;
  };
  for (const Key key : edit.freeVariables) graph_.setFixedAxes(restart(key, "ISAM2Edit::freeVariables"), {});
  for (const ISAM2Edit::Fix& fix : edit.fixVariables) {
    const VariableId id = restart(fix.key, "ISAM2Edit::fixVariables");
    graph_.setFixedAxes(id, checkedAxes(fix, graph_.forest().variables[id].dim));
  }
  for (const Key key : edit.freezeJacobians) graph_.freezeJacobians(restart(key, "ISAM2Edit::freezeJacobians"));
}

}  // namespace bonsam::nonlinear
