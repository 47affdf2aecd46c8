#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/factors/noise_model.h"
#include "bonsam/factors/nonlinear_factor.h"
#include "bonsam/factors/prior_factor.h"
#include "bonsam/factors/values.h"

namespace bonsam {

/// A list of factors. Copies share the factors. An entry may be null, and then counts for nothing.
class BONSAM_EXPORT NonlinearFactorGraph {
  template <class Factor>
  using IfFactor = std::enable_if_t<std::is_base_of_v<NonlinearFactor, std::decay_t<Factor>>>;

 public:
  using shared_ptr = std::shared_ptr<NonlinearFactorGraph>;
  using sharedFactor = NonlinearFactor::shared_ptr;
  using value_type = sharedFactor;
  using iterator = std::vector<sharedFactor>::iterator;
  using const_iterator = std::vector<sharedFactor>::const_iterator;

  /// Appends a shared factor, a copy of a factor, or all the factors of a graph.
  void push_back(sharedFactor factor) { factors_.push_back(std::move(factor)); }
  template <class Factor, class = IfFactor<Factor>>
  void push_back(Factor&& factor) {
    emplace_shared<std::decay_t<Factor>>(std::forward<Factor>(factor));
  }
  void push_back(const NonlinearFactorGraph& others);
  template <class Iterator>
  void push_back(Iterator first, Iterator last) {
    for (; first != last; ++first) push_back(*first);
  }
  template <class Factors>
  void add(Factors&& factors) {
    push_back(std::forward<Factors>(factors));
  }
  template <class Factors>
  NonlinearFactorGraph& operator+=(Factors&& factors) {
    push_back(std::forward<Factors>(factors));
    return *this;
  }

  template <class Factor, class... Arguments>
  void emplace_shared(Arguments&&... arguments) {
    factors_.push_back(std::make_shared<Factor>(std::forward<Arguments>(arguments)...));
  }
  template <class T>
  void addPrior(Key key, const T& prior, SharedNoiseModel model) {
    emplace_shared<PriorFactor<T>>(key, prior, std::move(model));
  }

  [[nodiscard]] std::size_t size() const { return factors_.size(); }
  [[nodiscard]] bool empty() const { return factors_.empty(); }
  /// The number of entries that are not null.
  [[nodiscard]] std::size_t nrFactors() const;
  [[nodiscard]] bool exists(std::size_t index) const { return index < size() && factors_[index] != nullptr; }

  /// @throws InvalidArgumentError if `index` is past the end.
  [[nodiscard]] const sharedFactor& at(std::size_t index) const { return factors_[checked(index)]; }
  [[nodiscard]] sharedFactor& at(std::size_t index) { return factors_[checked(index)]; }
  const sharedFactor& operator[](std::size_t index) const { return factors_[index]; }
  sharedFactor& operator[](std::size_t index) { return factors_[index]; }
  [[nodiscard]] const sharedFactor& front() const { return factors_.front(); }
  [[nodiscard]] const sharedFactor& back() const { return factors_.back(); }
  [[nodiscard]] const_iterator begin() const { return factors_.begin(); }
  [[nodiscard]] const_iterator end() const { return factors_.end(); }
  [[nodiscard]] iterator begin() { return factors_.begin(); }
  [[nodiscard]] iterator end() { return factors_.end(); }

  /// Makes an entry null, so that the others keep their indices.
  void remove(std::size_t index) { at(index).reset(); }
  void replace(std::size_t index, sharedFactor factor) { at(index) = std::move(factor); }
  iterator erase(const_iterator position) { return factors_.erase(position); }
  iterator erase(const_iterator first, const_iterator last) { return factors_.erase(first, last); }
  void resize(std::size_t size) { factors_.resize(size); }
  void reserve(std::size_t size) { factors_.reserve(size); }
  void clear() { factors_.clear(); }

  /// The keys that the factors use, each once, in ascending order.
  [[nodiscard]] KeyVector keys() const;

  /// The factors' errors, summed: half of chi2.
  /// @throws UnknownKeyError, WrongTypeError
  [[nodiscard]] double error(const Values& values) const;

 private:
  [[nodiscard]] std::size_t checked(std::size_t index) const;

  std::vector<sharedFactor> factors_;
};

}  // namespace bonsam
