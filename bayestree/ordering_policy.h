#pragma once

#include <cstdint>

#include "bayestree/detached_top.h"
#include "bayestree/forest.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// The constraints on an ordering: a group for each variable of the top, with later groups eliminated later.
struct Groups {
  Span<const int> ofVariable;
  int count;
  int firstHeld;  ///< Each group from this one on is a variable that is held still.
};

/// Decides which variables stay near the root: those that the next updates are likely to touch.
class OrderingPolicy {
 public:
  /// @param observed The variables that this update's factors touch.
  /// @param held Variables to go last, the oldest last of all.
  Groups groupsFor(const Forest& forest, const DetachedTop& top, Span<const VariableId> observed,
                   Span<const VariableId> held);

 private:
  Buffer<int> groups_;
  Buffer<std::int64_t> revisited_;  // Births.
};

}  // namespace bonsam::bayestree
