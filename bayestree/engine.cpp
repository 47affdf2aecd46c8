#include "bayestree/engine.h"

#include <algorithm>
#include <utility>

namespace bonsam::bayestree {
namespace {

/// What it costs to order one variable or clique, in the units of `eliminationWork`.
constexpr double kOrderingWork = 1000;
/// The whole tree is reordered once its work for each variable has grown by this factor since the last time,
constexpr double kMostDrift = 1.15;
/// and once updates have cost this many times what that does, which bounds its share of the total.
constexpr double kUpdateWorkPerReordering = 10;
/// Stale cliques with more work than this for each variable gain more from a new order than it costs.
constexpr double kWideWork = 5 * kOrderingWork;

}  // namespace

Engine::Engine(const EngineOptions& options) : options_(options), threads_(options.threads) {}

Engine::Engine(const Engine& other)
    : options_(other.options_), forest_(other.forest_), threads_(other.threads_), history_(other.history_) {}

void Engine::rollBack(const Journal::Savepoint& savepoint) noexcept {
  forest_.journal.rollBack(savepoint);
  forgetChanges();
}

void Engine::forgetChanges() noexcept {
  covariances_.forget();
  newVariables_.clear();
  observed_.clear();
  held_.clear();
  newFactors_.clear();
  staleFactors_.clear();
}

VariableId Engine::addVariable(int dim) {
  Variable variable;
  variable.step = static_cast<double*>(journal().allocate(2 * sizeof(double) * dim));
  std::fill_n(variable.step, 2 * dim, 0.0);
  variable.birth = journal().save(history_.births)++;
  variable.dim = dim;
  const VariableId id = forest_.variables.add(journal(), variable);
  newVariables_.push_back(id);
  return id;
}

void Engine::removeVariable(VariableId id) {
  journal().save(forest_.variables[id].isRemoved) = true;
  observed_.push_back(id);
}

FactorId Engine::addFactor(Span<const VariableId> variables, bool isAnchor) {
  Factor factor;
  factor.memberCount = static_cast<int>(variables.size());
  factor.columns = 1;
  factor.isNew = true;
  factor.isAnchor = isAnchor;
  factor.block = static_cast<Member*>(journal().allocate(factor.bytesFor(0)));
  Member* member = factor.block;
  for (const VariableId id : variables) {
    Variable& variable = forest_.variables[id];
    ++journal().save(variable.factorCount);
    *member++ = {id, variable.dim};
    factor.columns += variable.dim;
    observed_.push_back(id);
  }
  const FactorId id = forest_.factors.add(journal(), factor);
  newFactors_.push_back(id);
  return id;
}

void Engine::removeFactor(FactorId id) {
  Factor& factor = forest_.factors[id];
  journal().save(factor.isRemoved) = true;
  for (const Member& member : factor.members()) {
    --journal().save(forest_.variables[member.variable].factorCount);
    observed_.push_back(member.variable);
  }
}

void Engine::collectFactors(Span<const VariableId> variables, Buffer<FactorId>& factors) {
  const Stamp mark = forest_.newStamp();
  const auto holdsMarked = [&](Span<const Member> members) {
    return anyMember(members, [&](VariableId id) { return forest_.variables[id].mark == mark; });
  };
  const auto enqueue = [&](CliqueId id) {
    forest_.nodes[id].mark = mark;
    stack_.push_back(id);
  };
  stack_.clear();
  for (const VariableId id : variables) {
    Variable& variable = forest_.variables[id];
    variable.mark = mark;
    if (variable.clique != CliqueId::None && forest_.nodes[variable.clique].mark != mark) enqueue(variable.clique);
  }
  // The cliques that hold a variable form a subtree under the one where it is frontal.
  while (!stack_.empty()) {
    const CliqueId id = stack_.pop();
    const Clique& clique = forest_.clique(id);
    for (const FactorId factorId : clique.factors()) {
      Factor& factor = forest_.factors[factorId];
      if (factor.isRemoved || !holdsMarked(factor.members())) continue;
      factor.owner = id;
      factors.push_back(factorId);
    }
    for (const CliqueId child : clique.children()) {
      if (forest_.nodes[child].mark != mark && holdsMarked(forest_.clique(child).separator())) enqueue(child);
    }
  }
}

Linearization Engine::replaceRows(FactorId id, int capacity) {
  Factor& factor = forest_.factors[id];
  if (!options_.overwritesNumbers || capacity != factor.rowCount) {
    Member* old = journal().save(factor).block;
    factor.block = static_cast<Member*>(journal().allocate(factor.bytesFor(capacity)));
    std::copy_n(old, factor.memberCount, factor.block);
    journal().discard(old);
  }
  if (!factor.isNew) staleFactors_.push_back(id);
  return {factor.rows(), factor.columns, capacity};
}

void Engine::setRows(FactorId id, const Linearization& rows) {
  Factor& factor = forest_.factors[id];
  factor.rowCount = rows.rows;
  factor.exactRows = rows.exactRows;
  factor.isSinglePrecision = rows.precision == Precision::Single;
  if (rows.exactRows == 0) return;
  for (const Member& member : factor.members()) journal().save(forest_.variables[member.variable].isConstrained) = true;
}

void Engine::overwriteStep(VariableId id, const double* step) {
  const Variable& variable = forest_.variables[id];
  journal().saveBytes(variable.step, 2 * sizeof(double) * variable.dim);
  for (int j = 0; j < variable.dim; ++j) variable.step[j] = variable.publishedStep()[j] = step == nullptr ? 0 : step[j];
  for (CliqueId at = variable.clique; at != CliqueId::None && forest_.nodes[at].solution != Solution::Owed;) {
    Node& node = forest_.nodes[at];
    journal().save(node.solution) = Solution::Owed;
    if (node.parent == CliqueId::None) {
      forest_.unlinkRoot(at);
      forest_.linkRoot(at);
    }
    at = node.parent;
  }
}

EliminationReport Engine::eliminate(Span<const VariableId> order) {
  EliminationReport report;
  do {
    findAffectedCliques(!order.empty());
    const bool startsWithQr = releaseRoots();
    for (const CliqueId id : stale_) {
      report.variables += forest_.clique(id).frontalCount;
      renew(id);
    }
    regrowTop(order);
    report.variables += top_.variables.size();
    report.usedQr |= numeric_.eliminate(roots_, startsWithQr, threads_);
    for (const CliqueId root : roots_) forest_.linkRoot(root);
    forgetChanges();
  } while (order.empty() && findUnanchored());
  if (top_.variables.size() == forest_.variables.size() && top_.size() > 0) {
    journal().save(history_).workPerVariable = forest_.work() / top_.size();
    history_.workSinceReorder = 0;
  }
  return report;
}

/// Marks the cliques from `from` up that have no mark as recent as `stopAt`, and appends them to `path`.
inline void Engine::markPath(CliqueId from, Stamp mark, Stamp stopAt, Buffer<CliqueId>& path) {
  for (CliqueId id = from; id != CliqueId::None && forest_.nodes[id].mark < stopAt; id = forest_.nodes[id].parent) {
    forest_.nodes[id].mark = mark;
    path.push_back(id);
  }
}

/// Cliques whose variables gain or lose factors are detached. Those that only get new numbers are stale, and keep
/// their structure unless a new ordering would pay.
void Engine::findAffectedCliques(bool all) {
  detachedMark_ = forest_.newStamp();
  const Stamp staleMark = forest_.newStamp();
  detached_.clear();
  stale_.clear();
  std::size_t distinct = 0;
  for (const VariableId id : observed_) {
    Variable& variable = forest_.variables[id];
    if (std::exchange(variable.mark, detachedMark_) == detachedMark_) continue;
    markPath(variable.clique, detachedMark_, detachedMark_, detached_);
    if (!variable.isRemoved) observed_[distinct++] = id;
  }
  observed_.truncate(distinct);
  for (const FactorId id : staleFactors_) markPath(forest_.factors[id].owner, staleMark, detachedMark_, stale_);

  if (options_.keepsOrder && !all) return;
  double staleWork = 0;
  double staleVariables = 0;
  for (const CliqueId id : stale_) {
    const Clique& clique = forest_.clique(id);
    staleWork += eliminationWork(clique.frontalDim, clique.separatorDim());
    staleVariables += clique.frontalCount;
  }
  const auto n = static_cast<double>(forest_.variables.size());
  journal().save(history_.workSinceReorder) += staleWork + kOrderingWork * static_cast<double>(detached_.size());
  all |= !stale_.empty() && forest_.work() > kMostDrift * history_.workPerVariable * n &&
         history_.workSinceReorder > kUpdateWorkPerReordering * (forest_.work() + kOrderingWork * n);
  if (all) forest_.nodes.forEach([&](CliqueId id) { markPath(id, staleMark, detachedMark_, stale_); });
  if (all || staleWork > kWideWork * staleVariables) {
    for (const CliqueId id : stale_) {
      forest_.nodes[id].mark = detachedMark_;
      detached_.push_back(id);
    }
    stale_.clear();
  }
}

/// Takes the affected roots off the list of roots. Returns whether their numbers call for QR.
bool Engine::releaseRoots() {
  bool needsQr = options_.forcesQr;
  roots_.clear();
  const auto release = [&](CliqueId id) {
    if (forest_.nodes[id].parent != CliqueId::None) return false;
    const Clique& root = forest_.clique(id);
    // A variable that is still waiting for its first factor says nothing of what is to come.
    const bool isAlone = root.childCount == 0 && root.factorCount == 0;
    needsQr |= root.form == Form::SquareRoot && !isAlone &&
               (root.ownFreeDirections > 0 || root.subtree.amplification > kMostAmplification / 4);
    forest_.unlinkRoot(id);
    return true;
  };
  for (const CliqueId id : stale_) {
    if (release(id)) roots_.push_back(id);
  }
  for (const CliqueId id : detached_) {
    if (!release(id)) continue;
    const Clique& root = forest_.clique(id);
    const VariableId oldest = root.subtree.oldest;
    if (root.ownFreeDirections > 0 && root.childCount > 0 && holdsOldestStill(root) &&
        !forest_.variables[oldest].isRemoved) {
      held_.push_back(oldest);
    }
  }
  return needsQr;
}

void Engine::renew(CliqueId id) {
  Node& node = forest_.nodes[id];
  // A root always gets a new block, so that a rollback finds the sums over the roots as they were.
  if (!options_.overwritesNumbers || node.parent == CliqueId::None || node.clique->marginal == nullptr)
    return forest_.renew(id);
  node.clique->form = Form::Pending;
  node.clique->version = forest_.newStamp();
  journal().save(node.solution) = Solution::Owed;
}

void Engine::regrowTop(Span<const VariableId> order) {
  for (const FactorId id : newFactors_) forest_.factors[id].isNew = false;
  top_.detach(forest_, detached_, detachedMark_, newVariables_, newFactors_);
  if (top_.size() == 0) return;
  if (!order.empty()) {
    givenOrder_.clear();
    for (const VariableId id : order) givenOrder_.push_back(forest_.variables[id].indexInTop);
    givenGroups_.assign(order.size(), 0);
    symbolic_.regrow(forest_, top_, top_.withGroups(givenGroups_, 1), givenOrder_, options_.merging, 1, roots_);
    return;
  }
  std::sort(held_.begin(), held_.end(),
            [&](VariableId a, VariableId b) { return forest_.variables[a].birth > forest_.variables[b].birth; });
  const Groups groups = policy_.groupsFor(forest_, top_, observed_, held_);
  const OrderingProblem problem = top_.withGroups(groups.ofVariable, groups.count);
  symbolic_.regrow(forest_, top_, problem, orderer_.order(problem), options_.merging, groups.firstHeld, roots_);
}

/// An unanchored component holds its oldest variable still by eliminating it last, where no pivot is left for it.
/// Returns whether some component has yet to be ordered like that.
bool Engine::findUnanchored() {
  for (const CliqueId id : roots_) {
    const Clique& root = forest_.clique(id);
    if (root.subtree.anchored || root.subtree.freeDirections == 0 || holdsOldestStill(root)) continue;
    held_.push_back(root.subtree.oldest);
    observed_.push_back(root.subtree.oldest);
  }
  return !held_.empty();
}

}  // namespace bonsam::bayestree
