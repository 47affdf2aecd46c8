#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bonsam/bayestree/gaussian_factor_graph.h"
#include "bonsam/core/errors.h"

namespace bonsam::bayestree {

template <class T>
const T& checkedAt(const std::vector<T>& items, std::size_t index, const std::string& noun) {
  if (index < items.size()) return items[index];
  throw InvalidArgumentError("There is no " + noun + " " + std::to_string(index) + "; use an index below " +
                             std::to_string(items.size()) + ".");
}

inline UnknownKeyError keyNotInGraph(Key key) {
  return {key, "No factor of the graph uses " + formatKey(key) + ". Add one, or leave that key out."};
}

/// Throws unless `ordering` lists each of the graph's keys once.
void checkOrdering(const GaussianFactorGraph& graph, const Ordering& ordering);

}  // namespace bonsam::bayestree
