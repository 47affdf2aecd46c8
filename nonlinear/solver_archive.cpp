#include "nonlinear/solver_archive.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "bayestree/storage/preset_ids.h"
#include "bayestree/storage/state_archive.h"
#include "nonlinear/solver_access.h"

namespace bonsam::nonlinear {
namespace {

using bayestree::StateArchive;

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

/// In the order in which `addGraph` will ask for them.
void writeEngineIds(ByteWriter& out, const LiveGraph& graph, const std::vector<VariableId>& variables) {
  std::vector<FactorId> factors;
  for (const VariableId id : variables) {
    if (graph.variable(id).pin != FactorId::None) factors.push_back(graph.variable(id).pin);
  }
  graph.terms().forEach([&](TermId id) { factors.push_back(graph.terms()[id].linear); });
  writeIds(out, graph.forest().variables, variables);
  writeIds(out, graph.forest().factors, factors);
}

/// Whether linearizing again gives the same rows. An expensive factor may have state, and a variable may have been
/// frozen after its factors were linearized.
bool hasRepeatableRows(const LiveGraph& graph, const Term& term) {
  const Span<const Member> members = graph.forest().factors[term.linear].members();
  const auto isFrozen = [&](Member member) { return graph.variable(member.variable).frozen != nullptr; };
  return term.hasCheapResidual && std::none_of(members.begin(), members.end(), isFrozen);
}

void archiveRows(LiveGraph& graph, FactorId id, StateArchive& archive) {
  bayestree::Factor factor = graph.forest().factors[id];
  archive.fields(factor.rowCount, factor.exactRows, factor.isSinglePrecision);
  const std::size_t entries = static_cast<std::size_t>(factor.rowCount) * factor.columns;
  if (archive.isLoading()) {
    require(0 <= factor.exactRows && factor.exactRows <= factor.rowCount && entries <= archive.in().remaining(),
            "a factor's rows are impossible");
    Linearization rows = graph.engine().replaceRows(id, factor.rowCount);
    rows.rows = factor.rowCount;
    rows.exactRows = factor.exactRows;
    rows.precision = factor.isSinglePrecision ? Precision::Single : Precision::Double;
    graph.engine().setRows(id, rows);
  }
  archive.numbers(graph.forest().factors[id].rows(), entries);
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

  // The engine's state is what the last update left, and the image's steps are what a read sees.
  const std::vector<VariableId> variables = oldestFirst(graph.forest());
  solver.endRead();
  ByteWriter out;
  out.write(std::string(BONSAM_VERSION));
  writeEngineIds(out, graph, variables);
  StateArchive archive(out);
  archiveEngineState(solver, archive);
  image.engineState = std::move(out).bytes();

  solver.solveForRead();
  for (const VariableId id : variables) captureVariable(graph, id, image);

  graph.terms().forEach([&](TermId id) {
    image.factors.push_back({graph.handleOf(id), graph.terms()[id].owner->factor, graph.terms()[id].weight});
  });
  image.lastSerial = graph.lastSerial;
  for (const TermId id : graph.terms().freeIds()) image.freeSlots.push_back(static_cast<std::uint32_t>(id));
  return image;
}

SolverArchive::Restored SolverArchive::restore(const SolverImage& image) {
  ISAM2 isam(image.params);
  try {
    resume(SolverAccess::solverOf(isam), image);
    return {std::move(isam), true};
  } catch (const Error&) {
    isam = ISAM2(image.params);  // If the fault lies in the rest of the image, it comes up again.
  }
  rebuild(SolverAccess::solverOf(isam), image);
  return {std::move(isam), false};
}

void SolverArchive::archiveEngineState(Solver& solver, StateArchive& archive) {
  LiveGraph& graph = solver.graph_;
  archive.fields(solver.progress_);
  require(solver.progress_.radius >= 0, "the trust region's radius is negative");
  graph.terms().forEach([&](TermId id) {
    if (!hasRepeatableRows(graph, graph.terms()[id])) archiveRows(graph, graph.terms()[id].linear, archive);
  });
  graph.engine().archive(archive);
  solver.rule_->archive(archive, graph);
}

/// Adds the variables and factors through the checks that an update makes, and linearizes them.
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
  Buffer<FactorId> linear;
  for (std::size_t i = 0; i < image.factors.size(); ++i) {
    const auto& [handle, factor, weight] = image.factors[i];
    graph.lastSerial = LiveGraph::serialOf(handle) - 1;
    const TermId id = graph.addFactor(factor, i);
    require(std::isfinite(weight.value_or(0)) && weight.value_or(0) >= 0, "a robust weight is impossible");
    if (weight && graph.terms()[id].isReweighted) graph.setWeight(id, *weight);
    linear.push_back(graph.terms()[id].linear);
    change.checkpoint();
  }
  graph.lastSerial = image.lastSerial;
  solver.linearizer_.linearize(linear, graph.lastSerial);
  solver.rule_->noteLinearized(graph, linear);
  change.commit();
}

/// Takes over the saved engine state. @throws Error if that is not this version's, or does not fit.
void SolverArchive::resume(Solver& solver, const SolverImage& image) {
  ByteReader in(image.engineState);
  require(in.read<std::string>() == BONSAM_VERSION, "the engine state is another version's");
  const auto variables = in.read<std::vector<VariableId>>();
  solver.graph_.engine().presetIds(variables, in.read<std::vector<FactorId>>());
  addGraph(solver, image);
  Solver::Transaction change(solver);
  StateArchive archive(in);
  archiveEngineState(solver, archive);
  in.requireEnd();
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
