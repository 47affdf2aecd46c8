#pragma once

#include <cstdint>
#include <memory>

#include "bonsam/core/span.h"
#include "bonsam/factors/detail/value_tree.h"

/// Making, copying and editing single nodes of the tree behind `Values`.
namespace bonsam::detail {

/// An item to be copied into a leaf.
struct ValueEntry {
  Key key;
  const VariableType* type;
  const void* payload;
};

struct ReleaseNode {
  void operator()(ValueNode* node) const noexcept { release(node); }
};
using OwnedLeaf = std::unique_ptr<ValueLeaf, ReleaseNode>;
using OwnedBranch = std::unique_ptr<ValueBranch, ReleaseNode>;

/// A leaf with copies of `entries`, which are sorted and not empty, and room for `capacity` like them in all.
OwnedLeaf makeLeaf(Span<const ValueEntry> entries, std::uint32_t capacity);

/// Lists a leaf's items, and returns the end of the list.
ValueEntry* listEntries(const ValueLeaf& leaf, ValueEntry* entries);

// The next three edit a leaf that has one owner.

/// Copies an entry into the given slot. Returns false if the leaf has no room for it.
bool tryInsert(ValueLeaf& leaf, std::uint32_t slot, const ValueEntry& entry);
void eraseItem(ValueLeaf& leaf, std::uint32_t slot) noexcept;
void clearItems(ValueLeaf& leaf) noexcept;

/// A branch with no children yet.
OwnedBranch makeBranch(int height);

/// Gives `link` a node of its own, with the same contents, if it shares the one it has.
void unshare(ValueNode*& link);

}  // namespace bonsam::detail
