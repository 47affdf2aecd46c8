#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <type_traits>
#include <utility>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/detail/value_tree.h"
#include "bonsam/factors/value.h"

namespace bonsam {

/// Variables of any types, by key, in ascending key order.
///
/// Copies share their storage until one of them is edited: a copy costs O(1), and a look-up or edit O(log n). Separate
/// copies may be read, edited and destroyed on separate threads. An edit that throws changes nothing; one that succeeds
/// invalidates this object's iterators and references.
class BONSAM_EXPORT Values {
 public:
  using shared_ptr = std::shared_ptr<Values>;

  struct KeyValuePair {
    Key key;
    const Value& value;
  };
  using ConstKeyValuePair = KeyValuePair;
  class const_iterator;
  using iterator = const_iterator;
  using deref_iterator = const_iterator;
  class Writer;

  Values() = default;
  Values(const Values& other) noexcept : root_(detail::share(other.root_)), size_(other.size_) {}
  Values(Values&& other) noexcept { swap(other); }
  Values& operator=(Values other) noexcept {
    swap(other);
    return *this;
  }
  ~Values() {
    if (root_ != nullptr) detail::release(root_);
  }
  void swap(Values& other) noexcept {
    std::swap(root_, other.root_);
    std::swap(size_, other.size_);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// The variables' dimensions, summed.
  [[nodiscard]] std::size_t dim() const;
  [[nodiscard]] KeyVector keys() const;
  [[nodiscard]] const_iterator begin() const;
  [[nodiscard]] const_iterator end() const;

  /// Null if there is no such key.
  [[nodiscard]] const Value* find(Key key) const {
    if (root_ == nullptr) return nullptr;
    const detail::ValueLeaf& leaf = detail::leafFor(*root_, key);
    const std::uint32_t slot = leaf.find(key);
    return slot < leaf.count ? &leaf.item(slot) : nullptr;
  }
  [[nodiscard]] bool exists(Key key) const { return find(key) != nullptr; }

  /// @throws UnknownKeyError
  [[nodiscard]] const Value& at(Key key) const {
    if (const Value* value = find(key)) return *value;
    refuseKey("at", key);
  }
  /// A copy of the variable.
  /// @throws UnknownKeyError, WrongTypeError
  template <class T>
  [[nodiscard]] T at(Key key) const {
    if (const T* object = at(key).tryCast<T>()) return *object;
    refuseType("at", key, variableType<T>());
  }

  /// Copies of all the variables of type T.
  template <class T>
  [[nodiscard]] std::map<Key, T> extract() const;

  /// Adds a variable. Here and below, an Eigen expression is stored as its vector, and a `Value` as what it holds.
  /// @throws DuplicateKeyError
  template <class T>
  void insert(Key key, const T& value) {
    unwrap(value, [&](const VariableType& type, const void* payload) { insert(key, type, payload); });
  }
  void insert(Key key, const VariableType& type, const void* payload);
  void insert(const Values& others);

  /// Overwrites a variable with one of the same type.
  /// @throws UnknownKeyError, WrongTypeError
  template <class T>
  void update(Key key, const T& value) {
    unwrap(value, [&](const VariableType& type, const void* payload) { update(key, type, payload); });
  }
  void update(Key key, const VariableType& type, const void* payload);
  void update(const Values& others);

  /// `update` if the key exists, else `insert`.
  template <class T>
  void insert_or_assign(Key key, const T& value) {
    exists(key) ? update(key, value) : insert(key, value);
  }
  void insert_or_assign(const Values& others);

  /// @throws UnknownKeyError
  void erase(Key key);
  /// Keeps the storage of a few items, so that refilling it at every step allocates nothing.
  void clear() noexcept;

  /// A copy in which each variable named in `steps`, a range of (key, vector) pairs, is moved by its step.
  /// @throws UnknownKeyError, DimensionError
  template <class Steps = std::map<Key, Vector>>
  [[nodiscard]] Values retract(const Steps& steps) const {
    Values result = *this;
    for (const auto& [key, step] : steps) {
      const Eigen::Ref<const Vector> entries(step);
      result.retractOne(key, at(key), entries.data(), static_cast<std::size_t>(entries.size()));
    }
    return result;
  }

  /// Whether both hold the same keys and types, and no entry of a step from one to the other exceeds `tolerance`.
  [[nodiscard]] bool equals(const Values& other, double tolerance = 1e-9) const;

 private:
  template <class T>
  struct IsBox : std::is_same<T, Value> {};
  template <class T>
  struct IsBox<GenericValue<T>> : std::true_type {};
  template <class T>
  using EvaluatedAs = typename T::PlainObject;

  template <class T, class Edit>
  static void unwrap(const T& value, Edit edit) {
    if constexpr (IsBox<T>::value) {
      edit(value.type(), value.payload());
    } else if constexpr (!detail::kCompiles<EvaluatedAs,
                                            T>) {  // NOLINT(bugprone-branch-clone): the next test needs it.
      edit(variableType<T>(), &value);
    } else if constexpr (std::is_base_of_v<EvaluatedAs<T>, T>) {
      edit(variableType<T>(), &value);
    } else {
      static_assert(T::ColsAtCompileTime == 1, "Only column vectors are variables.");
      unwrap(Eigen::Matrix<double, T::RowsAtCompileTime, 1>(value), edit);
    }
  }

  void retractOne(Key key, const Value& origin, const double* step, std::size_t size);
  [[noreturn]] static void refuseKey(const char* method, Key key);
  [[noreturn]] void refuseType(const char* method, Key key, const VariableType& wanted) const;

  detail::ValueNode* root_ = nullptr;
  std::size_t size_ = 0;
};

class Values::const_iterator {
 public:
  struct pointer {
    KeyValuePair pair;
    const KeyValuePair* operator->() const { return &pair; }
  };
  using iterator_category = std::input_iterator_tag;
  using value_type = KeyValuePair;
  using reference = KeyValuePair;
  using difference_type = std::ptrdiff_t;

