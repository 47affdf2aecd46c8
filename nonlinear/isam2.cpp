#include "bonsam/nonlinear/isam2.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "bonsam/core/errors.h"
#include "nonlinear/query.h"
#include "nonlinear/solver.h"

namespace bonsam {
namespace {

using nonlinear::LiveGraph;
using nonlinear::Solver;
using nonlinear::TermId;
using nonlinear::VariableId;

void requireParam(bool holds, const std::string& name, double value, const char* remedy) {
  if (holds) return;
  std::ostringstream message;
  message << "ISAM2Params::" << name << " is " << value << "; " << remedy << '.';
  throw InvalidArgumentError(message.str());
}

const ISAM2Params& checked(const ISAM2Params& params) {
  const auto requireThreshold = [](const std::string& name, double value) {
    requireParam(value >= 0, name, value, "use 0 or more");
  };
  requireThreshold("relinearizeThreshold", params.relinearizeThreshold.value_or(0));
  requireThreshold("wildfireThreshold", params.wildfireThreshold.value_or(0));
  for (const auto& [type, thresholds] : params.relinearizeThresholdByType) {
    for (const double value : thresholds) requireThreshold("relinearizeThresholdByType[\"" + type + "\"]", value);
    if (!params.relinearizeThreshold) {
      throw InvalidArgumentError(
          "ISAM2Params::relinearizeThresholdByType needs relinearizeThreshold for the other types.");
    }
  }
  requireParam(params.relinearizeSkip >= 1, "relinearizeSkip", params.relinearizeSkip, "use 1 or more");
  requireParam(params.relinearizeBudget != 0U, "relinearizeBudget", 0, "use 1 or more, or leave it unset");
  const double radius = params.doglegRadius.value_or(1);
  requireParam(radius > 0 && std::isfinite(radius), "doglegRadius", radius, "use a finite number above 0");
  requireParam(params.threads >= 0, "threads", params.threads, "use 1 or more, or 0 for all");
  return params;
}

}  // namespace

ISAM2::ISAM2(const ISAM2Params& params) : solver_(std::make_unique<Solver>(checked(params), 0)) {}
ISAM2::ISAM2(const ISAM2& other) : solver_(other.solver().copy()) {}
ISAM2& ISAM2::operator=(const ISAM2& other) { return *this = ISAM2(other); }
ISAM2::ISAM2(ISAM2&& other) noexcept = default;
ISAM2& ISAM2::operator=(ISAM2&& other) noexcept = default;
ISAM2::~ISAM2() = default;

Solver& ISAM2::solver() const {
  if (!solver_) throw InvalidArgumentError("This ISAM2 was moved from. Assign a solver to it before using it.");
  return *solver_;
}

ISAM2Result ISAM2::update(const NonlinearFactorGraph& newFactors, const Values& newValues) {
  return solver().update(newFactors, newValues, nullptr);
}

ISAM2Result ISAM2::update(const ISAM2Edit& edit) { return solver().update(edit.newFactors, edit.newValues, &edit); }

ISAM2Result ISAM2::marginalize(const KeyVector& keys) {
  ISAM2Edit edit;
  edit.marginalize = keys;
  return update(edit);
}

ISAM2Result ISAM2::converge(int maxIterations) { return solver().converge(maxIterations); }

void ISAM2::reset() { solver_ = std::make_unique<Solver>(params(), solver().graph().lastSerial); }

void ISAM2::beginTrial() { solver().beginTrial(); }
void ISAM2::undoTrial() { solver().endTrial(false); }
void ISAM2::commitTrial() { solver().endTrial(true); }

Values ISAM2::calculateEstimate() const { return solver().estimate(); }

void ISAM2::constructEstimate(Key key, const VariableType& type, void* storage) const {
  const LiveGraph& graph = solver().graph();
  const VariableId id = graph.require(key, "ISAM2::calculateEstimate");
  const VariableType& actual = *graph.variable(id).type;
  if (!isSameType(type, actual)) {
    throw WrongTypeError(
        key, "ISAM2::calculateEstimate: " + formatKey(key) + " is a " + actual.name + ", not a " + type.name + ".");
  }
  solver().constructEstimate(id, storage);
}

void ISAM2::writeMarginalCovariance(Key key, double* covariance) const {
  const LiveGraph& graph = solver().graph();
  const VariableId id = graph.require(key, "ISAM2::marginalCovariance");
  graph.covariances().marginal(id, covariance);
  nonlinear::zeroFixedAxes(graph, id, covariance);
}

double ISAM2::error() const { return solver().error(); }

Diagnosis ISAM2::diagnose() const { return solver().diagnose(); }

Values ISAM2::getLinearizationPoint() const {
  const LiveGraph& graph = solver().graph();
  Values points;
  graph.forest().variables.forEach(
      [&](VariableId id) { points.insert(graph.keyOf(id), *graph.variable(id).type, graph.variable(id).point); });
  return points;
}

const ISAM2Params& ISAM2::params() const { return solver().params(); }

std::size_t ISAM2::variableCount() const { return solver().graph().forest().variables.size(); }

bool ISAM2::valueExists(Key key) const { return solver().graph().find(key) != VariableId::None; }

std::size_t ISAM2::dimensionOf(Key key) const {
  const LiveGraph& graph = solver().graph();
  return graph.forest().variables[graph.require(key, "ISAM2")].dim;
}

std::size_t ISAM2::factorCount() const { return solver().graph().terms().size(); }

bool ISAM2::factorExists(FactorHandle handle) const { return solver().graph().find(handle) != TermId::None; }

NonlinearFactor::shared_ptr ISAM2::factor(FactorHandle handle) const {
  const LiveGraph& graph = solver().graph();
  return graph.terms()[graph.require(handle, "ISAM2::factor")].owner->factor;
}

std::vector<FactorHandle> ISAM2::factorHandles() const {
  const LiveGraph& graph = solver().graph();
  std::vector<FactorHandle> handles;
  graph.terms().forEach([&](TermId id) { handles.push_back(graph.handleOf(id)); });
  std::sort(handles.begin(), handles.end());
  return handles;
}

std::vector<FactorHandle> ISAM2::factorHandles(Key key) const {
  return solver().handlesOf(solver().graph().require(key, "ISAM2::factorHandles"));
}

}  // namespace bonsam
