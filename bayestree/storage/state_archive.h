#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayestree/storage/pool.h"
#include "bonsam/core/bytes.h"

namespace bonsam::bayestree {

/// Saves state, or loads it, through the same calls, so that each owner lists its state once, in a member `archive`.
/// The layout is free to change. What is loaded is not trusted: a number that is not finite is a FormatError.
class StateArchive {
 public:
  explicit StateArchive(ByteWriter& out) : out_(&out) {}
  explicit StateArchive(ByteReader& in) : in_(&in) {}

  [[nodiscard]] bool isLoading() const { return in_ != nullptr; }
  /// For what cannot be loaded the way that it is saved.
  [[nodiscard]] ByteWriter& out() const { return *out_; }
  [[nodiscard]] ByteReader& in() const { return *in_; }

  /// Each is a number, an array of numbers, or has a member `archive`.
  template <class... Fields>
  void fields(Fields&... listed) {
    (transfer(listed), ...);
  }

  /// The same, for a struct that is state through and through.
  template <class Struct, class... Fields>
  void allFieldsOf(Struct& /*whole*/, Fields&... listed) {
    static_assert(!hasMoreThan<Struct, Fields...>(0), "List the new field here, so that checkpoints hold it.");
    fields(listed...);
  }

  template <class Number>
  void numbers(Number* first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) transfer(first[i]);
  }

  /// An entry for each slot of `pool`. Those of free slots count too, since they are reused.
  template <class Id, class Entry, class Item>
  void table(ChunkedArray<Id, Entry>& entries, const Pool<Id, Item>& pool) {
    for (std::size_t i = 0; i < pool.slotCount(); ++i) transfer(entries.reach(static_cast<Id>(i)));
  }

  /// Slots of `pool`, free or not. For loading, the list must be empty.
  template <class Id, class Item>
  void idList(JournaledList<Id>& list, const Pool<Id, Item>& pool, Journal& journal) {
    if (!isLoading()) {
      out_->writeNumber(list.size());
      for (std::size_t i = 0; i < list.size(); ++i) out_->write(list[i]);
      return;
    }
    for (const Id id : in_->read<std::vector<Id>>()) {
      ByteReader::require(indexOf(id) < pool.slotCount(), "an id is unknown");
      list.push_back(journal, id);
    }
  }

 private:
  struct AnyField {
    template <class T>
    operator T() const;  // NOLINT(google-explicit-constructor)
  };
  template <class Struct, class... Fields>
  static constexpr auto hasMoreThan(int /*preferred*/)
      -> decltype(Struct{std::declval<Fields>()..., AnyField()}, true) {
    return true;
  }
  template <class...>
  static constexpr bool hasMoreThan(long /*otherwise*/) {
    return false;
  }

  template <class T>
  void transfer(T& field) {
    if constexpr (std::is_class_v<T>) {
      field.archive(*this);
    } else if (isLoading()) {
      field = in_->read<T>();
      if constexpr (std::is_floating_point_v<T>) ByteReader::require(std::isfinite(field), "a number is not finite");
    } else {
      out_->write(field);
    }
  }
  template <class T, std::size_t Size>
  void transfer(std::array<T, Size>& items) {
    numbers(items.data(), Size);
  }

  ByteWriter* out_ = nullptr;
  ByteReader* in_ = nullptr;
};

}  // namespace bonsam::bayestree
