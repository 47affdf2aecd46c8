#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace bonsam::bayestree {

/// Hands out blocks of any size, and reuses the most recently freed first, which are still in the cache.
/// Whatever has not been freed goes with the arena.
class BlockArena {
 public:
  static constexpr std::size_t kAlignment = 16;
  /// Vector loads may read this far past the end of any block.
  static constexpr std::size_t kReadableSlack = 64;

  BlockArena() = default;
  BlockArena(const BlockArena&) = delete;
  BlockArena& operator=(const BlockArena&) = delete;
  ~BlockArena();

  void* allocate(std::size_t bytes) {
    if (bytes > kLargestPooled - sizeof(Header)) return allocateLarge(bytes);
    const std::uint32_t sizeClass = classOf(bytes + sizeof(Header));
    void* block = free_[sizeClass];
    if (block == nullptr) return carve(sizeClass);
    free_[sizeClass] = *static_cast<void**>(block);
    return block;
  }

  void free(void* block) noexcept {
    const std::uint32_t sizeClass = headerOf(block).sizeClass;
    if (sizeClass == kLargeClass) {
      freeLarge(block);
      return;
    }
    *static_cast<void**>(block) = free_[sizeClass];
    free_[sizeClass] = block;
  }

  /// A word beside each block, for its owner's use.
  static std::uint32_t& tagOf(void* block) { return headerOf(block).tag; }

 private:
  struct Header {
    std::uint32_t sizeClass;
    std::uint32_t tag;
  };
  struct LargeHeader {
    LargeHeader* previous;
    LargeHeader* next;
    std::uint64_t padding;
    Header header;
  };

  // Sizes go up by 16 bytes to 256, and then by eight classes to each power of two. Larger blocks come from the
  // system's allocator, which can merge them again.
  static constexpr std::size_t kLargestPooled = 8192;
  static constexpr std::uint32_t kLargeClass = 56;

  static Header& headerOf(void* block) { return static_cast<Header*>(block)[-1]; }
  static std::uint32_t classOf(std::size_t bytes) {
    const auto units = static_cast<std::uint32_t>((bytes - 1) / kAlignment);
    const int shift = 28 - __builtin_clz(units | 8U);
    return static_cast<std::uint32_t>(shift) * 8 + (units >> shift);
  }

  void* carve(std::uint32_t sizeClass);
  void* allocateLarge(std::size_t bytes);
  void freeLarge(void* block) noexcept;

  std::array<void*, kLargeClass> free_{};
  std::vector<std::unique_ptr<std::byte[]>> chunks_;
  std::byte* unused_ = nullptr;
  std::size_t unusedBytes_ = 0;
  LargeHeader* large_ = nullptr;
};

}  // namespace bonsam::bayestree
