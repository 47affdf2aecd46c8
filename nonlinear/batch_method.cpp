#include "nonlinear/batch_method.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "nonlinear/diagnosis.h"

namespace bonsam::nonlinear {
namespace {

const char* inWords(StopReason reason) {
  switch (reason) {
    case StopReason::ErrorTolerance:
      return "Converged: the error is within errorTol.";
    case StopReason::AbsoluteTolerance:
      return "Converged: the last gain was within absoluteErrorTol.";
    case StopReason::RelativeTolerance:
      return "Converged: the last gain was within relativeErrorTol.";
    case StopReason::NoDescent:
      return "Stopped: no step lowers the error. A Jacobian may be wrong, or the tolerances finer than rounding.";
    case StopReason::LambdaUpperBound:
      return "Stopped: no step within lambdaUpperBound lowers the error. Raise it, or check the Jacobians.";
    case StopReason::MaxIterations:
      return "Stopped: the iterations ran out.";
    case StopReason::Callback:
      return "Stopped by the callback.";
  }
  return "";
}

}  // namespace

BatchMethod::BatchMethod(const NonlinearFactorGraph& graph, const Values& initial,
                         const NonlinearOptimizerParams& params, const char* name, bool isDamped)
    : params_(params), problem_(graph, initial, params, name, isDamped) {}

void BatchMethod::optimize() {
  problem_.recover();
  OptimizationSummary summary;
  summary.initialError = problem_.error();
  Diagnosis diagnosis;
  std::optional<StopReason> reason;
  const auto isSpent = [&] { return static_cast<int>(summary.iterations.size()) == params_.maxIterations; };
  while (true) {
    if (problem_.error() <= params_.errorTol && !problem_.violatesConstraints()) reason = StopReason::ErrorTolerance;
    if (!reason && isSpent()) reason = StopReason::MaxIterations;
    if (reason) {
      const bool isFinal = review(diagnosis);
      if (isFinal || reason == StopReason::Callback || reason == StopReason::ErrorTolerance) break;
      reason = StopReason::MaxIterations;
      if (isSpent()) break;
    }
    const Iteration iteration = takeIteration();
    summary.iterations.push_back(iteration.summary);
    reason = iteration.reason;
    if (params_.onIteration && !params_.onIteration(iteration.summary, problem_.values())) {
      reason = StopReason::Callback;
    }
  }
  summary.reason = *reason;
  summary.finalError = problem_.error();
  summary.message = std::string(inWords(*reason)) + '\n' + (diagnosis.groups.empty() ? "" : diagnosis.text);
  summary.message.pop_back();
  summary.undetermined = std::move(diagnosis.groups);
  summary_ = std::move(summary);
}

BatchMethod::Iteration BatchMethod::takeIteration() {
  const auto start = std::chrono::steady_clock::now();
  const double before = problem_.error();
  Step taken;
  {
    BatchProblem::Transaction change(problem_);
    taken = step();
    change.keep();
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

  std::optional<StopReason> reason = toleranceMetBy(std::abs(before - problem_.error()) + taken.forgone, before);
  if (!reason && !taken.moved) reason = taken.failure;
  return {{++iterations_, before, problem_.error(), taken.trials, taken.moved, time.count()}, reason};
}

std::optional<StopReason> BatchMethod::toleranceMetBy(double gain, double error) const {
  if (gain <= params_.relativeErrorTol * error) return StopReason::RelativeTolerance;
  if (gain <= params_.absoluteErrorTol) return StopReason::AbsoluteTolerance;
  return std::nullopt;
}

bool BatchMethod::review(Diagnosis& diagnosis) {
  diagnosis = diagnose(problem_.graph());
  return true;
}

double BatchMethod::promisedDecrease() {
  return std::max(problem_.modelErrorAtZero() - problem_.graph().forest().cost() / 2, 0.0);
}

BatchMethod::Step BatchMethod::descend() {
  const double before = problem_.error();
  const double most = problem_.violatesConstraints() ? std::numeric_limits<double>::max() : before;
  const auto tryStep = [&] { return problem_.tryStep([&](double error) { return error <= most; }); };
  Step step{1, tryStep()};
  if (step.moved) {
    // A step that lands as high on the valley's other side gains nothing either.
    const double gain = before - problem_.error();
    if (gain >= 0 && toleranceMetBy(gain, before)) step.forgone = std::max(promisedDecrease() - gain, 0.0);
    return step;
  }

  step.forgone = promisedDecrease();
  constexpr int kMostTrials = 30;
  constexpr double kRounding = 1e-13;
  while (!step.moved && step.trials < kMostTrials && std::ldexp(step.forgone, -step.trials) > kRounding * before) {
    problem_.scaleSteps(0.5);
    ++step.trials;
    step.moved = tryStep();
  }
  if (!step.moved) problem_.scaleSteps(0);
  return step;
}

}  // namespace bonsam::nonlinear
