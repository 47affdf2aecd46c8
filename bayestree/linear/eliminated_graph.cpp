#include "bayestree/linear/eliminated_graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bayestree/linear/checks.h"

namespace bonsam::bayestree {

EliminatedGraph::EliminatedGraph(const GaussianFactorGraph& graph, const Ordering& ordering, bool forcesQr,
                                 Merging merging)
    : engine_({forcesQr, merging}), ordering_(ordering.empty() ? Ordering::Colamd(graph) : ordering) {
  if (!ordering.empty()) checkOrdering(graph, ordering);
  std::vector<VariableId> order;
  order.reserve(ordering_.size());
  ids_.reserve(ordering_.size());
  for (const Key key : ordering_) order.push_back(ids_[key] = engine_.addVariable(graph.dims().at(key)));
  addFactors(graph);
  engine_.eliminate(order);
  engine_.journal().commit();
  engine_.backSubstitution().begin({});
  engine_.backSubstitution().solveAll();
  engine_.journal().commit();

  // From the root down, which is the way that an overflow spreads.
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const Span<const double> step = stepOf(*id);
    if (std::all_of(step.begin(), step.end(), [](double entry) { return std::isfinite(entry); })) continue;
    throw NotFiniteError(keyOf(*id), "The solution for " + formatKey(keyOf(*id)) + " overflows. Rescale its factors.");
  }
}

void EliminatedGraph::addFactors(const GaussianFactorGraph& graph) {
  std::vector<VariableId> variables;
  for (const GaussianFactor& factor : graph) {
    variables.clear();
    for (const Key key : factor.keys()) variables.push_back(idOf(key));
    const FactorId id = engine_.addFactor(variables);
    Linearization rows = engine_.replaceRows(id, factor.rows());
    std::copy(factor.entries().begin(), factor.entries().end(), rows.data);
    rows.rows = factor.rows();
    rows.exactRows = factor.exactRows();
    engine_.setRows(id, rows);
    engine_.journal().commit();  // Nothing is ever rolled back, so the log need not grow.
  }
}

VariableId EliminatedGraph::idOf(Key key) const {
  const auto found = ids_.find(key);
  if (found == ids_.end()) throw keyNotInGraph(key);
  return found->second;
}

KeyVector EliminatedGraph::keysOf(Span<const Member> members) const {
  KeyVector keys;
  keys.reserve(members.size());
  for (const Member& member : members) keys.push_back(keyOf(member.variable));
  return keys;
}

Span<const double> EliminatedGraph::stepOf(VariableId id) const {
  const Variable& variable = forest().variables[id];
  return {variable.step, static_cast<std::size_t>(variable.dim)};
}

VectorValues EliminatedGraph::solution() const {
  VectorValues values;
  forest().variables.forEach([&](VariableId id) { values.insertEntries(keyOf(id), stepOf(id)); });
  return values;
}

GaussianConditional EliminatedGraph::conditional(const Clique& clique, int first, int count) const {
  const Span<const Member> members(&clique.members()[first], clique.memberCount - first);
  GaussianConditional result;
  result.keys_ = keysOf(members);
  result.frontalCount_ = count;
  for (const Member& member : members) result.dims_.push_back(member.dim);
  const int firstRow = clique.dim - std::accumulate(result.dims_.begin(), result.dims_.end(), 0);

  for (int i = 0, k = firstRow; i < count; ++i) {
    for (int axis = 0; axis < members[i].dim; ++axis, ++k) {
      const double* row = clique.conditionalRow(k);
      const double variance = row[k];
      if (variance == kFreeVariance) {
        throw UndeterminedError(result.keys_[i], "The factors leave " + formatKey(result.keys_[i]) +
                                                     " free to move, so it has no density. Add a prior or a "
                                                     "measurement, or call optimize() for the solution of least norm.");
      }
      const double weight = variance == 0 ? 1 : 1 / std::sqrt(variance);
      result.sigmas_.push_back(variance == 0 ? 0 : 1);
      result.entries_.insert(result.entries_.end(), k - firstRow, 0.0);
      result.entries_.push_back(weight);
      for (int j = k + 1; j <= clique.dim; ++j) result.entries_.push_back(weight * row[j]);
    }
  }
  return result;
}

std::vector<GaussianConditional> EliminatedGraph::conditionals() const {
  std::vector<GaussianConditional> all;
  all.reserve(ordering_.size());
  forest().variables.forEach([&](VariableId id) {
    const Clique& clique = forest().clique(forest().variables[id].clique);
    int position = 0;
    while (clique.frontals()[position].variable != id) ++position;
    all.push_back(conditional(clique, position, 1));
  });
  return all;
}

}  // namespace bonsam::bayestree
