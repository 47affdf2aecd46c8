#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/factors/value.h"

/// The B-tree behind `Values`, as far as look-ups need it inline. A node is changed only while it has one owner.
namespace bonsam::detail {

inline constexpr int kFanoutBits = 5;
inline constexpr std::uint32_t kFanout = 1U << kFanoutBits;

/// How many of `count` sorted keys are at most `key`. It does not branch on the keys.
inline std::uint32_t countUpTo(const Key* keys, std::uint32_t count, Key key) {
  if (count == 0) return 0;
  std::uint32_t first = 0;
  for (; count > 1; count -= count / 2) first += keys[first + count / 2] <= key ? count / 2 : 0;
  return first + (keys[first] <= key ? 1 : 0);
}

struct ValueNode {
  std::atomic<std::uint32_t> owners{1};
  std::uint8_t height = 0;  ///< Zero for a leaf.
  std::uint8_t count = 0;   ///< Of items or children. Only a root leaf can be empty.

  [[nodiscard]] bool isShared() const { return owners.load(std::memory_order_acquire) > 1; }
};

/// One allocation: this header, `capacity` sorted keys, as many offsets, then the items in their order of arrival.
struct ValueLeaf : ValueNode {
  std::uint8_t capacity = 0;
  bool isPlain = true;  ///< So are all the items' types.
  std::uint32_t usedBytes = 0;
  std::uint32_t totalBytes = 0;
  std::size_t alignment = 0;

  [[nodiscard]] std::byte* at(std::size_t offset) const {
    return reinterpret_cast<std::byte*>(const_cast<ValueLeaf*>(this)) + offset;
  }
  [[nodiscard]] Key* keys() const { return reinterpret_cast<Key*>(at(sizeof(ValueLeaf))); }
  [[nodiscard]] std::uint32_t* offsets() const { return reinterpret_cast<std::uint32_t*>(keys() + capacity); }
  [[nodiscard]] Value& item(std::uint32_t slot) const {
    return *std::launder(reinterpret_cast<Value*>(at(offsets()[slot])));
  }

  /// The slot of `key`, or `count` if it is not here.
  [[nodiscard]] std::uint32_t find(Key key) const {
    if (count == 0) return 0;
    const Key guess = key - keys()[0];  // Right where keys are consecutive.
    if (guess < count && keys()[guess] == key) return static_cast<std::uint32_t>(guess);
    const std::uint32_t end = countUpTo(keys(), count, key);
    return end > 0 && keys()[end - 1] == key ? end - 1 : count;
  }
};

struct ValueBranch : ValueNode {
  /// Child i holds the keys from `firstKeys[i]` up to the next. The first child also holds any below.
  std::array<Key, kFanout> firstKeys;
  std::array<ValueNode*, kFanout> children;

  [[nodiscard]] std::uint32_t childFor(Key key) const {
    const Key guess = (key - firstKeys[0]) >> (kFanoutBits * height);  // Right where keys are consecutive.
    if (guess < count && firstKeys[guess] <= key && (guess + 1 == count || key < firstKeys[guess + 1])) {
      return static_cast<std::uint32_t>(guess);
    }
    return countUpTo(&firstKeys[1], count - 1U, key);
  }
};

/// The leaf that holds `key`, or would.
inline const ValueLeaf& leafFor(const ValueNode& root, Key key) {
  const ValueNode* node = &root;
  while (node->height > 0) {
    const auto& branch = static_cast<const ValueBranch&>(*node);
    node = branch.children[branch.childFor(key)];
  }
  return static_cast<const ValueLeaf&>(*node);
}

/// The leaf after the one that holds `key`, or null.
BONSAM_EXPORT const ValueLeaf* leafAfter(const ValueNode& root, Key key);

inline ValueNode* share(ValueNode* node) {
  if (node != nullptr) node->owners.fetch_add(1, std::memory_order_relaxed);
  return node;
}

/// Gives up one ownership; the last owner destroys the node.
BONSAM_EXPORT void release(ValueNode* node) noexcept;

}  // namespace bonsam::detail
