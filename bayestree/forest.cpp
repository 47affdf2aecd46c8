#include "bayestree/forest.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace bonsam::bayestree {
namespace {

void dropMarginal(Journal& journal, Clique& clique) {
  if (clique.marginal != nullptr) journal.drop(std::exchange(clique.marginal, nullptr));
}

}  // namespace

Forest::Forest(const Forest& other)
    : variables(other.variables),
      factors(other.factors),
      nodes(other.nodes),
      roots_(other.roots_),
      lastStamp_(other.lastStamp_) {
  const auto duplicate = [this](auto*& block, std::size_t bytes) {
    void* copy = std::memcpy(journal.allocate(bytes), block, bytes);
    block = static_cast<std::remove_reference_t<decltype(block)>>(copy);
    journal.commit();
  };
  variables.forEach([&](VariableId id) { duplicate(variables[id].step, 2 * sizeof(double) * variables[id].dim); });
  factors.forEach([&](FactorId id) { duplicate(factors[id].block, factors[id].bytesFor(factors[id].rowCount)); });
  nodes.forEach([&](CliqueId id) {
    duplicate(nodes[id].clique, clique(id).bytes());
    if (clique(id).marginal != nullptr) duplicate(nodes[id].clique->marginal, clique(id).marginalBytes());
  });
}

void Forest::linkRoot(CliqueId id) {
  Node& node = nodes[id];
  journal.save(node.previousRoot) = CliqueId::None;
  journal.save(node.nextRoot) = roots_.first;
  if (roots_.first != CliqueId::None) journal.save(nodes[roots_.first].previousRoot) = id;
  journal.save(roots_).first = id;
  roots_.freeDirections += node.clique->subtree.freeDirections;
  roots_.cost += std::max(node.clique->subtree.cost, 0.0);
  roots_.work += node.clique->subtree.work;
}

void Forest::unlinkRoot(CliqueId id) {
  const Node& node = nodes[id];
  journal.save(roots_);
  if (node.nextRoot != CliqueId::None) journal.save(nodes[node.nextRoot].previousRoot) = node.previousRoot;
  if (node.previousRoot != CliqueId::None) {
    journal.save(nodes[node.previousRoot].nextRoot) = node.nextRoot;
  } else {
    roots_.first = node.nextRoot;
  }
  roots_.freeDirections -= node.clique->subtree.freeDirections;
  roots_.cost = std::max(roots_.cost - std::max(node.clique->subtree.cost, 0.0), 0.0);
  roots_.work -= node.clique->subtree.work;
  if (roots_.first == CliqueId::None) roots_ = {};  // Sheds the sums' rounding.
}

Clique* Forest::allocateClique(const Clique& head) {
  auto* clique = new (journal.allocate(head.bytes())) Clique(head);
  clique->form = Form::Pending;
  clique->version = newStamp();
  clique->marginal = head.separatorDim() > 0 ? static_cast<double*>(journal.allocate(head.marginalBytes())) : nullptr;
  return clique;
}

void Forest::discardClique(Clique& clique) {
  dropMarginal(journal, clique);
  journal.discard(&clique);
}

void Forest::reallocate(CliqueId id) {
  Clique& old = *nodes[id].clique;
  dropMarginal(journal, old);  // First, so that the new one takes its place in the cache.
  Clique* fresh = allocateClique(old);
  std::memcpy(static_cast<void*>(fresh + 1), &old + 1, old.listBytes() - sizeof(Clique));
  journal.save(nodes[id].clique) = fresh;
  journal.discard(&old);
}

void Forest::renew(CliqueId id) {
  reallocate(id);
  if (nodes[id].solution != Solution::Owed) journal.save(nodes[id].solution) = Solution::Owed;
}

}  // namespace bonsam::bayestree
