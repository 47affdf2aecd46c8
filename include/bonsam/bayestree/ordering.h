#pragma once

#include <map>
#include <utility>

#include "bonsam/core/export.h"
#include "bonsam/core/key.h"

namespace bonsam {

class GaussianFactorGraph;

/// The keys of a graph, first eliminated first. It is checked against the graph where it is used.
class BONSAM_EXPORT Ordering : public KeyVector {
 public:
  using KeyVector::KeyVector;
  Ordering() = default;
  Ordering(KeyVector keys) : KeyVector(std::move(keys)) {}  // NOLINT: any list of keys will do.

  /// An order with little fill, by CCOLAMD.
  static Ordering Colamd(const GaussianFactorGraph& graph);
  /// The same, with lower groups eliminated before higher ones. Keys that are not listed are in group 0.
  /// @throws UnknownKeyError if the graph lacks a listed key.
  static Ordering ColamdConstrained(const GaussianFactorGraph& graph, const std::map<Key, int>& groups);
  /// The same, with `last` after all others, in whatever order fills least.
  static Ordering ColamdConstrainedLast(const GaussianFactorGraph& graph, const KeyVector& last);
};

}  // namespace bonsam
