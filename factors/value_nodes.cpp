#include "factors/value_nodes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <new>

namespace bonsam::detail {
namespace {

constexpr std::size_t kDefaultAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

std::size_t alignUp(std::size_t offset, std::size_t alignment) { return (offset + alignment - 1) & ~(alignment - 1); }

std::uint32_t firstItemOffset(std::uint32_t capacity) {
  return static_cast<std::uint32_t>(sizeof(ValueLeaf) + capacity * (sizeof(Key) + sizeof(std::uint32_t)));
}

OwnedLeaf allocateLeaf(std::uint32_t capacity, std::size_t bytes, std::size_t alignment) {
  if (bytes > std::numeric_limits<std::uint32_t>::max()) throw std::bad_alloc();
  void* const storage =
      alignment > kDefaultAlignment ? ::operator new (bytes, std::align_val_t{alignment}) : ::operator new(bytes);
  OwnedLeaf leaf(::new (storage) ValueLeaf);
  leaf->capacity = static_cast<std::uint8_t>(capacity);
  leaf->usedBytes = firstItemOffset(capacity);
  leaf->totalBytes = static_cast<std::uint32_t>(bytes);
  leaf->alignment = alignment;
  return leaf;
}

void destroyLeaf(ValueLeaf* leaf) noexcept {
  clearItems(*leaf);
  if (leaf->alignment > kDefaultAlignment) {
    ::operator delete (leaf, std::align_val_t{leaf->alignment});
  } else {
    ::operator delete(leaf);
  }
}

OwnedLeaf copyLeaf(const ValueLeaf& leaf) {
  if (!leaf.isPlain) {
    std::array<ValueEntry, kFanout> entries;
    listEntries(leaf, entries.data());
    return makeLeaf({entries.data(), leaf.count}, leaf.capacity);
  }
  // A box around a plain type is a pointer to its virtual table and bytes, so one copy serves for the whole leaf.
  OwnedLeaf copy = allocateLeaf(leaf.capacity, leaf.totalBytes, leaf.alignment);
  std::memcpy(copy->keys(), leaf.keys(), leaf.usedBytes - sizeof(ValueLeaf));
  copy->count = leaf.count;
  copy->usedBytes = leaf.usedBytes;
  return copy;
}

OwnedBranch copyBranch(const ValueBranch& branch) {
  OwnedBranch copy = makeBranch(branch.height);
  std::copy_n(branch.firstKeys.begin(), branch.count, copy->firstKeys.begin());
  std::transform(branch.children.begin(), branch.children.begin() + branch.count, copy->children.begin(), share);
  copy->count = branch.count;
  return copy;
}

}  // namespace

OwnedLeaf makeLeaf(Span<const ValueEntry> entries, std::uint32_t capacity) {
  std::size_t alignment = kDefaultAlignment;
  std::size_t bytes = firstItemOffset(capacity);
  std::size_t itemBytes = 0;
  for (const ValueEntry& entry : entries) {
    alignment = std::max(alignment, entry.type->boxAlignment);
    bytes = alignUp(bytes, entry.type->boxAlignment) + entry.type->boxSize;
    itemBytes += entry.type->boxSize;
  }
  bytes += itemBytes * (capacity - entries.size()) / entries.size();
  OwnedLeaf leaf = allocateLeaf(capacity, bytes, alignment);
  for (const ValueEntry& entry : entries) tryInsert(*leaf, leaf->count, entry);
  return leaf;
}

ValueEntry* listEntries(const ValueLeaf& leaf, ValueEntry* entries) {
  for (std::uint32_t slot = 0; slot < leaf.count; ++slot) {
    *entries++ = {leaf.keys()[slot], &leaf.item(slot).type(), leaf.item(slot).payload()};
  }
  return entries;
}

bool tryInsert(ValueLeaf& leaf, std::uint32_t slot, const ValueEntry& entry) {
  const VariableType& type = *entry.type;
  const std::size_t offset = alignUp(leaf.usedBytes, type.boxAlignment);
  if (leaf.count == leaf.capacity || offset + type.boxSize > leaf.totalBytes || type.boxAlignment > leaf.alignment) {
    return false;
  }
  type.constructBox(entry.payload, leaf.at(offset));
  std::copy_backward(leaf.keys() + slot, leaf.keys() + leaf.count, leaf.keys() + leaf.count + 1);
  std::copy_backward(leaf.offsets() + slot, leaf.offsets() + leaf.count, leaf.offsets() + leaf.count + 1);
  leaf.keys()[slot] = entry.key;
  leaf.offsets()[slot] = static_cast<std::uint32_t>(offset);
  leaf.usedBytes = static_cast<std::uint32_t>(offset + type.boxSize);
  leaf.isPlain = leaf.isPlain && type.isPlain;
  ++leaf.count;
  return true;
}

void eraseItem(ValueLeaf& leaf, std::uint32_t slot) noexcept {
  leaf.item(slot).~Value();
  std::copy(leaf.keys() + slot + 1, leaf.keys() + leaf.count, leaf.keys() + slot);
  std::copy(leaf.offsets() + slot + 1, leaf.offsets() + leaf.count, leaf.offsets() + slot);
  --leaf.count;
}

void clearItems(ValueLeaf& leaf) noexcept {
  if (!leaf.isPlain) {
    for (std::uint32_t slot = 0; slot < leaf.count; ++slot) leaf.item(slot).~Value();
  }
  leaf.count = 0;
  leaf.isPlain = true;
  leaf.usedBytes = firstItemOffset(leaf.capacity);
}

OwnedBranch makeBranch(int height) {
  OwnedBranch branch(new ValueBranch);
  branch->height = static_cast<std::uint8_t>(height);
  return branch;
}

void unshare(ValueNode*& link) {
  if (!link->isShared()) return;
  ValueNode* const shared = link;
  if (shared->height == 0) {
    link = copyLeaf(static_cast<const ValueLeaf&>(*shared)).release();
  } else {
    link = copyBranch(static_cast<const ValueBranch&>(*shared)).release();
  }
  release(shared);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree is high, which is 4 for a million items.
void release(ValueNode* node) noexcept {
  if (node->isShared() && node->owners.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  if (node->height == 0) return destroyLeaf(static_cast<ValueLeaf*>(node));
  auto* const branch = static_cast<ValueBranch*>(node);
  for (std::uint32_t i = 0; i < branch->count; ++i) release(branch->children[i]);
  delete branch;
}

}  // namespace bonsam::detail
