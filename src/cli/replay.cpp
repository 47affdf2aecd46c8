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
        state_(state),
        window_(std::get_if<IncrementalFixedLagSmoother>(&state.solver)),
        solver_(state.isam()) {
    if (state.steps > 0) resumeAfter(state.steps);
  }

  ReplayResult run(const ProgressCallback& onProgress) && {
    if (window_ != nullptr)
      state_.departed.poses.resize(plan_.steps.size() - std::min(plan_.steps.size(), *options_.lag));
    runTimed(onProgress);
    if (window_ != nullptr) result_.lateMeasurements = countLate();
    for (const auto& row : newestCovariance_.rowwise()) result_.newestCovariance.emplace_back(row.begin(), row.end());
    if (options_.converge) converge();
    if (options_.covariancesFile) writeCovariances(*options_.covariancesFile, solver_, estimate_, plan_);
    const Values estimate = withDeparted();
    result_.chi2 = chi2(estimate);
    result_.estimate = estimatedGraph<Pose>(graph_, plan_, estimate);
    return std::move(result_);
  }

 private:
  void resumeAfter(std::size_t steps) {
    const ReplayPlan::Step& last = plan_.steps[steps - 1];
    result_.earlierSteps = steps;
    result_.loadSeconds = state_.loadSeconds;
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
    result_.seconds += secondsOf([&] { estimate_ = wholeEstimate(); });
    result_.memoryGrowthBytes = memory.bytes();
  }

  void takeStep(std::size_t index) {
    const ReplayPlan::Step& step = plan_.steps[index];
    const Pose guess = guessPose(index);
    newValues_.insert(step.pose, guess);
    if (index == 0) newFactors_.emplace_shared<PriorFactor<Pose>>(step.pose, guess, anchorNoise_);
    for (; nextEvent_ < step.endOfEvents; ++nextEvent_) {
      const ReplayPlan::Event& event = plan_.events[nextEvent_];
      if (isLate(event, index)) continue;
      measurements_.addFactor(nextEvent_, newFactors_);
      if constexpr (std::is_same_v<Pose, Pose2>) {
        if (event.firstSighting || bringsBack(event))
          newValues_.insert(event.to, Point2(guess.transformFrom(measurements_.measured(nextEvent_).translation())));
      }
    }

    count(window_ == nullptr ? update() : slideWindow(index));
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
    const Pose base = earlier == plan_.steps[index - 1].pose ? newestPose_ : lastEstimateOf(earlier);
    const Pose& motion = measurements_.measured(*step.link);
    return link.from == earlier ? base * motion : base * motion.inverse();
  }

  [[nodiscard]] Pose lastEstimateOf(Key pose) const {
    if (window_ == nullptr || window_->valueExists(pose)) return solver_.calculateEstimate<Pose>(pose);
    const auto isEarlier = [&](const ReplayPlan::Step& step) { return step.pose < pose; };
    const auto step = std::partition_point(plan_.steps.begin(), plan_.steps.end(), isEarlier);
    return fromCoordinates<Pose>(state_.departed.poses.at(step - plan_.steps.begin()));
  }

  [[nodiscard]] Values wholeEstimate() const {
    return std::visit([](const auto& solver) { return solver.calculateEstimate(); }, state_.solver);
  }

  ISAM2Result update() {
    return std::visit([&](auto& solver) { return solver.update(newFactors_, newValues_); }, state_.solver);
  }

  /// A step's time stamp goes to its pose, and to the landmarks that it sees.
  ISAM2Result slideWindow(std::size_t index) {
    const auto time = static_cast<double>(index);
    IncrementalFixedLagSmoother::KeyTimestampMap stamps{{plan_.steps[index].pose, time}};
    for (std::size_t event = firstEventOf(index); event < plan_.steps[index].endOfEvents; ++event) {
      if (isSighting(plan_.events[event])) stamps.emplace(plan_.events[event].to, time);
    }
    ISAM2Result result = window_->update(newFactors_, newValues_, stamps);
    for (const auto& [key, value] : result.marginalized) {
      const std::size_t oldest = index - *options_.lag;
      if (index >= *options_.lag && key == plan_.steps[oldest].pose)
        state_.departed.poses[oldest] = toCoordinates(result.marginalized.at<Pose>(key));
      else
        state_.departed.landmarks[key] = toCoordinates(result.marginalized.at<Point2>(key));
    }
    return result;
  }

  [[nodiscard]] std::size_t firstEventOf(std::size_t index) const {
    return index == 0 ? 0 : plan_.steps[index - 1].endOfEvents;
  }

  [[nodiscard]] bool isSighting(const ReplayPlan::Event& event) const {
    return graph_.measurements[event.measurement].kind == GraphFile::Kind::Point2;
  }

  /// The pose that departs in step `index` still takes that step's edges.
  [[nodiscard]] bool isLate(const ReplayPlan::Event& event, std::size_t index) const {
    return window_ != nullptr && index > *options_.lag && !isSighting(event) &&
           std::min(event.from, event.to) < plan_.steps[index - *options_.lag].pose;
  }

  /// Whether this sighting is of a landmark that has departed, which then starts anew.
  [[nodiscard]] bool bringsBack(const ReplayPlan::Event& event) const {
    return window_ != nullptr && isSighting(event) && !window_->valueExists(event.to) && !newValues_.exists(event.to);
  }

  [[nodiscard]] std::size_t countLate() const {
    std::size_t late = 0;
    for (std::size_t index = 0, event = 0; index < plan_.steps.size(); ++index) {
      for (; event < plan_.steps[index].endOfEvents; ++event) late += isLate(plan_.events[event], index) ? 1 : 0;
    }
    return late;
  }

  [[nodiscard]] Values withDeparted() const {
    Values all = estimate_;
    const auto& [poses, landmarks] = state_.departed;
    for (std::size_t index = 0; index < poses.size(); ++index)
      all.insert(plan_.steps[index].pose, fromCoordinates<Pose>(poses[index]));
    for (const auto& [key, position] : landmarks)
      if (!all.exists(key)) all.insert(key, fromCoordinates<Point2>(position));
    return all;
  }

  void actAsFrontEnd(const ReplayPlan::Step& step) {
    constexpr int kEmptyUpdatesAtLoop = 6;
    for (int i = 0; i < (step.closesLoop ? kEmptyUpdatesAtLoop : 1); ++i) count(update());
    estimate_ = wholeEstimate();  // The one before lives until this one is read.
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
    convergence.chi2Before = chi2(withDeparted());
    convergence.seconds = secondsOf([&] {
      const ISAM2Result outcome = std::visit([](auto& solver) { return solver.converge(); }, state_.solver);
      convergence.iterations = outcome.iterations;
      convergence.converged = outcome.converged;
      estimate_ = wholeEstimate();
    });
    result_.convergence = convergence;
  }

  [[nodiscard]] double chi2(const Values& estimate) const {
    NonlinearFactorGraph factors;
    for (std::size_t event = 0; event < plan_.events.size(); ++event) measurements_.addFactor(event, factors);
    return 2 * factors.error(estimate);
  }

  const GraphFile& graph_;
  const ReplayPlan& plan_;
  const ReplayOptions& options_;
  MeasurementFactors<Pose> measurements_;
  SharedNoiseModel anchorNoise_;

  ReplayState& state_;
  IncrementalFixedLagSmoother* window_;  // Null with no lag.
  const ISAM2& solver_;
  NonlinearFactorGraph newFactors_;
  Values newValues_;
  std::size_t nextEvent_ = 0;

  Pose newestPose_;
  Matrix newestCovariance_;
  Values estimate_;
  ReplayResult result_;
};

}  // namespace

ReplayState ReplayState::start(const ReplayOptions& options) {
  if (!options.lag) return {ISAM2(options.solver)};
  return {IncrementalFixedLagSmoother(WindowSize{*options.lag}, options.solver)};
}

const ISAM2& ReplayState::isam() const {
  const auto* window = std::get_if<IncrementalFixedLagSmoother>(&solver);
  return window != nullptr ? window->getISAM2() : std::get<ISAM2>(solver);
}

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
