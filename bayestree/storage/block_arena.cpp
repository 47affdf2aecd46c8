#include "bayestree/storage/block_arena.h"

#include <algorithm>
#include <new>

namespace bonsam::bayestree {

BlockArena::~BlockArena() {
  while (large_ != nullptr) freeLarge(large_ + 1);
}

void* BlockArena::carve(std::uint32_t sizeClass) {
  const std::size_t units = sizeClass < 16 ? sizeClass + 1 : std::size_t{sizeClass % 8 + 9} << (sizeClass / 8 - 1);
  const std::size_t bytes = units * kAlignment;
  if (bytes > unusedBytes_) {
    const std::size_t chunkBytes = 2 * kLargestPooled << std::min<std::size_t>(chunks_.size(), 4);
    std::unique_ptr<std::byte[]> chunk(new std::byte[kAlignment + chunkBytes + kReadableSlack]);
    chunks_.push_back(std::move(chunk));
    unused_ = chunks_.back().get() + kAlignment - sizeof(Header);
    unusedBytes_ = chunkBytes;
  }
  auto* header = new (unused_) Header{sizeClass, 0};
  unused_ += bytes;
  unusedBytes_ -= bytes;
  return header + 1;
}

void* BlockArena::allocateLarge(std::size_t bytes) {
  static_assert(sizeof(LargeHeader) % kAlignment == 0);
  void* memory = ::operator new(sizeof(LargeHeader) + bytes + kReadableSlack);
  auto* large = new (memory) LargeHeader{nullptr, large_, 0, {kLargeClass, 0}};
  if (large_ != nullptr) large_->previous = large;
  large_ = large;
  return large + 1;
}

void BlockArena::freeLarge(void* block) noexcept {
  LargeHeader* large = static_cast<LargeHeader*>(block) - 1;
  (large->previous != nullptr ? large->previous->next : large_) = large->next;
  if (large->next != nullptr) large->next->previous = large->previous;
  ::operator delete(large);
}

}  // namespace bonsam::bayestree
