#include <algorithm>
#include <unordered_set>
#include <vector>

#include "bayestree/linear/checks.h"
#include "bayestree/ordering.h"
#include "bonsam/bayestree/ordering.h"

namespace bonsam {
namespace {

template <class T>
int rankIn(const std::vector<T>& sorted, T item) {
  return static_cast<int>(std::lower_bound(sorted.begin(), sorted.end(), item) - sorted.begin());
}

}  // namespace

void bayestree::checkOrdering(const GaussianFactorGraph& graph, const Ordering& ordering) {
  std::unordered_set<Key> listed(ordering.size());
  for (const Key key : ordering) {
    if (graph.dims().count(key) == 0) throw keyNotInGraph(key);
    if (!listed.insert(key).second) {
      throw DuplicateKeyError(key, "The ordering lists " + formatKey(key) + " twice. List each key once.");
    }
  }
  for (const auto& [key, dim] : graph.dims()) {
    if (listed.count(key) > 0) continue;
    throw InvalidArgumentError(key, "The ordering leaves out " + formatKey(key) + ". List every key of the graph.");
  }
}

Ordering Ordering::Colamd(const GaussianFactorGraph& graph) { return ColamdConstrained(graph, {}); }

Ordering Ordering::ColamdConstrainedLast(const GaussianFactorGraph& graph, const KeyVector& last) {
  std::map<Key, int> groups;
  for (const Key key : last) groups[key] = 1;
  return ColamdConstrained(graph, groups);
}

Ordering Ordering::ColamdConstrained(const GaussianFactorGraph& graph, const std::map<Key, int>& groups) {
  const KeyVector keys = graph.keys();
  std::vector<int> groupOf(keys.size(), 0);
  for (const auto& [key, group] : groups) {
    if (graph.dims().count(key) == 0) throw bayestree::keyNotInGraph(key);
    groupOf[rankIn(keys, key)] = group;
  }
  if (keys.empty()) return {};

  // CCOLAMD needs the groups numbered from 0, with none empty.
  std::vector<int> distinct = groupOf;
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (int& group : groupOf) group = rankIn(distinct, group);

  std::vector<int> starts{0};
  std::vector<int> members;
  for (const GaussianFactor& factor : graph) {
    for (const Key key : factor.keys()) members.push_back(rankIn(keys, key));
    starts.push_back(static_cast<int>(members.size()));
  }
  bayestree::Orderer orderer(bayestree::selectKernels());
  Ordering ordering;
  for (const int v : orderer.orderByCcolamd({groupOf, static_cast<int>(distinct.size()), starts, members})) {
    ordering.push_back(keys[v]);
  }
  return ordering;
}

}  // namespace bonsam
