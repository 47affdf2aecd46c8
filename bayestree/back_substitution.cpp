#include "bayestree/back_substitution.h"

#include <algorithm>

#include "bayestree/fixed_dimension.h"

namespace bonsam::bayestree {

void BackSubstitution::begin(Wildfire wildfire, bool keepsPreviousSteps) {
  wildfire_ = wildfire;
  keepsPreviousSteps_ = keepsPreviousSteps;
  skipped_ = forest_->newStamp();
  pass_ = forest_->newStamp();
  solved_.clear();
  previous_.clear();
}

void BackSubstitution::solveAll() {
  for (CliqueId root = forest_->firstRoot(); root != CliqueId::None && visit(root);
       root = forest_->nodes[root].nextRoot) {
    stack_.assign(1, root);
    while (!stack_.empty()) {
      for (const CliqueId child : forest_->clique(stack_.pop()).children()) {
        if (visit(child)) stack_.push_back(child);
      }
    }
  }
}

void BackSubstitution::solvePathTo(VariableId variable) {
  stack_.clear();
  for (CliqueId id = forest_->variables[variable].clique;
       id != CliqueId::None && forest_->nodes[id].visitedIn < skipped_; id = forest_->nodes[id].parent) {
    stack_.push_back(id);
  }
  while (!stack_.empty()) visit(stack_.pop());
}

inline bool BackSubstitution::visit(CliqueId id) {
  Node& node = forest_->nodes[id];
  if (node.visitedIn >= skipped_) return node.visitedIn == pass_;
  const Clique& clique = *node.clique;
  const Solution result = wildfire_.isRough ? Solution::Rough : Solution::Settled;
  if (node.solution >= result) {
    if (!anyMember(clique.separator(), [&](VariableId v) { return forest_->variables[v].changedIn == pass_; })) {
      node.visitedIn = skipped_;
      return false;
    }
  }
  if (node.solution != result) forest_->journal.save(node.solution) = result;
  solve(clique);
  node.visitedIn = pass_;
  return true;
}

inline void BackSubstitution::solve(const Clique& clique) {
  double* x = x_.resize(clique.dim + 1 + kVectorSlack);
  double* known = x + clique.frontalDim;
  for (const Member& member : clique.separator()) {
    const double* step = forest_->variables[member.variable].step;
    withDimension(member.dim, [&](auto dim) { std::memcpy(known, step, dim * sizeof(double)); });
    known += member.dim;
  }
  kernels_->backSubstitute(clique.conditional(), clique.frontalDim, clique.dim, x);

  const double* stiffness = clique.stiffness();
  SolvedVariable* solved = solved_.extend(clique.frontalCount);
  double* previous = keepsPreviousSteps_ ? previous_.extend(clique.frontalDim) : nullptr;
  for (const Member& member : clique.frontals()) {
    Variable& variable = forest_->variables[member.variable];
    withDimension(member.dim, [&](auto dim) {
      const std::size_t bytes = dim * sizeof(double);
      double* step = variable.step;
      double* published = step + dim;
      double largest = 0;
      double costliest = 0;
      for (int j = 0; j < dim; ++j) {
        const double change = x[j] - published[j];
        largest = std::max(largest, change * change);
        costliest = std::max(costliest, change * change * stiffness[j]);
      }
      const bool publishes =
          (largest > (variable.isConstrained ? 0 : wildfire_.squaredChange)) | (costliest > wildfire_.cost);
      forest_->journal.saveBytes(step, 2 * bytes);
      if (previous != nullptr) previous = std::copy_n(step, dim, previous);
      std::memcpy(publishes ? published : step, x, bytes);  // Without a branch, which would be hard to predict.
      std::memcpy(step, x, bytes);
      variable.changedIn = publishes ? pass_ : 0;
      *solved++ = {member.variable, publishes, stiffness};
    });
    x += member.dim;
    stiffness += member.dim;
  }
}

}  // namespace bonsam::bayestree
