#pragma once

#include <cstdint>
#include <vector>

#include "bonsam/factors/values.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// A set of variables that costs what it holds, and whose room is reserved ahead.
class VariableSet {
 public:
  void reserve(VariableId id) {
    const std::size_t words = bayestree::indexOf(id) / kWordBits + 1;
    if (words <= bits_.size()) return;
    usedWords_.reserve(words);
    bits_.resize(words, 0);
  }
  void insert(VariableId id) noexcept {
    insertBits(bayestree::indexOf(id) / kWordBits, std::uint64_t{1} << bayestree::indexOf(id) % kWordBits);
  }
  void insert(const VariableSet& other) noexcept {
    for (const std::uint32_t word : other.usedWords_) insertBits(word, other.bits_[word]);
  }
  void clear() noexcept {
    while (!usedWords_.empty()) bits_[usedWords_.pop()] = 0;
  }
  /// In runs of ascending ids.
  template <class Visit>
  void forEach(Visit&& visit) const {
    for (const std::uint32_t word : usedWords_) {
      for (std::uint64_t rest = bits_[word]; rest != 0; rest &= rest - 1) {
        visit(static_cast<VariableId>(word * kWordBits + __builtin_ctzll(rest)));
      }
    }
  }

 private:
  static constexpr std::size_t kWordBits = 64;

  void insertBits(std::size_t word, std::uint64_t bits) noexcept {
    if (bits_[word] == 0) usedWords_.push_back(static_cast<std::uint32_t>(word));
    bits_[word] |= bits;
  }

  std::vector<std::uint64_t> bits_;
  Buffer<std::uint32_t> usedWords_;
};

/// The whole estimate as a `Values`, refreshed only where it has changed. It is a cache, and so outside the journal.
class EstimateCache {
 public:
  /// A variable was added, removed, or given a value of the caller's.
  void noteReplaced(VariableId id) {
    moved_.reserve(id);
    replaced_.reserve(id);
    refreshed_.reserve(id);
    replaced_.insert(id);
  }
  void noteMoved(VariableId id) noexcept { moved_.insert(id); }
  /// What was refreshed since the last commit may show a state that is gone.
  void noteRollback() noexcept { replaced_.insert(refreshed_); }
  void noteCommit() noexcept { refreshed_.clear(); }

  const Values& refresh(const LiveGraph& graph);

 private:
  struct Shown {
    Key key = 0;
    bool exists = false;
  };

  Values values_;
  bayestree::ChunkedArray<VariableId, Shown> shown_;
  VariableSet moved_, replaced_, refreshed_;
};

}  // namespace bonsam::nonlinear
