#include "nonlinear/batch_problem.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "bayestree/whole_ordering.h"
#include "bonsam/core/errors.h"

namespace bonsam::nonlinear {
namespace {

bayestree::EngineOptions engineOptionsFor(const NonlinearOptimizerParams& params) {
  bayestree::EngineOptions options;
  options.forcesQr = params.factorization == Factorization::QR;
  options.threads = params.threads;
  options.keepsOrder = true;
  options.overwritesNumbers = true;
  return options;
}

double rightHandSide(const bayestree::Factor& factor, std::ptrdiff_t row) {
  return factor.rows()[(row + 1) * factor.columns - 1];
}

}  // namespace

BatchProblem::Transaction::Transaction(BatchProblem& problem)
    : problem_(&problem), start_(problem.graph_.journal().savepoint()) {
  ++problem.openTransactions_;
}

BatchProblem::Transaction::~Transaction() {
  if (!isKept_) problem_->graph_.engine().rollBack(start_);
  if (--problem_->openTransactions_ > 0) return;
  problem_->graph_.journal().commit();
  problem_->areNumbersLost_ = !isKept_;
  if (!isKept_) problem_->state_.isLinearized = problem_->areFactorsLocated_ = false;
}

BatchProblem::BatchProblem(const NonlinearFactorGraph& factors, const Values& initial,
                           const NonlinearOptimizerParams& params, const char* solverName, bool isDamped)
    : graph_(engineOptionsFor(params)), values_(initial) {
  graph_.wording = {solverName, solverName, "the initial values"};
  Transaction change(*this);
  for (const auto& [key, value] : initial) variables_.push_back(graph_.addVariable(key, value));
  for (std::size_t position = 0; position < factors.size(); ++position) {
    if (!factors[position]) continue;
    graph_.lastSerial = static_cast<std::uint32_t>(position);  // So that messages count the null entries too.
    factors_.push_back(graph_.terms()[graph_.addFactor(factors[position], position)].linear);
  }
  if (isDamped) {
    for (const VariableId id : variables_) dampers_.push_back(graph_.addBareFactor(id));
  }
  linearizer_.linearize(factors_, 0);
  state_.isLinearized = true;
  requireFiniteError();
  analyse(params.orderingType);
  change.keep();
}

void BatchProblem::requireFiniteError() {
  graph_.terms().forEach([&](TermId id) {
    const Term& term = graph_.terms()[id];
    state_.error += errorOf(term);
    if (std::isfinite(state_.error)) return;
    throw NotFiniteError(std::string(graph_.wording.solver) + ": the error of factor " +
                         std::to_string(term.serial - 1) + ", " + term.factor->describe() +
                         ", is not finite at the initial values. Check its measurement and noise.");
  });
}

void BatchProblem::analyse(OrderingType type) {
  if (variables_.empty()) return;
  const bayestree::WholeOrdering ordering(graph_.forest());
  const std::vector<VariableId> order = type == OrderingType::MinimumDegree      ? ordering.byMinimumDegree()
                                        : type == OrderingType::NestedDissection ? ordering.byNestedDissection()
                                                                                 : ordering.cheapest();
  graph_.engine().eliminate(order);
  if (graph_.forest().freeDirections() == 0) return;
  // Only when it is given no order does the engine move an unanchored component's oldest variable to the root.
  forgetLinearization();
  linearize();
  factorize();
}

const Values& BatchProblem::values() const {
  if (areValuesStale_) {
    for (const VariableId id : variables_) {
      values_.update(graph_.keyOf(id), *graph_.variable(id).type, graph_.variable(id).point);
    }
    areValuesStale_ = false;
  }
  return values_;
}

/// Lets the engine note each factor's clique, which holds for as long as the cliques stay.
void BatchProblem::locateFactors() {
  if (areFactorsLocated_) return;
  Buffer<FactorId> all;
  graph_.engine().collectFactors(variables_, all);
  areFactorsLocated_ = true;
}

void BatchProblem::forgetLinearization() {
  graph_.journal().save(state_).isLinearized = false;
  areFactorsLocated_ = false;
}

void BatchProblem::recover() {
  if (!areNumbersLost_) return;
  Transaction change(*this);
  linearize();
  damp({});
  factorize();
  change.keep();
}

void BatchProblem::linearize() {
  if (state_.isLinearized) return;
  locateFactors();
  linearizer_.linearize(factors_, 0);
  graph_.journal().save(state_).isLinearized = true;
}

void BatchProblem::damp(Span<const double> weights) {
  bayestree::Engine& engine = graph_.engine();
  locateFactors();
  const double* weight = weights.data();
  for (const FactorId id : dampers_) {
    Linearization rows = engine.replaceRows(id, weights.empty() ? 0 : graph_.forest().factors[id].columns - 1);
    std::fill_n(rows.data, rows.capacity * rows.columns, 0.0);
    for (; rows.rows < rows.capacity; ++rows.rows) rows.row(rows.rows)[rows.rows] = std::sqrt(*weight++);
    engine.setRows(id, rows);
  }
}

void BatchProblem::factorize() {
  if (!graph_.engine().hasChanges()) return;
  graph_.engine().eliminate();
  // Only to hold a variable still does the engine build other cliques.
  if (graph_.forest().freeDirections() > 0 || graph_.hasHeldVariables()) areFactorsLocated_ = false;
}

void BatchProblem::solve(bool keepsPreviousSteps) {
  bayestree::BackSubstitution& pass = graph_.engine().backSubstitution();
  pass.begin({}, keepsPreviousSteps);
  pass.solveAll();
}

void BatchProblem::scaleSteps(double factor) {
  for (const VariableId id : variables_) {
    const bayestree::Variable& variable = graph_.forest().variables[id];
    std::transform(variable.step, variable.step + variable.dim, step_.resize(variable.dim),
                   [&](double entry) { return factor * entry; });
    graph_.engine().overwriteStep(id, factor == 0 ? nullptr : step_.data());
  }
}

inline double BatchProblem::errorOf(const Term& term) {
  const bayestree::Factor& factor = graph_.forest().factors[term.linear];
  const void** arguments = arguments_.resize(factor.memberCount);
  for (const Member& member : factor.members()) *arguments++ = graph_.variable(member.variable).point;
  return term.factor->errorAt(FactorArguments(arguments_.data()));
}

void BatchProblem::move() {
  areValuesStale_ = true;
  for (const VariableId id : variables_) graph_.relinearize(id);
  double error = 0;
  graph_.terms().forEach([&](TermId id) { error += errorOf(graph_.terms()[id]); });
  graph_.journal().save(state_) = {error, false};
}

double BatchProblem::modelErrorAtZero() const {
  double sum = 0;
  graph_.terms().forEach([&](TermId id) {
    const bayestree::Factor& factor = graph_.forest().factors[graph_.terms()[id].linear];
    for (int i = factor.exactRows; i < factor.rowCount; ++i) sum += rightHandSide(factor, i) * rightHandSide(factor, i);
  });
  return sum / 2;
}

bool BatchProblem::violatesConstraints() const {
  const auto isConstrained = [&](VariableId id) { return graph_.forest().variables[id].isConstrained; };
  if (std::none_of(variables_.begin(), variables_.end(), isConstrained)) return false;
  constexpr double kTolerance = 1e-9;
  bool isViolated = false;
  graph_.terms().forEach([&](TermId id) {
    const bayestree::Factor& factor = graph_.forest().factors[graph_.terms()[id].linear];
    for (int i = 0; i < factor.exactRows; ++i) isViolated |= std::abs(rightHandSide(factor, i)) > kTolerance;
  });
  return isViolated;
}

}  // namespace bonsam::nonlinear
