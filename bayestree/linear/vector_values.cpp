#include "bonsam/bayestree/vector_values.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "bonsam/core/errors.h"

namespace bonsam {

void VectorValues::insertEntries(Key key, Span<const double> entries) {
  if (!std::all_of(entries.begin(), entries.end(), [](double entry) { return std::isfinite(entry); })) {
    throw NotFiniteError(key, "The vector for " + formatKey(key) + " has a NaN or an infinity. Check how it was made.");
  }
  if (!values_.try_emplace(key, entries.begin(), entries.end()).second) {
    throw DuplicateKeyError(key, "The VectorValues has " + formatKey(key) + " already. Insert each key once.");
  }
}

Span<const double> VectorValues::entries(Key key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) {
    throw UnknownKeyError(key, "The VectorValues has no vector for " + formatKey(key) + ". Insert one first.");
  }
  return found->second;
}

Span<const double> VectorValues::entries(Key key, int dim) const {
  const Span<const double> found = entries(key);
  if (found.size() != static_cast<std::size_t>(dim)) {
    throw DimensionError(key, "The vector for " + formatKey(key) + " has " + std::to_string(found.size()) +
                                  " entries; give it " + std::to_string(dim) + ".");
  }
  return found;
}

KeyVector VectorValues::keys() const {
  KeyVector keys;
  keys.reserve(size());
  for (const auto& item : values_) keys.push_back(item.first);
  return keys;
}

std::vector<double> VectorValues::stack(const KeyVector& keys) const {
  std::vector<double> stacked;
  for (const Key key : keys) {
    const Span<const double> part = entries(key);
    stacked.insert(stacked.end(), part.begin(), part.end());
  }
  return stacked;
}

}  // namespace bonsam