  const_iterator() = default;
  explicit const_iterator(const detail::ValueNode& root) : root_(&root), leaf_(&detail::leafFor(root, 0)) {}

  KeyValuePair operator*() const { return {leaf_->keys()[slot_], leaf_->item(slot_)}; }
  pointer operator->() const { return {**this}; }
  const_iterator& operator++() {
    if (++slot_ == leaf_->count) {
      leaf_ = root_ == leaf_ ? nullptr : detail::leafAfter(*root_, leaf_->keys()[0]);
      slot_ = 0;
    }
    return *this;
  }
  const_iterator operator++(int) {
    const const_iterator before = *this;
    ++*this;
    return before;
  }
  bool operator==(const const_iterator& other) const { return leaf_ == other.leaf_ && slot_ == other.slot_; }
  bool operator!=(const const_iterator& other) const { return !(*this == other); }

 private:
  const detail::ValueNode* root_ = nullptr;
  const detail::ValueLeaf* leaf_ = nullptr;
  std::uint32_t slot_ = 0;
};

/// Overwrites many variables in place, fastest in ascending key order. Copies made earlier keep their values.
/// A writer must not be used once its `Values` has been copied or otherwise edited.
class Values::Writer {
 public:
  explicit Writer(Values& values) : values_(&values) {}

  /// The object stored under `key`, for the caller to assign to.
  /// @throws UnknownKeyError
  void* payload(Key key) {
    if (next_ == count_ || leaf_->keys()[next_] != key) seek(key);
    return const_cast<void*>(leaf_->item(next_++).payload());
  }

 private:
  void seek(Key key) {
    if (leaf_ == nullptr || (next_ = leaf_->find(key)) == count_) {
      leaf_ = &unshareLeaf(*values_, key);
      count_ = leaf_->count;
      next_ = leaf_->find(key);
    }
  }
  static const detail::ValueLeaf& unshareLeaf(Values& values, Key key);

  Values* values_;
  const detail::ValueLeaf* leaf_ = nullptr;
  std::uint32_t next_ = 0;
  std::uint32_t count_ = 0;
};

inline Values::const_iterator Values::begin() const { return empty() ? end() : const_iterator(*root_); }
// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
inline Values::const_iterator Values::end() const { return {}; }

template <class T>
std::map<Key, T> Values::extract() const {
  std::map<Key, T> result;
  for (const KeyValuePair item : *this) {
    if (const T* object = item.value.tryCast<T>()) result.emplace_hint(result.end(), item.key, *object);
  }
  return result;
}

}  // namespace bonsam
