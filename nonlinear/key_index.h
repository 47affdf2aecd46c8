#pragma once

#include <cstddef>
#include <cstdint>

#include "bayestree/ids.h"
#include "bayestree/storage/pool.h"
#include "bonsam/core/key.h"

namespace bonsam::nonlinear {

using bayestree::FactorId;
using bayestree::Journal;
using bayestree::VariableId;

/// Keys to variables and back. It grows by linear hashing, a bucket at a time, so that no step pays for a rehash.
class KeyIndex {
 public:
  KeyIndex() { buckets_.reach(0); }

  [[nodiscard]] VariableId find(Key key) const {
    VariableId id = buckets_[bucketOf(key)].next;
    while (id != VariableId::None && entries_[id].key != key) id = entries_[id].link.next;
    return id;
  }
  [[nodiscard]] Key keyOf(VariableId id) const { return entries_[id].key; }

  void insert(Journal& journal, Key key, VariableId id) {
    if (++journal.save(shape_).size > shape_.round + shape_.split) splitBucket(journal);
    journal.save(entries_.reach(id)).key = key;
    link(journal, id);
  }

  void erase(Journal& journal, VariableId id) {
    Link* link = &buckets_[bucketOf(entries_[id].key)];
    while (link->next != id) link = &entries_[link->next].link;
    journal.save(*link) = entries_[id].link;
    --journal.save(shape_).size;
  }

 private:
  struct Link {
    VariableId next = VariableId::None;
  };
  struct Entry {
    Key key = 0;
    Link link;
  };
  /// There are `round + split` buckets, of which the first `split` and their images use one more bit of the hash.
  struct Shape {
    std::uint32_t round = 1;
    std::uint32_t split = 0;
    std::uint32_t size = 0;
  };

  [[nodiscard]] std::size_t bucketOf(Key key) const {
    // Consecutive keys get neighbouring buckets, which share a cache line.
    constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const std::uint64_t mixed = (key >> 4U) * kGoldenRatio;
    const std::uint64_t hash = ((mixed ^ mixed >> 32U) * kGoldenRatio >> 32U) + (key & 15U);
    const std::size_t bucket = hash & (shape_.round - 1);
    return bucket < shape_.split ? hash & (2 * std::uint64_t{shape_.round} - 1) : bucket;
  }

  void link(Journal& journal, VariableId id) {
    Link& head = buckets_[bucketOf(entries_[id].key)];
    journal.save(entries_[id].link) = head;
    journal.save(head).next = id;
  }

  void splitBucket(Journal& journal) {
    buckets_.reach(std::size_t{shape_.round} + shape_.split);
    VariableId id = std::exchange(journal.save(buckets_[shape_.split]), {}).next;
    if (++shape_.split == shape_.round) shape_ = {2 * shape_.round, 0, shape_.size};
    while (id != VariableId::None) link(journal, std::exchange(id, entries_[id].link.next));
  }

  bayestree::ChunkedArray<std::size_t, Link> buckets_;
  bayestree::ChunkedArray<VariableId, Entry> entries_;
  Shape shape_;
};

}  // namespace bonsam::nonlinear
