#include "src/cli/replay.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "bonsam/factors/prior_factor.h"
#include "bonsam/io/checkpoint_types.h"
#include "bonsam/nonlinear/isam2.h"
#include "src/cli/covariance_file.h"
#include "src/cli/estimated_graph.h"
#include "src/cli/measurement_factors.h"
#include "src/cli/replay_plan.h"
#include "src/cli/resident_memory.h"
#include "src/cli/stopwatch.h"

namespace bonsam::cli {
namespace {

/// The weak anchor is LIO-SAM's prior.
SharedNoiseModel anchorNoise(bool spatial, bool weak) {
  constexpr double kSigma = 1e-3;
  constexpr double kTilt = 1e-2;
  constexpr double kYaw = M_PI * M_PI;
  constexpr double kPosition = 1e8;
  if (!weak) return noiseModel::Isotropic::Sigma(spatial ? 6 : 3, kSigma);
  if (!spatial) return noiseModel::Diagonal::Variances((Vector(3) << kPosition, kPosition, kYaw).finished());
  return noiseModel::Diagonal::Variances((Vector(6) << kTilt, kTilt, kYaw, kPosition, kPosition, kPosition).finished());
}

template <class Pose>
class Replay {
 public:
  Replay(const GraphFile& graph, const ReplayPlan& plan, const ReplayOptions& options, ReplayState& state)
      : graph_(graph),
        plan_(plan),
        options_(options),
        measurements_(graph, plan),
        anchorNoise_(anchorNoise(plan.spatial, options.weakAnchor)),
        solver_(state.solver) {
    if (state.steps > 0) resumeAfter(state.steps);
  }

  ReplayResult run(const ProgressCallback& onProgress) && {
    runTimed(onProgress);
    for (const auto& row : newestCovariance_.rowwise()) result_.newestCovariance.emplace_back(row.begin(), row.end());
    if (options_.converge) converge();
    if (options_.covariancesFile) writeCovariances(*options_.covariancesFile, solver_, plan_);
    result_.chi2 = chi2();
    result_.estimate = estimatedGraph<Pose>(graph_, plan_, estimate_);
    return std::move(result_);
  }

 private:
  void resumeAfter(std::size_t steps) {
    const ReplayPlan::Step& last = plan_.steps[steps - 1];
    result_.earlierSteps = steps;
    nextEvent_ = last.endOfEvents;
    newestPose_ = solver_.calculateEstimate<Pose>(last.pose);
    for (const UndeterminedGroup& group : solver_.diagnose().groups) result_.freeDirections += group.freeDirections;
  }

  void runTimed(const ProgressCallback& onProgress) {
    const std::size_t first = result_.earlierSteps;
    result_.steps.resize(plan_.steps.size() - first);
    const ResidentMemoryGrowth memory;
    for (std::size_t index = first; index < plan_.steps.size(); ++index) {
      const std::size_t reeliminatedBefore = result_.totals.variablesReeliminated;
      const double seconds = secondsOf([&] { takeStep(index); });
      result_.steps[index - first] = {seconds, result_.totals.variablesReeliminated - reeliminatedBefore};
      result_.seconds += seconds;
      onProgress(index + 1, plan_.steps.size());
    }
    result_.seconds += secondsOf([&] { estimate_ = solver_.calculateEstimate(); });
    result_.memoryGrowthBytes = memory.bytes();
  }

  void takeStep(std::size_t index) {
    const ReplayPlan::Step& step = plan_.steps[index];
    const Pose guess = guessPose(index);
    newValues_.insert(step.pose, guess);
    if (index == 0) newFactors_.emplace_shared<PriorFactor<Pose>>(step.pose, guess, anchorNoise_);
    for (; nextEvent_ < step.endOfEvents; ++nextEvent_) {
      measurements_.addFactor(nextEvent_, newFactors_);
      if constexpr (std::is_same_v<Pose, Pose2>) {
        const ReplayPlan::Event& event = plan_.events[nextEvent_];
        if (event.firstSighting)
          newValues_.insert(event.to, Point2(guess.transformFrom(measurements_.measured(nextEvent_).translation())));
      }
    }

    count(solver_.update(newFactors_, newValues_));
    newFactors_.clear();
    newValues_.clear();
    if (options_.pattern == Pattern::Frontend)
      actAsFrontEnd(step);
    else
      newestPose_ = solver_.calculateEstimate<Pose>(step.pose);
  }

