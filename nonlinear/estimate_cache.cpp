#include "nonlinear/estimate_cache.h"

namespace bonsam::nonlinear {

// Each part can be repeated, so a throw leaves the rest to the next call.
const Values& EstimateCache::refresh(const LiveGraph& graph) {
  const auto& variables = graph.forest().variables;
  moved_.insert(replaced_);
  refreshed_.insert(moved_);
  replaced_.forEach([&](VariableId id) {
    Shown& shown = shown_.reach(id);
    if (shown.exists) values_.erase(shown.key);
    shown.exists = false;
  });
  replaced_.forEach([&](VariableId id) {
    if (!variables.contains(id)) return;
    values_.insert(graph.keyOf(id), *graph.variable(id).type, graph.variable(id).point);
    shown_[id] = {graph.keyOf(id), true};
  });
  replaced_.clear();

  Values::Writer writer(values_);
  moved_.forEach([&](VariableId id) {
    if (!shown_[id].exists) return;
    const VariableRecord& record = graph.variable(id);
    record.type->retract(record.point, graph.stepOf(id), writer.payload(shown_[id].key));
  });
  moved_.clear();
  return values_;
}

}  // namespace bonsam::nonlinear
