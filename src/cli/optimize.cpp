#include "src/cli/optimize.h"

#include <Eigen/Cholesky>
#include <limits>
#include <memory>
#include <type_traits>
#include <unordered_map>

#include "bonsam/factors/chordal_between_factor.h"
#include "bonsam/nonlinear/batch_optimizer.h"
#include "bonsam/nonlinear/initialization.h"
#include "src/cli/estimated_graph.h"
#include "src/cli/measurement_factors.h"
#include "src/cli/stopwatch.h"

namespace bonsam::cli {
namespace {

/// The inverse of the mean variance; zero where an axis is not measured.
double isotropicPrecision(const io::SmallMatrix& information) {
  const Eigen::LLT<io::SmallMatrix> root(information);
  if (root.info() != Eigen::Success) return 0;
  const Eigen::Index size = information.rows();
  return static_cast<double>(size) / root.solve(io::SmallMatrix::Identity(size, size)).trace();
}

/// SE-Sync's weights. It takes a matrix as the file has it, and so g2o's half angles for full ones.
template <class Pose>
SharedNoiseModel chordalNoise(const GraphFile::Information& entries, Dialect dialect) {
  const io::SmallMatrix matrix = io::symmetricMatrix(entries, kDimensionOf<Pose>);
  if constexpr (std::is_same_v<Pose, Pose2>) {
    return ChordalBetweenFactor<Pose>::Noise(matrix(2, 2), isotropicPrecision(matrix.topLeftCorner(2, 2)));
  } else {
    const io::SmallMatrix written = io::withRotationScaled(matrix, dialect == Dialect::G2o ? 2 : 1);
    return ChordalBetweenFactor<Pose>::Noise(isotropicPrecision(written.bottomRightCorner(3, 3)) / 2,
                                             isotropicPrecision(written.topLeftCorner(3, 3)));
  }
}

std::unique_ptr<NonlinearOptimizer> makeOptimizer(const NonlinearFactorGraph& factors, const Values& start,
                                                  const OptimizeOptions& options) {
  if (options.method == Method::LevenbergMarquardt) {
    return std::make_unique<LevenbergMarquardtOptimizer>(factors, start, LevenbergMarquardtParams{options.solver});
  }
  if (options.method == Method::Dogleg) {
    return std::make_unique<DoglegOptimizer>(factors, start, DoglegParams{options.solver});
  }
  return std::make_unique<GaussNewtonOptimizer>(factors, start, GaussNewtonParams{options.solver});
}

template <class Pose>
class Optimization {
 public:
  Optimization(const GraphFile& graph, const ReplayPlan& plan)
      : graph_(graph), plan_(plan), measurements_(graph, plan) {}

  [[nodiscard]] OptimizeResult run(const OptimizeOptions& options) const {
    const NonlinearFactorGraph measured = factorsFor(Objective::Chi2);
    const NonlinearFactorGraph objective =
        options.objective == Objective::Chi2 ? measured : factorsFor(options.objective);
    Values values = vertices(options.start == Start::Vertices);
    NonlinearFactorGraph anchored = objective;
    constexpr double kAnchorSigma = 1e-3;
    const Key first = plan_.steps.front().pose;
    anchored.addPrior(first, values.at<Pose>(first), noiseModel::Isotropic::Sigma(kDimensionOf<Pose>, kAnchorSigma));

    OptimizeResult result;
    std::unique_ptr<NonlinearOptimizer> optimizer;
    if (options.start == Start::Relaxation)
      result.initializationSeconds = secondsOf([&] { values = initializePoses(anchored, values); });
    result.setupSeconds = secondsOf([&] { optimizer = makeOptimizer(anchored, values, options); });
    result.seconds =
        result.initializationSeconds + result.setupSeconds + secondsOf([&] { values = optimizer->optimize(); });

    result.summary = optimizer->summary();
    result.chi2 = 2 * measured.error(values);
    if (options.objective == Objective::Chordal) result.chordalCost = 2 * objective.error(values);
    result.estimate = estimatedGraph<Pose>(graph_, plan_, values);
    return result;
  }

 private:
  [[nodiscard]] NonlinearFactorGraph factorsFor(Objective objective) const {
    NonlinearFactorGraph factors;
    std::vector<SharedNoiseModel> models(graph_.informations.size());
    for (std::size_t index = 0; index < plan_.events.size(); ++index) {
      const ReplayPlan::Event& event = plan_.events[index];
      const GraphFile::Measurement& measurement = graph_.measurements[event.measurement];
      if (objective == Objective::Chi2 || measurement.kind == GraphFile::Kind::Point2) {
        measurements_.addFactor(index, factors);
        continue;
      }
      SharedNoiseModel& model = models[measurement.information];
      if (!model) model = chordalNoise<Pose>(graph_.informations[measurement.information], graph_.dialect);
      factors.emplace_shared<ChordalBetweenFactor<Pose>>(event.from, event.to, measurements_.measured(index), model);
    }
    return factors;
  }

  /// Each variable at its vertex or, unless one is required, at the origin.
  [[nodiscard]] Values vertices(bool areRequired) const {
    const auto valueOf = [&](const GraphFile::Vertex* vertex, const char* kind, std::uint64_t id, auto origin) {
      if (vertex != nullptr) return fromCoordinates<decltype(origin)>(vertex->value);
      if (!areRequired) return origin;
      throw InvalidArgumentError(kind + std::to_string(id) + " has no vertex to start from. Leave out --start.");
    };
    Values values;
    for (const ReplayPlan::Step& step : plan_.steps)
      values.insert(step.pose,
                    valueOf(step.vertex ? &graph_.vertices[*step.vertex] : nullptr, "pose ", step.pose, Pose()));
    std::unordered_map<std::uint64_t, const GraphFile::Vertex*> points;
    for (const GraphFile::Vertex& vertex : graph_.vertices)
      if (vertex.kind == GraphFile::Kind::Point2) points[vertex.id] = &vertex;
    for (const auto& [id, key] : plan_.landmarks) values.insert(key, valueOf(points[id], "point ", id, Point2(0, 0)));
    return values;
  }

  const GraphFile& graph_;
  const ReplayPlan& plan_;
  MeasurementFactors<Pose> measurements_;
};

}  // namespace

OptimizeResult optimizeGraph(const GraphFile& graph, const OptimizeOptions& options) {
  const ReplayPlan plan = planReplay(graph, std::numeric_limits<std::size_t>::max());
  if (plan.steps.empty()) throw InvalidArgumentError("the graph has no pose, so there is nothing to optimize.");
  if (plan.spatial) return Optimization<Pose3>(graph, plan).run(options);
  return Optimization<Pose2>(graph, plan).run(options);
}

}  // namespace bonsam::cli
