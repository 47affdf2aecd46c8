#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>

namespace bonsam::bayestree {

/// Workspace for plain items. Unlike std::vector it starts on a cache line and never fills what it grows by.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  [[nodiscard]] T* data() { return items_.get(); }
  [[nodiscard]] const T* data() const { return items_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size_; }
  [[nodiscard]] T& back() { return data()[size_ - 1]; }
  T& operator[](std::size_t i) { return data()[i]; }
  const T& operator[](std::size_t i) const { return data()[i]; }

  void clear() { size_ = 0; }
  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }
  T* resize(std::size_t size) {
    reserve(size);
    size_ = size;
    return data();
  }
  /// Shrinks; unlike `resize` it plainly cannot throw.
  void truncate(std::size_t size) noexcept { size_ = size; }
  T* assign(std::size_t size, T value) {
    clear();
    std::fill_n(resize(size), size, value);
    return data();
  }
  /// Appends `count` items and returns the first.
  T* extend(std::size_t count) {
    const std::size_t start = size_;
    return resize(start + count) + start;
  }
  void push_back(T item) { *extend(1) = item; }
  T pop() { return data()[--size_]; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(T* items) const { ::operator delete(items, kAlignment); }
  };

  [[gnu::noinline]] void grow(std::size_t needed) {
    const std::size_t capacity = std::max({needed, capacity_ + capacity_ / 2, std::size_t{16}});
    std::unique_ptr<T, Free> larger(static_cast<T*>(::operator new(capacity * sizeof(T), kAlignment)));
    if (size_ > 0) std::memcpy(static_cast<void*>(larger.get()), data(), size_ * sizeof(T));
    items_ = std::move(larger);
    capacity_ = capacity;
  }

  std::unique_ptr<T, Free> items_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace bonsam::bayestree
