#include "bonsam/factors/nonlinear_factor_graph.h"

#include <algorithm>
#include <string>

#include "bonsam/core/errors.h"

namespace bonsam {

void NonlinearFactorGraph::push_back(const NonlinearFactorGraph& others) {
  // Growing first lets a graph be appended to itself.
  const std::size_t count = others.size();
  factors_.resize(size() + count);
  std::copy_n(others.begin(), count, end() - static_cast<std::ptrdiff_t>(count));
}

std::size_t NonlinearFactorGraph::nrFactors() const {
  return size() - static_cast<std::size_t>(std::count(begin(), end(), nullptr));
}

KeyVector NonlinearFactorGraph::keys() const {
  KeyVector result;
  for (const sharedFactor& factor : factors_) {
    if (factor) result.insert(result.end(), factor->keys().begin(), factor->keys().end());
  }
  std::sort(result.begin(), result.end());
  result.erase(std::unique(result.begin(), result.end()), result.end());
  return result;
}

double NonlinearFactorGraph::error(const Values& values) const {
  double sum = 0;
  for (const sharedFactor& factor : factors_) {
    if (factor) sum += factor->error(values);
  }
  return sum;
}

std::size_t NonlinearFactorGraph::checked(std::size_t index) const {
  if (index < size()) return index;
  throw InvalidArgumentError("NonlinearFactorGraph: there is no factor " + std::to_string(index) + " in a graph of " +
                             std::to_string(size()) + ".");
}

}  // namespace bonsam
