#include "factors/value_tree.h"

#include <algorithm>
#include <array>
#include <utility>

namespace bonsam::detail {
namespace {

constexpr std::uint32_t kSmallestLeaf = 4;
/// A level is added only after the one below has split many times, so no run is long enough to reach this.
constexpr int kMaxHeight = 12;

/// The way from the root to the leaf for a key. Its branches are unshared; the leaf may not be.
class Path {
 public:
  Path(ValueNode*& root, Key key) : root_(root), link_(&root) {
    while ((*link_)->height > 0) {
      unshare(*link_);
      auto* const branch = static_cast<ValueBranch*>(*link_);
      const std::uint32_t child = branch->childFor(key);
      steps_[depth_++] = {branch, child};
      link_ = &branch->children[child];
    }
  }

  [[nodiscard]] ValueLeaf& leaf() const { return static_cast<ValueLeaf&>(**link_); }
  ValueLeaf& ownLeaf() {
    unshare(*link_);
    return leaf();
  }
  void replaceLeaf(OwnedLeaf other) noexcept { release(std::exchange(*link_, other.release())); }

  /// Whether `key`, at this slot of the leaf, would be the greatest with its Symbol letter. Such keys come in runs.
  [[nodiscard]] bool endsRun(Key key, std::uint32_t slot) const {
    const auto hasOtherLetter = [key](Key next) { return (key ^ next) >> kSymbolIndexBits != 0; };
    if (slot < leaf().count) return hasOtherLetter(leaf().keys()[slot]);
    for (int level = depth_ - 1; level >= 0; --level) {
      const auto [branch, child] = steps_[level];
      if (child + 1 < branch->count) return hasOtherLetter(branch->firstKeys[child + 1]);
    }
    return true;
  }

  /// Puts `right` after the leaf, and `left`, unless it is null, in the leaf's place.
  void splitLeaf(OwnedLeaf left, OwnedLeaf right, bool isRun) {
    int full = 0;
    while (full < depth_ && steps_[depth_ - 1 - full].branch->count == kFanout) ++full;
    std::array<OwnedBranch, kMaxHeight> spares;
    for (int i = 0; i < (full == depth_ ? full + 1 : full); ++i) spares[i] = makeBranch(i + 1);

    if (left) replaceLeaf(std::move(left));
    Child added{right->keys()[0], right.release()};
    for (int i = 0; i < full; ++i) added = splitBranch(steps_[depth_ - 1 - i], added, *spares[i].release(), isRun);
    if (full < depth_) {
      const Step& step = steps_[depth_ - 1 - full];
      return insertChild(*step.branch, step.child + 1, added);
    }
    insertChild(*spares[full], 0, {leafFor(*root_, 0).keys()[0], root_});
    insertChild(*spares[full], 1, added);
    root_ = spares[full].release();
  }

  /// Drops the leaf, and the branches that this leaves with nothing to choose between.
  void removeLeaf() noexcept {
    int level = depth_ - 1;
    while (level >= 0 && steps_[level].branch->count == 1) --level;
    if (level < 0) return release(std::exchange(root_, nullptr));
    const auto [branch, child] = steps_[level];
    release(branch->children[child]);
    for (std::uint32_t i = child; i + 1 < branch->count; ++i) setChild(*branch, i, childOf(*branch, i + 1));
    --branch->count;
    while (root_->height > 0 && root_->count == 1) {
      release(std::exchange(root_, share(static_cast<ValueBranch*>(root_)->children[0])));
    }
  }

 private:
  struct Step {
    ValueBranch* branch;
    std::uint32_t child;
  };
  struct Child {
    Key firstKey;
    ValueNode* node;
  };

  static Child childOf(const ValueBranch& branch, std::uint32_t i) { return {branch.firstKeys[i], branch.children[i]}; }
  static void setChild(ValueBranch& branch, std::uint32_t i, Child child) {
    branch.firstKeys[i] = child.firstKey;
    branch.children[i] = child.node;
  }
  static void insertChild(ValueBranch& branch, std::uint32_t position, Child child) {
    for (std::uint32_t i = branch.count++; i > position; --i) setChild(branch, i, childOf(branch, i - 1));
    setChild(branch, position, child);
  }

  /// Adds a child after the one taken at `step`, moving the last children of that full branch to `sibling`.
  static Child splitBranch(Step step, Child added, ValueBranch& sibling, bool isRun) {
    ValueBranch& branch = *step.branch;
    const std::uint32_t position = step.child + 1;
    const std::uint32_t kept = isRun && position == kFanout ? kFanout : kFanout / 2;
    for (std::uint32_t i = kept; i < kFanout; ++i) insertChild(sibling, sibling.count, childOf(branch, i));
    branch.count = static_cast<std::uint8_t>(kept);
    position < kept ? insertChild(branch, position, added) : insertChild(sibling, position - kept, added);
    return {sibling.firstKeys[0], &sibling};
  }

