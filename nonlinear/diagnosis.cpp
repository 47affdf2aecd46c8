#include "nonlinear/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "bayestree/covariance.h"
#include "bayestree/free_directions.h"

namespace bonsam::nonlinear {
namespace {

using bayestree::FreeGroup;

/// The groups by their least keys, each with its variables in key order.
std::vector<FreeGroup> sortedFreeGroups(const LiveGraph& graph, std::size_t mostVariables) {
  std::vector<FreeGroup> groups = bayestree::findFreeGroups(graph.forest(), mostVariables);
  const auto byKey = [&](VariableId a, VariableId b) { return graph.keyOf(a) < graph.keyOf(b); };
  for (FreeGroup& group : groups) std::sort(group.variables.begin(), group.variables.end(), byKey);
  std::sort(groups.begin(), groups.end(),
            [&](const FreeGroup& a, const FreeGroup& b) { return byKey(a.variables.front(), b.variables.front()); });
  return groups;
}

UndeterminedGroup withKeys(const LiveGraph& graph, const FreeGroup& group) {
  UndeterminedGroup result{{}, static_cast<std::size_t>(group.directions), group.held != VariableId::None};
  for (const VariableId id : group.variables) result.keys.push_back(graph.keyOf(id));
  return result;
}

template <class Item, class Name>
std::string listSome(const Item& items, const Name& name) {
  constexpr std::size_t kMostNamed = 6;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), kMostNamed); ++i) text += (i > 0 ? ", " : "") + name(items[i]);
  if (items.size() > kMostNamed) text += " and " + std::to_string(items.size() - kMostNamed) + " more";
  return text;
}

std::string axisName(std::string_view type, int dim, int axis) {
  const auto letter = [&](int i) { return std::string(1, "xyz"[i]); };
  if (type == "Rot2" || (type == "Pose2" && axis == 2)) return "heading";
  if (type == "Rot3" || (type == "Pose3" && axis < 3)) return "rotation about its " + letter(axis) + " axis";
  if (type == "Pose2" || type == "Pose3") return "position along its " + letter(axis % 3) + " axis";
  if (dim == 1) return "value";
  return dim <= 3 ? letter(axis) : "entry " + std::to_string(axis);
}

std::string freeAxesOf(const LiveGraph& graph, VariableId id) {
  const int dim = graph.forest().variables[id].dim;
  std::vector<double> covariance(static_cast<std::size_t>(dim) * dim);
  bayestree::marginalCovariance(graph.forest(), id, covariance.data());
  std::vector<int> axes;
  for (int axis = 0; axis < dim; ++axis) {
    if (std::isinf(covariance[static_cast<std::size_t>(axis) * (dim + 1)])) axes.push_back(axis);
  }
  return listSome(axes, [&](int axis) { return axisName(graph.variable(id).type->name, dim, axis); });
}

/// What a lone variable's factors fail to tell.
std::string explainLoneVariable(LiveGraph& graph, VariableId id) {
  Buffer<FactorId> factors;
  graph.engine().collectFactors({&id, 1}, factors);
  std::vector<std::string> names;
  for (const FactorId factor : factors) {
    if (graph.termOf(factor) != TermId::None) names.push_back(graph.terms()[graph.termOf(factor)].factor->describe());
  }
  if (names.empty()) return "it has no factor yet. It stays where it is until one arrives.";
  const auto allAre = [&](std::string_view kind) {
    return std::all_of(names.begin(), names.end(), [&](const std::string& name) { return name.rfind(kind, 0) == 0; });
  };
  const std::string unknown = allAre("BearingFactor") ? "range" : allAre("RangeFactor") ? "bearing" : "";
  return "it is seen only by " + listSome(names, [](const std::string& name) { return name; }) + ", which leaves its " +
         (unknown.empty() ? freeAxesOf(graph, id) : unknown) + " open. Measure it from elsewhere, or give it a prior.";
}

std::string explain(LiveGraph& graph, const FreeGroup& group) {
  const auto name = [&](VariableId id) { return formatKey(graph.keyOf(id)); };
  const bool isLone = group.variables.size() == 1;
  const std::string text = listSome(group.variables, name) + (isLone ? " has " : " have ") +
                           std::to_string(group.directions) + " free direction" +
                           (group.directions == 1 ? ": " : "s: ");
  if (isLone) return text + explainLoneVariable(graph, group.variables.front());
  if (group.held != VariableId::None) {
    return text + "this component has no anchor, so " + name(group.held) +
           " is held still. Add a prior, fix a variable, or link it to an anchored part.";
  }
  const VariableId first = group.variables.front();
  return text + "they can move together at no cost; for " + name(first) + " that is its " + freeAxesOf(graph, first) +
         ". Add a factor that measures this.";
}

}  // namespace

std::vector<UndeterminedGroup> findUndetermined(const LiveGraph& graph) {
  std::vector<UndeterminedGroup> groups;
  for (const FreeGroup& group : sortedFreeGroups(graph, UndeterminedGroup::kMostKeysInResult)) {
    groups.push_back(withKeys(graph, group));
  }
  return groups;
}

Diagnosis diagnose(LiveGraph& graph) {
  Diagnosis diagnosis;
  for (const FreeGroup& group : sortedFreeGroups(graph, SIZE_MAX)) {
    diagnosis.groups.push_back(withKeys(graph, group));
    diagnosis.text += explain(graph, group) + '\n';
  }
  if (diagnosis.groups.empty()) diagnosis.text = "The factors determine every variable.\n";
  return diagnosis;
}

}  // namespace bonsam::nonlinear
