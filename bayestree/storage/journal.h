#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "bayestree/storage/block_arena.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// The undo log, and the owner of all variable-sized memory.
///
/// State lives at addresses that never move. Whoever changes it calls `save` first; whoever is done with a block
/// retires it, and it stays readable until the commit. Any call here may throw, but only before the change that it
/// guards. `rollBack` and `commit` never throw or allocate.
class Journal {
 public:
  using Destructor = void (*)(void*) noexcept;

  struct Savepoint {
    std::size_t words = 0, allocated = 0, retired = 0, constructed = 0, abandoned = 0;
  };

  Journal() = default;
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  void saveBytes(void* address, std::size_t bytes) {
    const std::size_t words = (bytes + sizeof(Word) - 1) / sizeof(Word);
    Word* entry = log_.extend(words + 2);
    std::memcpy(entry, address, bytes);
    entry[words].address = address;
    entry[words + 1].bytes = bytes;
  }

  /// Returns `field`, which may now be changed.
  template <class T>
  T& save(T& field) {
    static_assert(std::is_trivially_copyable_v<T>);
    saveBytes(&field, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may well be a pointer.
    return field;
  }

  /// A block that is freed again by a rollback.
  void* allocate(std::size_t bytes) {
    allocated_.push_back(nullptr);
    void* block = arena_.allocate(bytes);
    BlockArena::tagOf(block) = static_cast<std::uint32_t>(allocated_.size() - 1);
    return allocated_.back() = block;
  }

  /// Frees `block` at the commit.
  void retire(void* block) { retired_.push_back(block); }

  /// Like `retire`, for a block that `save` has never pointed into: if no rollback can want it, it goes at once.
  void discard(void* block) {
    if (BlockArena::tagOf(block) >= firstYoung_ && isUncommitted(block)) {
      drop(block);
    } else {
      retire(block);
    }
  }

  /// Frees a cache at once. No rollback brings it back.
  void drop(void* block) noexcept {
    if (isUncommitted(block)) allocated_[BlockArena::tagOf(block)] = nullptr;
    arena_.free(block);
  }

  /// Runs `construct()`, which makes an object at `object`, and has a rollback destroy it. `destroy` may be null.
  template <class Construct>
  void construct(void* object, Destructor destroy, Construct&& construct) {
    if (destroy != nullptr) constructed_.reserve(constructed_.size() + 1);
    construct();
    if (destroy != nullptr) constructed_.push_back({object, destroy});
  }

  /// Destroys `object` at the commit. `destroy` may be null.
  void abandon(void* object, Destructor destroy) {
    if (destroy != nullptr) abandoned_.push_back({object, destroy});
  }

  [[nodiscard]] Savepoint savepoint() noexcept {
    firstYoung_ = allocated_.size();
    return {log_.size(), allocated_.size(), retired_.size(), constructed_.size(), abandoned_.size()};
  }
  void rollBack(const Savepoint& savepoint) noexcept;
  /// Makes all changes final; savepoints end here.
  void commit() noexcept;

 private:
  union Word {
    void* address;
    std::size_t bytes;
  };
  struct Object {
    void* address;
    Destructor destroy;
  };

  [[nodiscard]] bool isUncommitted(void* block) const {
    const std::size_t position = BlockArena::tagOf(block);
    return position < allocated_.size() && allocated_[position] == block;
  }

  BlockArena arena_;
  Buffer<Word> log_;
  Buffer<void*> allocated_, retired_;
  Buffer<Object> constructed_, abandoned_;
  std::size_t firstYoung_ = 0;  // Blocks from here on in `allocated_` are newer than every savepoint.
};

}  // namespace bonsam::bayestree
