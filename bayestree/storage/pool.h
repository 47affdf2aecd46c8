#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "bayestree/ids.h"
#include "bayestree/storage/journal.h"

namespace bonsam::bayestree {

/// An array that grows by chunks, so that items never move and no step pays for a doubling.
template <class Index, class T>
class ChunkedArray {
 public:
  ChunkedArray() = default;
  ChunkedArray(const ChunkedArray& other) {
    for (const auto& chunk : other.chunks_) chunks_.push_back(std::make_unique<Chunk>(*chunk));
  }
  ChunkedArray& operator=(const ChunkedArray&) = delete;

  T& operator[](Index i) { return (*chunks_[indexOf(i) / kChunkSize])[indexOf(i) % kChunkSize]; }
  const T& operator[](Index i) const { return (*chunks_[indexOf(i) / kChunkSize])[indexOf(i) % kChunkSize]; }

  /// The item at `i`, after growing to hold it. New items are value-initialised.
  T& reach(Index i) {
    while (indexOf(i) / kChunkSize >= chunks_.size()) chunks_.push_back(std::make_unique<Chunk>());
    return (*this)[i];
  }

 private:
  static constexpr std::size_t kChunkSize = 256;
  using Chunk = std::array<T, kChunkSize>;

  std::vector<std::unique_ptr<Chunk>> chunks_;
};

/// Records named by ids, whose slots are reused. Adding and removing are journaled.
template <class Id, class T>
class Pool {
 public:
  T& operator[](Id id) { return slots_[id].item; }
  const T& operator[](Id id) const { return slots_[id].item; }

  [[nodiscard]] std::size_t size() const { return head_.live; }
  /// Free ones included.
  [[nodiscard]] std::size_t slotCount() const { return head_.used; }
  [[nodiscard]] bool contains(Id id) const { return indexOf(id) < head_.used && slots_[id].live; }

  Id add(Journal& journal, const T& item) {
    const bool reuses = head_.firstFree != Id::None;
    const Id id = reuses ? head_.firstFree : static_cast<Id>(head_.used);
    Slot& slot = journal.save(slots_.reach(id));
    journal.save(head_);
    if (reuses) {
      head_.firstFree = slot.nextFree;
    } else {
      ++head_.used;
    }
    ++head_.live;
    slot = {item, Id::None, true};
    return id;
  }

  void remove(Journal& journal, Id id) {
    Slot& slot = slots_[id];
    journal.save(slot.nextFree) = head_.firstFree;
    journal.save(slot.live) = false;
    journal.save(head_).firstFree = id;
    --head_.live;
  }

  template <class Visit>
  void forEach(Visit&& visit) const {
    for (std::uint32_t i = 0; i < head_.used; ++i) {
      if (slots_[static_cast<Id>(i)].live) visit(static_cast<Id>(i));
    }
  }

  /// The free slots, in the order in which `add` will take them.
  [[nodiscard]] std::vector<Id> freeIds() const {
    std::vector<Id> ids;
    for (Id id = head_.firstFree; id != Id::None; id = slots_[id].nextFree) ids.push_back(id);
    return ids;
  }

 private:
  struct Slot {
    T item;
    Id nextFree;
    bool live;
  };
  struct Head {
    Id firstFree = Id::None;
    std::uint32_t used = 0;
    std::uint32_t live = 0;
  };

  ChunkedArray<Id, Slot> slots_;
  Head head_;
};

/// A list that is part of the state: a rollback restores it.
template <class T>
class JournaledList {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  const T& operator[](std::size_t i) const { return items_[i]; }

  void push_back(Journal& journal, const T& item) {
    journal.save(items_.reach(size_)) = item;
    ++journal.save(size_);
  }
  void clear(Journal& journal) { journal.save(size_) = 0; }

 private:
  ChunkedArray<std::size_t, T> items_;
  std::size_t size_ = 0;
};

}  // namespace bonsam::bayestree
