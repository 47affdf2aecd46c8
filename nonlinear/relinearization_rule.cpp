#include "nonlinear/relinearization_rule.h"

#include <algorithm>
#include <limits>

#include "bayestree/storage/state_archive.h"

namespace bonsam::nonlinear {

double residualScale(const LiveGraph& graph) {
  // A graph that fits exactly has no scale of its own; a hundred-thousandth of a sigma then stands in.
  constexpr double kLeastScale = 1e-10;
  return std::max(graph.forest().cost() / static_cast<double>(graph.terms().size() + 1), kLeastScale);
}

void RelinearizationRule::enqueue(Journal& journal, VariableId id) {
  bool& isQueued = isQueued_.reach(id);
  if (isQueued) return;
  journal.save(isQueued) = true;
  queue_.push_back(journal, id);
}

void RelinearizationRule::clearQueue(Journal& journal) {
  for (std::size_t i = 0; i < queue_.size(); ++i) journal.save(isQueued_[queue_[i]]) = false;
  queue_.clear(journal);
}

void RelinearizationRule::takeDue(LiveGraph& graph, std::size_t most, Buffer<VariableId>& due) {
  Journal& journal = graph.journal();
  const auto& variables = graph.forest().variables;
  // A stale robust weight makes a variable due, however short its step.
  const double least = graph.hasReweightedTerms() ? std::numeric_limits<double>::min() : 0;
  candidates_.clear();
  for (std::size_t i = 0; i < queue_.size(); ++i) {
    const VariableId id = queue_[i];
    if (!variables.contains(id) || variables[id].isRemoved) continue;
    const double urgency = std::max(urgencyOf(graph, id), least);
    if (urgency > 0) candidates_.push_back({urgency, id});
  }
  clearQueue(journal);
  if (candidates_.size() > most) {
    std::nth_element(candidates_.begin(), candidates_.begin() + most, candidates_.end(),
                     [](const Candidate& a, const Candidate& b) { return a.urgency > b.urgency; });
    for (std::size_t i = most; i < candidates_.size(); ++i) enqueue(journal, candidates_[i].id);
    candidates_.truncate(most);
  }
  for (const Candidate& candidate : candidates_) due.push_back(candidate.id);
}

void RelinearizationRule::archive(bayestree::StateArchive& archive, LiveGraph& graph) {
  archive.idList(queue_, graph.forest().variables, graph.journal());
  archive.table(isQueued_, graph.forest().variables);
}

}  // namespace bonsam::nonlinear
