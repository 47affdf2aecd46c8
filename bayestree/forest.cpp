#include "bayestree/forest.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace bonsam::bayestree {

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
  nodes.forEach([&](CliqueId id) { duplicate(nodes[id].clique, clique(id).bytes()); });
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
  return clique;
}

void Forest::renew(CliqueId id) {
  Node& node = nodes[id];
  Clique* old = node.clique;
  Clique* fresh = allocateClique(*old);
  std::memcpy(static_cast<void*>(fresh + 1), old + 1, old->listBytes() - sizeof(Clique));
  journal.save(node.clique) = fresh;
  if (!node.isUnsolved) journal.save(node.isUnsolved) = true;
  journal.discard(old);
}

}  // namespace bonsam::bayestree
