#include "bayestree/free_directions.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>
#include <utility>

#include "bayestree/tiered_elimination.h"

namespace bonsam::bayestree {
namespace {

/// Back-substitutes the rows before `end` with no right-hand side.
void solveHomogeneous(const Clique& clique, int end, std::vector<double>& x) {
  for (int k = end - 1; k >= 0; --k) {
    const double* row = clique.conditionalRow(k);
    x[k] = 0;
    for (int j = k + 1; j < clique.dim; ++j) x[k] -= row[j] * x[j];
  }
}

std::vector<double> freeDirection(const Clique& clique, int k) {
  std::vector<double> x(clique.dim, 0);
  x[k] = 1;
  solveHomogeneous(clique, k, x);
  return x;
}

double largestOf(const double* x, int count) {
  double largest = 0;
  for (int i = 0; i < count; ++i) largest = std::max(largest, std::abs(x[i]));
  return largest;
}

void appendMovedFrontals(const Clique& clique, const std::vector<double>& x, double negligible,
                         std::vector<VariableId>& moved) {
  const double* block = x.data();
  for (const Member& frontal : clique.frontals()) {
    if (largestOf(block, frontal.dim) > negligible) moved.push_back(frontal.variable);
    block += frontal.dim;
  }
}

/// Follows one free direction down the tree, breadth first, until it dies out.
std::vector<VariableId> variablesMovedBy(const Forest& forest, const Clique& top, int k, std::size_t most) {
  std::vector<VariableId> moved;
  std::deque<std::pair<const Clique*, std::vector<double>>> queue{{&top, freeDirection(top, k)}};
  const double negligible = kNegligibleMotion * largestOf(queue.front().second.data(), top.dim);
  for (; !queue.empty() && moved.size() < most; queue.pop_front()) {
    const Clique& clique = *queue.front().first;
    const std::vector<double>& x = queue.front().second;
    appendMovedFrontals(clique, x, negligible, moved);
    for (const CliqueId id : clique.children()) {
      const Clique& child = forest.clique(id);
      std::vector<double> below(child.dim, 0);
      forEachSeparatorBlock(child, clique, [&](const Run& run) {
        std::copy_n(&x[run.target], run.length, &below[child.frontalDim + run.source]);
      });
      if (largestOf(below.data(), child.dim) <= negligible) continue;
      solveHomogeneous(child, child.frontalDim, below);
      queue.emplace_back(&child, std::move(below));
    }
  }
  return moved;
}

/// Unites directions that share a variable.
class Grouping {
 public:
  void add(const std::vector<VariableId>& variables, VariableId held) {
    const std::size_t added = groups_.size();
    groups_.push_back({{}, 1, held});
    mergedInto_.push_back(added);
    std::size_t into = added;
    for (const VariableId variable : variables) {
      const auto [entry, isNew] = groupOf_.try_emplace(variable, into);
      if (isNew) {
        groups_[into].variables.push_back(variable);
      } else {
        into = unite(into, find(entry->second));
      }
    }
  }

  std::vector<FreeGroup> take(std::size_t mostVariables) {
    std::vector<FreeGroup> groups;
    for (FreeGroup& group : groups_) {
      if (group.directions == 0) continue;
      group.variables.resize(std::min(group.variables.size(), mostVariables));
      groups.push_back(std::move(group));
    }
    return groups;
  }

 private:
  std::size_t find(std::size_t group) {
    while (mergedInto_[group] != group) group = mergedInto_[group] = mergedInto_[mergedInto_[group]];
    return group;
  }

  /// The earlier group survives, since it may be the one that holds a variable still.
  std::size_t unite(std::size_t a, std::size_t b) {
    if (a == b) return a;
    FreeGroup& kept = groups_[std::min(a, b)];
    const FreeGroup gone = std::exchange(groups_[std::max(a, b)], {});
    kept.variables.insert(kept.variables.end(), gone.variables.begin(), gone.variables.end());
    kept.directions += gone.directions;
    return mergedInto_[std::max(a, b)] = std::min(a, b);
  }

  std::vector<FreeGroup> groups_;
  std::vector<std::size_t> mergedInto_;
  std::unordered_map<VariableId, std::size_t> groupOf_;
};

}  // namespace

std::vector<VariableId> frontalsMovedBy(const Clique& clique, int k) {
  const std::vector<double> x = freeDirection(clique, k);
  std::vector<VariableId> moved;
  appendMovedFrontals(clique, x, kNegligibleMotion * largestOf(x.data(), clique.dim), moved);
  return moved;
}

std::vector<FreeGroup> findFreeGroups(const Forest& forest, std::size_t mostVariables) {
  if (forest.freeDirections() == 0) return {};
  std::vector<CliqueId> stack;
  for (CliqueId id = forest.firstRoot(); id != CliqueId::None; id = forest.nodes[id].nextRoot) stack.push_back(id);
  Grouping grouping;
  while (!stack.empty()) {
    const Clique& clique = forest.clique(stack.back());
    stack.pop_back();
    const VariableId held = holdsOldestStill(clique) ? clique.subtree.oldest : VariableId::None;
    for (int k = 0; k < clique.frontalDim && clique.ownFreeDirections > 0; ++k) {
      if (clique.conditionalRow(k)[k] == kFreeVariance) {
        grouping.add(variablesMovedBy(forest, clique, k, mostVariables), held);
      }
    }
    if (clique.subtree.freeDirections > clique.ownFreeDirections) {
      stack.insert(stack.end(), clique.children().begin(), clique.children().end());
    }
  }
  return grouping.take(mostVariables);
}

}  // namespace bonsam::bayestree
