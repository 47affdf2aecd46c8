#pragma once

#include <type_traits>
#include <vector>

#include "bonsam/factors/between_factor.h"
#include "bonsam/factors/landmark_position_factor.h"
#include "bonsam/factors/noise_model.h"
#include "bonsam/factors/nonlinear_factor_graph.h"
#include "src/cli/coordinates.h"
#include "src/cli/replay_plan.h"
#include "src/io/information_matrix.h"

namespace bonsam::cli {

/// A plan's measurements as geometry and noise models, so that a timed step has only to construct their factors.
template <class Pose>
class MeasurementFactors {
 public:
  MeasurementFactors(const GraphFile& graph, const ReplayPlan& plan) : events_(plan.events) {
    std::vector<SharedNoiseModel> models(graph.informations.size());
    measurements_.reserve(events_.size());
    for (const ReplayPlan::Event& event : events_) {
      const GraphFile::Measurement& measurement = graph.measurements[event.measurement];
      SharedNoiseModel& model = models[measurement.information];
      if (!model) model = noise(measurement.kind, graph.informations[measurement.information]);
      measurements_.push_back(
          {fromCoordinates<Pose>(measurement.value), model, measurement.kind == GraphFile::Kind::Point2});
    }
  }

  /// The relative pose of an edge; of a sighting, only the translation counts.
  [[nodiscard]] const Pose& measured(std::size_t event) const { return measurements_[event].value; }

  void addFactor(std::size_t event, NonlinearFactorGraph& graph) const {
    const auto& [value, model, isSighting] = measurements_[event];
    const Key from = events_[event].from;
    const Key to = events_[event].to;
    if (!isSighting) {
      graph.emplace_shared<BetweenFactor<Pose>>(from, to, value, model);
    } else if constexpr (std::is_same_v<Pose, Pose2>) {
      graph.emplace_shared<LandmarkPositionFactor<Pose2>>(from, to, value.translation(), model);
    }
  }

 private:
  struct Measurement {
    Pose value;
    SharedNoiseModel model;
    bool isSighting;
  };

  static SharedNoiseModel noise(GraphFile::Kind kind, const GraphFile::Information& entries) {
    Matrix information = io::symmetricMatrix(entries, tangentDimension(kind));
    if (kind == GraphFile::Kind::Pose3) {  // Files put translation first, and Pose3's tangent puts rotation first.
      information.topRows(3).swap(information.bottomRows(3));
      information.leftCols(3).swap(information.rightCols(3));
    }
    return noiseModel::Gaussian::Information(information);
  }

  const std::vector<ReplayPlan::Event>& events_;
  std::vector<Measurement> measurements_;
};

}  // namespace bonsam::cli
