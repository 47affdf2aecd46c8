#include "nonlinear/levenberg_marquardt.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayestree/free_directions.h"

namespace bonsam::nonlinear {

LevenbergMarquardt::LevenbergMarquardt(const NonlinearFactorGraph& graph, const Values& initial,
                                       const LevenbergMarquardtParams& params)
    : BatchMethod(graph, initial, params, "LevenbergMarquardtOptimizer", true),
      params_(params),
      lambda_(params.lambdaInitial),
      offsets_(initial.size()) {
  for (const VariableId id : problem().variables()) {
    offsets_[bayestree::indexOf(id)] = scales_.size();
    scales_.resize(scales_.size() + editProblem().graph().forest().variables[id].dim, 1);
  }
  weights_.resize(scales_.size());
  BatchProblem::Transaction change(editProblem());
  held_ = holdUnanchored();
  change.keep();
}

BatchMethod::Step LevenbergMarquardt::step() {
  BatchProblem& problem = editProblem();
  problem.linearize();
  if (params_.diagonalDamping) findScales();
  const double before = problem.error();
  const bool isForced = problem.violatesConstraints();
  problem.graph().journal().save(lambda_);

  Step step;
  for (double factor = params_.lambdaFactor;; factor *= params_.useFixedLambdaFactor ? 1 : 2) {
    const double penalty = solveDamped();
    const double promised = promisedDecrease() + penalty;
    ++step.trials;
    step.moved = problem.tryStep([&](double error) {
      return isForced ? std::isfinite(error) : before - error > params_.minModelFidelity * promised;
    });
    // The promise is step' H step / 2 and twice the penalty. Where the penalty rules, the step says little of how far
    // the optimum is.
    constexpr double kRounding = 1e-13;
    const bool isCutShort = 3 * penalty > promised && promised > kRounding * before && !isForced;
    step.forgone = isCutShort ? std::numeric_limits<double>::infinity() : step.moved ? 0 : promised;
    if (step.moved) {
      const double fidelity = isForced ? 1 : (before - problem.error()) / promised;
      const double change =
          params_.useFixedLambdaFactor ? 1 / factor : std::max(1.0 / 3, 1 - std::pow(2 * fidelity - 1, 3));
      lambda_ = std::clamp(lambda_ * change, params_.lambdaLowerBound, params_.lambdaUpperBound);
      return step;
    }
    if (toleranceMetBy(step.forgone, before) || lambda_ >= params_.lambdaUpperBound) break;
    // Damping that has dwindled over many good steps would take as many factorizations to matter again.
    constexpr double kLeastUseful = 1e-12;
    lambda_ = std::min(std::max(lambda_ * factor, kLeastUseful), params_.lambdaUpperBound);
  }
  problem.scaleSteps(0);
  step.failure = StopReason::LambdaUpperBound;
  return step;
}

/// The Hessian's diagonal.
void LevenbergMarquardt::findScales() {
  const LiveGraph& graph = editProblem().graph();
  std::fill(scales_.begin(), scales_.end(), 0.0);
  graph.terms().forEach([&](TermId id) {
    const bayestree::Factor& factor = graph.forest().factors[graph.terms()[id].linear];
    for (std::ptrdiff_t i = factor.exactRows; i < factor.rowCount; ++i) {
      const double* entry = factor.rows() + i * factor.columns;
      for (const Member& member : factor.members()) {
        double* scale = &scales_[offsets_[bayestree::indexOf(member.variable)]];
        for (int j = 0; j < member.dim; ++j, ++entry) scale[j] += *entry * *entry;
      }
    }
  });
  for (double& scale : scales_) scale = std::clamp(scale, params_.minDiagonal, params_.maxDiagonal);
}

double LevenbergMarquardt::solveDamped() {
  BatchProblem& problem = editProblem();
  std::transform(scales_.begin(), scales_.end(), weights_.begin(), [&](double scale) { return lambda_ * scale; });
  problem.damp(weights_);
  problem.factorize();
  problem.solve();
  double penalty = 0;
  const double* weight = weights_.data();
  for (const VariableId id : problem.variables()) {
    const bayestree::Variable& variable = problem.graph().forest().variables[id];
    for (int j = 0; j < variable.dim; ++j) penalty += *weight++ * variable.step[j] * variable.step[j];
  }
  return penalty / 2;
}

/// Damping hides free directions from the engine, which would let a whole component drift. So what it holds still in
/// an undamped factorization is fixed for the damped ones.
LevenbergMarquardt::Held LevenbergMarquardt::holdUnanchored() {
  LiveGraph& graph = editProblem().graph();
  Held held;
  for (const bayestree::FreeGroup& group : bayestree::findFreeGroups(graph.forest(), 1)) {
    if (group.held == VariableId::None) continue;
    const bayestree::Clique& root = graph.forest().clique(graph.forest().variables[group.held].clique);
    std::vector<int> axes;
    for (int k = 0; k < root.frontalDim; ++k) {
      if (root.conditionalRow(k)[k] == bayestree::kFreeVariance) axes.push_back(k);
    }
    held.emplace_back(group.held, std::move(axes));
  }
  if (held.empty()) return held;
  std::sort(held.begin(), held.end());
  for (const auto& [id, axes] : held) graph.setFixedAxes(id, axes);
  editProblem().factorize();
  editProblem().forgetLinearization();
  return held;
}

bool LevenbergMarquardt::review(Diagnosis& diagnosis) {
  BatchProblem& problem = editProblem();
  BatchProblem::Transaction change(problem);
  for (const auto& [id, axes] : held_) problem.graph().setFixedAxes(id, {});
  if (!held_.empty()) {
    problem.forgetLinearization();
    problem.linearize();
  }
  problem.damp({});
  problem.factorize();
  BatchMethod::review(diagnosis);
  Held held = holdUnanchored();
  change.keep();
  // An axis that was free at the start may be measured now, by a factor that has become active.
  held.swap(held_);
  return std::includes(held_.begin(), held_.end(), held.begin(), held.end());
}

}  // namespace bonsam::nonlinear
