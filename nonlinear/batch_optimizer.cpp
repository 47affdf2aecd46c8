#include "bonsam/nonlinear/batch_optimizer.h"

#include <cmath>
#include <sstream>
#include <utility>

#include "bonsam/core/errors.h"
#include "nonlinear/batch_method.h"
#include "nonlinear/levenberg_marquardt.h"
#include "nonlinear/probe.h"
#include "nonlinear/trust_region.h"

namespace bonsam {
namespace nonlinear {
namespace {

class GaussNewton : public BatchMethod {
 public:
  GaussNewton(const NonlinearFactorGraph& graph, const Values& initial, const GaussNewtonParams& params)
      : BatchMethod(graph, initial, params, "GaussNewtonOptimizer") {}

 private:
  Step step() override {
    editProblem().linearize();
    editProblem().factorize();
    editProblem().solve();
    return descend();
  }
};

class Dogleg : public BatchMethod {
 public:
  Dogleg(const NonlinearFactorGraph& graph, const Values& initial, const DoglegParams& params)
      : BatchMethod(graph, initial, params, "DoglegOptimizer"), radius_(params.deltaInitial) {}

  [[nodiscard]] double radius() const { return radius_; }

 private:
  Step step() override {
    BatchProblem& problem = editProblem();
    problem.linearize();
    problem.factorize();
    problem.solve(true);
    LiveGraph& graph = problem.graph();
    const TrustRegion::Outcome outcome =
        region_.limit(graph.engine().backSubstitution(), &graph.journal().save(radius_));
    if (outcome.isShortened && outcome.decrease <= 0) {
      problem.scaleSteps(0);
      return {1, false, outcome.modelDecrease};
    }
    // The region takes factors with no cheap residual at their model's word, so the true error has the last one.
    Step step = descend();
    if (outcome.isShortened) step.forgone = outcome.modelDecrease;
    return step;
  }

  double radius_;
  Probe probe_{editProblem().graph()};
  TrustRegion region_{editProblem().graph(), probe_};
};

/// Refuses the fields of one struct of parameters by name.
class ParamChecker {
 public:
  ParamChecker(const char* structName, const NonlinearOptimizerParams& params) : structName_(structName) {
    atLeast("maxIterations", params.maxIterations, 0);
    atLeast("relativeErrorTol", params.relativeErrorTol, 0);
    atLeast("absoluteErrorTol", params.absoluteErrorTol, 0);
    atLeast("errorTol", params.errorTol, 0);
    atLeast("threads", params.threads, 0);
  }

  void atLeast(const char* field, double value, double bound) const {
    if (!(value >= bound && std::isfinite(value))) refuse(field, value, "of at least", bound);
  }
  void above(const char* field, double value, double bound) const {
    if (!(value > bound && std::isfinite(value))) refuse(field, value, "above", bound);
  }
  void below(const char* field, double value, double bound) const {
    if (!(value < bound)) refuse(field, value, "below", bound);
  }

 private:
  [[noreturn]] void refuse(const char* field, double value, const char* relation, double bound) const {
    std::ostringstream message;
    message << structName_ << "::" << field << " is " << value << "; use a finite number " << relation << ' ' << bound
            << '.';
    throw InvalidArgumentError(message.str());
  }

  const char* structName_;
};

const GaussNewtonParams& checked(const GaussNewtonParams& params) {
  const ParamChecker check("GaussNewtonParams", params);
  return params;
}

const LevenbergMarquardtParams& checked(const LevenbergMarquardtParams& params) {
  const ParamChecker check("LevenbergMarquardtParams", params);
  check.atLeast("lambdaLowerBound", params.lambdaLowerBound, 0);
  check.atLeast("lambdaInitial", params.lambdaInitial, 0);
  check.atLeast("lambdaUpperBound", params.lambdaUpperBound, std::max(params.lambdaInitial, params.lambdaLowerBound));
  check.above("lambdaFactor", params.lambdaFactor, 1);
  check.atLeast("minModelFidelity", params.minModelFidelity, 0);
  check.below("minModelFidelity", params.minModelFidelity, 1);
  check.atLeast("minDiagonal", params.minDiagonal, 0);
  check.atLeast("maxDiagonal", params.maxDiagonal, params.minDiagonal);
  return params;
}

const DoglegParams& checked(const DoglegParams& params) {
  ParamChecker("DoglegParams", params).above("deltaInitial", params.deltaInitial, 0);
  return params;
}

}  // namespace
}  // namespace nonlinear

NonlinearOptimizer::NonlinearOptimizer(std::unique_ptr<nonlinear::BatchMethod> method) : method_(std::move(method)) {}
NonlinearOptimizer::~NonlinearOptimizer() = default;

const Values& NonlinearOptimizer::optimize() & {
  method_->optimize();
  return values();
}

IterationSummary NonlinearOptimizer::iterate() { return method_->iterate(); }

const OptimizationSummary& NonlinearOptimizer::summary() const {
  if (!method_->summary()) throw InvalidArgumentError("NonlinearOptimizer::summary: call optimize first.");
  return *method_->summary();
}

const Values& NonlinearOptimizer::values() const { return method_->problem().values(); }
double NonlinearOptimizer::error() const { return method_->problem().error(); }
int NonlinearOptimizer::iterations() const { return method_->iterations(); }

GaussNewtonOptimizer::GaussNewtonOptimizer(const NonlinearFactorGraph& graph, const Values& initial,
                                           const GaussNewtonParams& params)
    : NonlinearOptimizer(std::make_unique<nonlinear::GaussNewton>(graph, initial, nonlinear::checked(params))) {}

LevenbergMarquardtOptimizer::LevenbergMarquardtOptimizer(const NonlinearFactorGraph& graph, const Values& initial,
                                                         const LevenbergMarquardtParams& params)
    : NonlinearOptimizer(std::make_unique<nonlinear::LevenbergMarquardt>(graph, initial, nonlinear::checked(params))) {}

double LevenbergMarquardtOptimizer::lambda() const {
  return static_cast<const nonlinear::LevenbergMarquardt&>(method()).lambda();
}

DoglegOptimizer::DoglegOptimizer(const NonlinearFactorGraph& graph, const Values& initial, const DoglegParams& params)
    : NonlinearOptimizer(std::make_unique<nonlinear::Dogleg>(graph, initial, nonlinear::checked(params))) {}

double DoglegOptimizer::getDelta() const { return static_cast<const nonlinear::Dogleg&>(method()).radius(); }

}  // namespace bonsam