  ValueNode*& root_;
  ValueNode** link_;
  std::array<Step, kMaxHeight> steps_;
  int depth_ = 0;
};

/// Room for `count` items and as many again.
std::uint32_t capacityFor(std::uint32_t count) { return std::clamp(2 * count, kSmallestLeaf, kFanout); }

OwnedLeaf makeGrowingLeaf(const ValueEntry* entries, std::uint32_t count) {
  return makeLeaf({entries, count}, capacityFor(count));
}

}  // namespace

bool insertEntry(ValueNode*& root, const ValueEntry& entry) {
  if (root == nullptr) {
    root = makeGrowingLeaf(&entry, 1).release();
    return true;
  }
  Path path(root, entry.key);
  const std::uint32_t count = path.leaf().count;
  const Key* const keys = path.leaf().keys();
  const bool isLast = count == 0 || keys[count - 1] < entry.key;
  const std::uint32_t slot = isLast ? count : countUpTo(keys, count, entry.key);
  if (slot > 0 && keys[slot - 1] == entry.key) return false;

  // The entry may point into the shared leaf, whose other owners may let go of it at any moment.
  const OwnedLeaf source(path.leaf().isShared() ? static_cast<ValueLeaf*>(share(&path.leaf())) : nullptr);
  if (count < path.leaf().capacity && tryInsert(source ? path.ownLeaf() : path.leaf(), slot, entry)) return true;

  // A run of ascending keys leaves full leaves behind it; any other split is in the middle.
  const bool isRun = count == kFanout && path.endsRun(entry.key, slot);
  if (isRun && isLast) {
    path.splitLeaf(nullptr, makeLeaf({&entry, 1}, kFanout), isRun);
    return true;
  }
  std::array<ValueEntry, kFanout + 1> entries;
  ValueEntry* const end = listEntries(path.leaf(), entries.data());
  std::copy_backward(&entries[slot], end, end + 1);
  entries[slot] = entry;
  if (count < kFanout) {
    path.replaceLeaf(makeGrowingLeaf(entries.data(), count + 1));
  } else {
    const std::uint32_t kept = isRun ? slot + 1 : kFanout / 2;
    path.splitLeaf(makeGrowingLeaf(entries.data(), kept), makeGrowingLeaf(&entries[kept], count + 1 - kept), isRun);
  }
  return true;
}

void replaceEntry(ValueNode*& root, const ValueEntry& entry) {
  Path path(root, entry.key);
  ValueLeaf& leaf = path.leaf();
  const std::uint32_t slot = leaf.find(entry.key);
  if (entry.type->assign != nullptr && !leaf.isShared()) {
    return entry.type->assign(entry.payload, const_cast<void*>(leaf.item(slot).payload()));
  }
  std::array<ValueEntry, kFanout> entries;
  listEntries(leaf, entries.data());
  entries[slot] = entry;
  path.replaceLeaf(makeLeaf({entries.data(), leaf.count}, leaf.capacity));
}

void eraseEntry(ValueNode*& root, Key key) {
  Path path(root, key);
  ValueLeaf& leaf = path.leaf();
  const std::uint32_t slot = leaf.find(key);
  const std::uint32_t remaining = leaf.count - 1U;
  if (remaining == 0) return path.removeLeaf();
  const bool isMostlyEmpty = 2 * capacityFor(remaining) <= leaf.capacity;
  if (!isMostlyEmpty) return eraseItem(path.ownLeaf(), slot);
  std::array<ValueEntry, kFanout> entries;
  ValueEntry* const end = listEntries(leaf, entries.data());
  std::copy(&entries[slot] + 1, end, &entries[slot]);
  path.replaceLeaf(makeGrowingLeaf(entries.data(), remaining));
}

ValueLeaf& unshareLeafOf(ValueNode*& root, Key key) { return Path(root, key).ownLeaf(); }

const ValueLeaf* leafAfter(const ValueNode& root, Key key) {
  const ValueNode* next = nullptr;
  for (const ValueNode* node = &root; node->height > 0;) {
    const auto& branch = static_cast<const ValueBranch&>(*node);
    const std::uint32_t child = branch.childFor(key);
    if (child + 1 < branch.count) next = branch.children[child + 1];
    node = branch.children[child];
  }
  return next != nullptr ? &leafFor(*next, 0) : nullptr;
}

}  // namespace bonsam::detail
