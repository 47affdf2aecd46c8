#include "nonlinear/solver_archive.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "bayestree/storage/preset_ids.h"
#include "bonsam/core/bytes.h"
#include "nonlinear/solver_access.h"

namespace bonsam::nonlinear {
namespace {

constexpr auto require = ByteReader::require;

std::vector<VariableId> oldestFirst(const bayestree::Forest& forest) {
  std::vector<VariableId> ids;
  forest.variables.forEach([&](VariableId id) { ids.push_back(id); });
  std::sort(ids.begin(), ids.end(),
            [&](VariableId a, VariableId b) { return forest.variables[a].birth < forest.variables[b].birth; });
  return ids;
}

void captureVariable(const LiveGraph& graph, VariableId id, SolverImage& image) {
  const VariableRecord& record = graph.variable(id);
  SolverImage::Variable& variable = image.variables.emplace_back();
  variable.key = graph.keyOf(id);
  variable.step.assign(graph.stepOf(id), graph.stepOf(id) + graph.forest().variables[id].dim);
  graph.forEachFixedAxis(id, [&](int axis) { variable.fixedAxes.push_back(axis); });
  image.points.insert(variable.key, *record.type, record.point);
  if (record.frozen != nullptr) image.frozenPoints.insert(variable.key, *record.type, record.frozen);
}

VariableId addVariable(LiveGraph& graph, const SolverImage::Variable& variable, const SolverImage& image) {
  const Value& point = image.points.at(variable.key);
  const VariableId id = graph.addVariable(variable.key, point);

  const std::vector<double>& step = variable.step;
  require(step.size() == point.dim(), "a variable's step has another dimension");
  require(std::all_of(step.begin(), step.end(), [](double x) { return std::isfinite(x); }), "a step is not finite");
  std::copy(step.begin(), step.end(), graph.forest().variables[id].step);

  const std::vector<int>& axes = variable.fixedAxes;
  require(std::adjacent_find(axes.begin(), axes.end(), std::greater_equal<>()) == axes.end() &&
              (axes.empty() || (axes.front() >= 0 && axes.back() < static_cast<int>(step.size()))),
          "a variable's fixed axes are not its own, in order");
  graph.setFixedAxes(id, axes);

  if (const Value* frozen = image.frozenPoints.find(variable.key)) {
    require(isSameType(frozen->type(), point.type()) && frozen->dim() == point.dim() &&
                frozen->type().isFinite(frozen->payload()),
            "a frozen point does not fit its variable");
    graph.freezeJacobians(id, frozen->payload());
  }
  return id;
}

}  // namespace

SolverImage SolverArchive::capture(const ISAM2& isam) {
  Solver& solver = SolverAccess::solverOf(isam);
  const LiveGraph& graph = solver.graph_;
  const std::lock_guard lock(solver.readMutex_);
  SolverImage image;
  image.params = solver.params_;
  image.updates = solver.progress_.updates;
  image.radius = solver.progress_.radius;

  solver.solveForRead();
  for (const VariableId id : oldestFirst(graph.forest())) captureVariable(graph, id, image);

  graph.terms().forEach([&](TermId id) {
    image.factors.push_back({graph.handleOf(id), graph.terms()[id].owner->factor});
  });
  image.lastSerial = graph.lastSerial;
  for (const TermId id : graph.terms().freeIds()) image.freeSlots.push_back(static_cast<std::uint32_t>(id));
  return image;
}

SolverArchive::Restored SolverArchive::restore(const SolverImage& image) {
  Restored restored{ISAM2(image.params), false};
  rebuild(SolverAccess::solverOf(restored.solver), image);
  return restored;
}

/// Adds the variables and factors through the checks that an update makes, and leaves the factors due.
void SolverArchive::addGraph(Solver& solver, const SolverImage& image) {
  LiveGraph& graph = solver.graph_;
  std::vector<TermId> slots;
  for (const SolverImage::Factor& factor : image.factors) slots.push_back(LiveGraph::slotOf(factor.handle));
  for (const std::uint32_t slot : image.freeSlots) slots.push_back(TermId{slot});
  bayestree::presetIds(graph.terms_, graph.journal(), slots);

  // Each item is committed by itself, which keeps the journal small.
  Solver::Transaction change(solver);
  require(std::isfinite(image.radius) && image.radius >= 0, "the trust region's radius is negative or not finite");
  solver.progress_.updates = image.updates;
  solver.progress_.radius = image.radius;
  for (const SolverImage::Variable& variable : image.variables) {
    const VariableId id = addVariable(graph, variable, image);
    solver.rule_->noteRestart(graph, id);
    solver.estimates_.noteReplaced(id);
    change.checkpoint();
  }
  for (std::size_t i = 0; i < image.factors.size(); ++i) {
    graph.lastSerial = LiveGraph::serialOf(image.factors[i].handle) - 1;
    solver.dueFactors_.push_back(graph.terms()[graph.addFactor(image.factors[i].factor, i)].linear);
    change.checkpoint();
  }
  graph.lastSerial = image.lastSerial;
  change.commit();
}

/// Grows a new tree. The estimate stays as it was saved, and the next update solves for every variable.
void SolverArchive::rebuild(Solver& solver, const SolverImage& image) {
  addGraph(solver, image);
  Solver::Transaction change(solver);
  solver.eliminate();
  solver.progress_.isSettled = true;
  solver.progress_.isLagging = !image.variables.empty();
  change.commit();
}

}  // namespace bonsam::nonlinear
