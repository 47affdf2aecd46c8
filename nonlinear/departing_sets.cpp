#include "nonlinear/departing_sets.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <iterator>

namespace bonsam::nonlinear {
namespace {

struct ByBirth {
  bool operator()(VariableId a, VariableId b) const {
    return graph->forest().variables[a].birth < graph->forest().variables[b].birth;
  }
  const LiveGraph* graph;
};

template <class Item, class Less>
void sortDistinct(std::vector<Item>& items, const Less& less) {
  std::sort(items.begin(), items.end(), less);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

void sortFactors(const LiveGraph& graph, DepartingSet& set) {
  const auto serialOf = [&](FactorId id) { return graph.terms()[graph.termOf(id)].serial; };
  sortDistinct(set.factors, [&](FactorId a, FactorId b) { return serialOf(a) < serialOf(b); });
}

/// The set's variables must be sorted. An inactive factor links nothing.
void findSeparator(const LiveGraph& graph, DepartingSet& set) {
  for (const FactorId id : set.factors) {
    const bayestree::Factor& factor = graph.forest().factors[id];
    if (factor.rowCount == 0) continue;
    for (const Member& member : factor.members()) {
      if (std::binary_search(set.variables.begin(), set.variables.end(), member.variable, ByBirth{&graph})) continue;
      set.separator.push_back(member.variable);
    }
  }
  sortDistinct(set.separator, ByBirth{&graph});
}

std::vector<DepartingSet> connectedSets(LiveGraph& graph, Span<const VariableId> departing) {
  std::vector<VariableId> sorted(departing.begin(), departing.end());
  std::sort(sorted.begin(), sorted.end(), ByBirth{&graph});
  Buffer<FactorId> factors;
  graph.engine().collectFactors(sorted, factors);

  boost::disjoint_sets_with_storage<> links(sorted.size());
  std::vector<std::size_t> placeOfFactor(factors.size(), sorted.size());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    for (const Member& member : graph.forest().factors[factors[i]].members()) {
      const auto found = std::lower_bound(sorted.begin(), sorted.end(), member.variable, ByBirth{&graph});
      if (found == sorted.end() || *found != member.variable) continue;
      const auto place = static_cast<std::size_t>(found - sorted.begin());
      if (placeOfFactor[i] < sorted.size()) links.union_set(placeOfFactor[i], place);
      placeOfFactor[i] = place;
    }
  }

  std::vector<DepartingSet> sets(sorted.size());
  for (std::size_t place = 0; place < sorted.size(); ++place) {
    sets[links.find_set(place)].variables.push_back(sorted[place]);
  }
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (graph.termOf(factors[i]) != TermId::None) sets[links.find_set(placeOfFactor[i])].factors.push_back(factors[i]);
  }
  sets.erase(std::remove_if(sets.begin(), sets.end(), [](const DepartingSet& set) { return set.variables.empty(); }),
             sets.end());
  for (DepartingSet& set : sets) findSeparator(graph, set);
  return sets;
}

std::vector<DepartingSet> joinedBySeparator(const LiveGraph& graph, std::vector<DepartingSet> sets) {
  if (sets.size() < 2) return sets;
  std::sort(sets.begin(), sets.end(), [&](const DepartingSet& a, const DepartingSet& b) {
    return std::lexicographical_compare(a.separator.begin(), a.separator.end(), b.separator.begin(), b.separator.end(),
                                        ByBirth{&graph});
  });
  std::vector<DepartingSet> joined;
  for (DepartingSet& set : sets) {
    if (joined.empty() || joined.back().separator != set.separator) {
      joined.push_back(std::move(set));
      continue;
    }
    DepartingSet& last = joined.back();
    last.variables.insert(last.variables.end(), set.variables.begin(), set.variables.end());
    last.factors.insert(last.factors.end(), set.factors.begin(), set.factors.end());
  }
  for (DepartingSet& set : joined) std::sort(set.variables.begin(), set.variables.end(), ByBirth{&graph});
  return joined;
}

/// Adds the marginal factors whose variables are exactly the separator. The search starts from the variable with the
/// fewest factors, which spares a hub.
void absorbEarlierMarginals(LiveGraph& graph, DepartingSet& set) {
  const auto& variables = graph.forest().variables;
  const std::vector<VariableId>& separator = set.separator;
  if (separator.empty()) return;
  const VariableId start = *std::min_element(separator.begin(), separator.end(), [&](VariableId a, VariableId b) {
    return variables[a].factorCount < variables[b].factorCount;
  });
  Buffer<FactorId> candidates;
  graph.engine().collectFactors({&start, 1}, candidates);
  std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(set.factors), [&](FactorId id) {
    const Span<const Member> members = graph.forest().factors[id].members();
    return graph.termOf(id) != TermId::None && graph.terms()[graph.termOf(id)].isMarginal &&
           std::equal(members.begin(), members.end(), separator.begin(), separator.end(),
                      [](Member member, VariableId other) { return member.variable == other; });
  });
}

}  // namespace

std::vector<DepartingSet> findDepartingSets(LiveGraph& graph, Span<const VariableId> departing) {
  std::vector<DepartingSet> sets = joinedBySeparator(graph, connectedSets(graph, departing));
  for (DepartingSet& set : sets) {
    absorbEarlierMarginals(graph, set);
    sortFactors(graph, set);
  }
  return sets;
}

DepartingSet wholeGraphAsSet(LiveGraph& graph, Span<const VariableId> departing) {
  DepartingSet set{{departing.begin(), departing.end()}, {}, {}};
  std::sort(set.variables.begin(), set.variables.end(), ByBirth{&graph});
  Buffer<VariableId> all;
  graph.forest().variables.forEach([&](VariableId id) { all.push_back(id); });
  Buffer<FactorId> factors;
  graph.engine().collectFactors(all, factors);
  std::copy_if(factors.begin(), factors.end(), std::back_inserter(set.factors),
               [&](FactorId id) { return graph.termOf(id) != TermId::None; });
  sortFactors(graph, set);
  findSeparator(graph, set);
  return set;
}

}  // namespace bonsam::nonlinear