  [[nodiscard]] Pose guessPose(std::size_t index) const {
    const ReplayPlan::Step& step = plan_.steps[index];
    if (!step.link) return step.vertex ? fromCoordinates<Pose>(graph_.vertices[*step.vertex].value) : newestPose_;
    const ReplayPlan::Event& link = plan_.events[*step.link];
    const Key earlier = std::min(link.from, link.to);
    const Pose base = earlier == plan_.steps[index - 1].pose ? newestPose_ : solver_.calculateEstimate<Pose>(earlier);
    const Pose& motion = measurements_.measured(*step.link);
    return link.from == earlier ? base * motion : base * motion.inverse();
  }

  void actAsFrontEnd(const ReplayPlan::Step& step) {
    constexpr int kEmptyUpdatesAtLoop = 6;
    for (int i = 0; i < (step.closesLoop ? kEmptyUpdatesAtLoop : 1); ++i)
      count(solver_.update(newFactors_, newValues_));
    estimate_ = solver_.calculateEstimate();  // The one before lives until this one is read.
    newestPose_ = estimate_.at<Pose>(step.pose);
    newestCovariance_ = solver_.marginalCovariance(step.pose);
  }

  void count(const ISAM2Result& update) {
    UpdateTotals& totals = result_.totals;
    ++totals.updates;
    totals.updatesWithQR += update.usedQR ? 1 : 0;
    totals.iterations += update.iterations;
    totals.variablesRelinearized += update.variablesRelinearized;
    totals.factorsLinearized += update.factorsLinearized;
    totals.variablesReeliminated += update.variablesReeliminated;
    result_.freeDirections = 0;
    for (const UndeterminedGroup& group : update.undetermined) result_.freeDirections += group.freeDirections;
  }

  void converge() {
    Convergence convergence;
    convergence.chi2Before = chi2();
    convergence.seconds = secondsOf([&] {
      const ISAM2Result outcome = solver_.converge();
      convergence.iterations = outcome.iterations;
      convergence.converged = outcome.converged;
      estimate_ = solver_.calculateEstimate();
    });
    result_.convergence = convergence;
  }

  [[nodiscard]] double chi2() const {
    NonlinearFactorGraph factors;
    for (std::size_t event = 0; event < plan_.events.size(); ++event) measurements_.addFactor(event, factors);
    return 2 * factors.error(estimate_);
  }

  const GraphFile& graph_;
  const ReplayPlan& plan_;
  const ReplayOptions& options_;
  MeasurementFactors<Pose> measurements_;
  SharedNoiseModel anchorNoise_;

  ISAM2& solver_;
  NonlinearFactorGraph newFactors_;
  Values newValues_;
  std::size_t nextEvent_ = 0;

  Pose newestPose_;
  Matrix newestCovariance_;
  Values estimate_;
  ReplayResult result_;
};

}  // namespace

ReplayResult replayGraph(const GraphFile& graph, const ReplayOptions& options, ReplayState& state,
                         const ProgressCallback& onProgress) {
  const ReplayPlan plan = planReplay(graph, options.steps);
  if (plan.steps.empty()) throw InvalidArgumentError("the graph has no pose, so there is nothing to replay.");
  if (state.steps > plan.steps.size()) {
    throw InvalidArgumentError("the checkpoint was saved after step " + std::to_string(state.steps) +
                               ", and this replay ends at step " + std::to_string(plan.steps.size()) +
                               ". --steps counts from the first pose.");
  }
  ReplayResult result = plan.spatial ? Replay<Pose3>(graph, plan, options, state).run(onProgress)
                                     : Replay<Pose2>(graph, plan, options, state).run(onProgress);
  state.steps = plan.steps.size();
  return result;
}

CheckpointTypes replayTypes() {
  CheckpointTypes types;
  types.addGroups<Pose2, Pose3>().addVariable<Point2>().addFactor<LandmarkPositionFactor<Pose2>>();
  return types;
}

}  // namespace bonsam::cli
