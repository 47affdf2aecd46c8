#pragma once

#include <vector>

#include "bayestree/forest.h"

namespace bonsam::bayestree {

/// Unconstrained orderings of all of a forest's variables, for a problem whose structure will not change.
/// Each lists the variables for `Engine::eliminate`, first eliminated first.
class WholeOrdering {
 public:
  using Order = std::vector<VariableId>;

  /// No removal may be waiting in the forest.
  explicit WholeOrdering(const Forest& forest);

  [[nodiscard]] Order byMinimumDegree() const;
  /// By METIS. Calls from several threads take turns.
  [[nodiscard]] Order byNestedDissection() const;
  /// The one with less work. Nested dissection is tried only where a few eliminations could repay finding it.
  [[nodiscard]] Order cheapest() const;

  /// The `eliminationWork` of the maximal cliques that an order gives.
  [[nodiscard]] double workOf(const Order& order) const;

 private:
  [[nodiscard]] int size() const { return static_cast<int>(variables_.size()); }
  [[nodiscard]] Order named(Span<const int> indices) const;

  std::vector<Member> variables_;
  std::vector<int> indexOf_;                 // By VariableId, into `variables_`.
  std::vector<int> setStarts_, setMembers_;  // The factors that couple variables.
  std::vector<int> starts_, neighbours_;     // Of each variable, each listed once.
};

}  // namespace bonsam::bayestree
