#include "bonsam/nonlinear/initialization.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "bayestree/engine.h"
#include "bayestree/whole_ordering.h"
#include "bonsam/core/errors.h"
#include "nonlinear/pose_graph.h"

namespace bonsam {
namespace nonlinear {
namespace {

using bayestree::FactorId;
using bayestree::VariableId;

using RowBlock = Eigen::Map<MatrixRowMajor>;

/// A linear least-squares problem that is solved several times, with other numbers in the same places.
/// Variables and factors are numbered as they are added.
class RepeatedProblem {
 public:
  void addVariable(int dim) { variables_.push_back(engine_.addVariable(dim)); }
  /// `first` may be negative, for a factor on `second` alone.
  void addFactor(int first, int second) {
    const VariableId members[] = {variables_[std::max(first, 0)], variables_[second]};
    factors_.push_back(first < 0 ? engine_.addFactor({members + 1, 1}) : engine_.addFactor({members, 2}));
  }

  /// The factor's rows [A | b], all zero, to be filled in before the next call.
  RowBlock rowsOf(std::size_t factor, int count) {
    Linearization rows = engine_.replaceRows(factors_[factor], count);
    rows.rows = count;
    engine_.setRows(factors_[factor], rows);
    RowBlock block(rows.data, count, rows.columns);
    block.setZero();
    return block;
  }

  void solve() {
    std::vector<VariableId> order;
    if (collected_.empty()) order = bayestree::WholeOrdering(engine_.forest()).byMinimumDegree();
    engine_.eliminate(order);
    engine_.backSubstitution().begin({});
    engine_.backSubstitution().solveAll();
    engine_.journal().commit();
    collected_.clear();
    engine_.collectFactors(variables_, collected_);
  }
  [[nodiscard]] const double* solutionOf(int variable) const {
    return engine_.forest().variables[variables_[variable]].step;
  }

 private:
  static bayestree::EngineOptions options() {
    bayestree::EngineOptions options;
    options.threads = 1;
    options.keepsOrder = true;
    options.overwritesNumbers = true;
    return options;
  }

  bayestree::Engine engine_{options()};
  std::vector<VariableId> variables_;
  std::vector<FactorId> factors_;
  bayestree::Buffer<FactorId> collected_;
};

/// How poses become linear unknowns. A relaxed pose is a vector r for its rotation and a vector p for its position,
/// such that an edge says r2 = turn(Z) r1 and p2 = p1 + lever(z) r1. It takes `kParts` such problems to make up a pose.
template <class Pose>
struct Relaxation;

/// In the plane r is the cosine and the sine.
template <>
struct Relaxation<Pose2> {
  static constexpr int kParts = 1;
  static constexpr int kPosition = 2;
  using Parts = Vector2;

  static Parts partsOf(const Rot2& rotation) { return rotation.unit(); }
  static Eigen::Matrix2d turn(const Pose2& z) { return z.rotation().matrix(); }
  static Eigen::Matrix2d lever(const Pose2& z) { return (Eigen::Matrix2d() << z.x(), -z.y(), z.y(), z.x()).finished(); }
  static Rot2 nearestRotation(const Parts& parts) { return std::atan2(parts.y(), parts.x()); }
};

/// In space the rows of [R t] do not mix, and each is one part.
template <>
struct Relaxation<Pose3> {
  static constexpr int kParts = 3;
  static constexpr int kPosition = 1;
  using Parts = Matrix33;

  static Parts partsOf(const Rot3& rotation) { return rotation.transpose(); }
  static Matrix33 turn(const Pose3& z) { return z.rotation().transpose(); }
  static Eigen::RowVector3d lever(const Pose3& z) { return z.translation().transpose(); }
  /// Horn's method: the trace of R' M is a quadratic form in R's quaternion. It never gives a reflection.
  static Rot3 nearestRotation(const Parts& parts) {
    Eigen::Matrix4d form;
    const Vector3 axis(parts(1, 2) - parts(2, 1), parts(2, 0) - parts(0, 2), parts(0, 1) - parts(1, 0));
    form << parts.trace(), axis.transpose(), axis, parts + parts.transpose() - parts.trace() * Matrix33::Identity();
    const Eigen::Vector4d q = Eigen::SelfAdjointEigenSolver<Eigen::Matrix4d>(form).eigenvectors().col(3);
    return Rot3::Quaternion(q[0], q[1], q[2], q[3]);
  }
};

template <class Pose>
class Initializer {
  using Relaxed = Relaxation<Pose>;
  using Point = typename Pose::Translation;
  using Edge = typename PoseGraph<Pose>::Edge;
  static constexpr int kSpace = kDimensionOf<Point>;
  static constexpr int kWorld = PoseGraph<Pose>::kWorld;

 public:
  Initializer(const NonlinearFactorGraph& factors, const Values& given) : graph_(factors), given_(&given) {}

  void addGuessesTo(Values& values) {
    if (graph_.nodes.empty()) return;
    growTrees();
    const bool hasPoints =
        std::any_of(graph_.nodes.begin(), graph_.nodes.end(), [](auto node) { return node.isPoint; });
    // Landmarks tell of rotations only through positions, so with them the relaxation must take those in.
    findRotations(hasPoints);
    findPositions();
    for (int v = 0; v < size(); ++v) {
      const auto [key, isPoint] = graph_.nodes[v];
      isPoint ? values.insert_or_assign(key, poses_[v].translation()) : values.insert_or_assign(key, poses_[v]);
    }
  }

 private:
  [[nodiscard]] int size() const { return static_cast<int>(graph_.nodes.size()); }

  /// Chooses each component's root, and chains the measurements from there, breadth first.
  void growTrees() {
    std::vector<std::vector<const Edge*>> edgesOf(size());
    for (const Edge& edge : graph_.edges) {
      if (edge.from == kWorld) continue;
      edgesOf[edge.from].push_back(&edge);
      edgesOf[edge.to].push_back(&edge);
    }
    poses_.resize(size());
    isRoot_.resize(size());
    std::vector<bool> isReached(size());
    std::vector<int> queue;
    const auto reach = [&](int v, const Pose& pose) {
      isReached[v] = true;
      poses_[v] = pose;
      queue.push_back(v);
    };
    const auto growFrom = [&](int root, const Pose& pose) {
      isRoot_[root] = true;
      queue.clear();
      reach(root, pose);
      for (std::size_t next = 0; next < queue.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
        const int v = queue[next];
        for (const Edge* edge : edgesOf[v]) {
          if (!isReached[edge->to]) reach(edge->to, poses_[v] * edge->measured);
          if (!isReached[edge->from]) reach(edge->from, poses_[v] * edge->measured.inverse());
        }
      }
    };
    for (const Edge& edge : graph_.edges) {
      if (edge.from == kWorld && !isReached[edge.to]) growFrom(edge.to, edge.measured);
    }
    for (int v = 0; v < size(); ++v) {
      if (!isReached[v] && !graph_.nodes[v].isPoint) growFrom(v, givenPose(graph_.nodes[v].key));
    }
  }

  [[nodiscard]] Pose givenPose(Key key) const {
    const Pose pose = given_->exists(key) ? given_->at<Pose>(key) : Pose();
    if (pose.isFinite()) return pose;
    throw NotFiniteError(key, "initializePoses: the value given for " + formatKey(key) + " is not finite.");
  }

  /// A factor for each edge, and then one for each node.
  void layOut(RepeatedProblem& problem, int poseDim, int pointDim) const {
    for (const auto& node : graph_.nodes) problem.addVariable(node.isPoint ? pointDim : poseDim);
    for (const Edge& edge : graph_.edges) problem.addFactor(edge.from, edge.to);
    for (int v = 0; v < size(); ++v) problem.addFactor(kWorld, v);
  }

  [[nodiscard]] double meanOf(double Edge::*weight) const {
    const auto addLogarithm = [&](double sum, const Edge& edge) { return sum + std::log(edge.*weight); };
    const double sum = std::accumulate(graph_.edges.begin(), graph_.edges.end(), 0.0, addLogarithm);
    return std::exp(sum / static_cast<double>(graph_.edges.size()));
  }

  void findRotations(bool withPositions) {
    const int positionDim = withPositions ? Relaxed::kPosition : 0;
    RepeatedProblem problem;
    layOut(problem, kSpace + positionDim, positionDim);
    std::vector<typename Relaxed::Parts> parts(size());
    const double rotationWeight = meanOf(&Edge::rotationWeight);
    const double translationWeight = meanOf(&Edge::translationWeight);
    for (int part = 0; part < Relaxed::kParts; ++part) {
      std::size_t factor = 0;
      for (const Edge& edge : graph_.edges) {
        const int rotationDim = graph_.nodes[edge.to].isPoint ? 0 : kSpace;
        RowBlock rows = problem.rowsOf(factor++, rotationDim + positionDim);
        const Eigen::Index to = rows.cols() - 1 - rows.rows();
        auto turning = rows.topRows(rotationDim);
        auto shifting = rows.bottomRows(positionDim);
        // In space, a turn by a small angle moves the three parts by sqrt(2) times that angle.
        const double weight = edge.rotationWeight * (kSpace == 2 ? 1 : M_SQRT1_2);
        turning.middleCols(to, rotationDim).diagonal().setConstant(weight);
        if (edge.from == kWorld) {
          turning.rightCols(1) = weight * Relaxed::partsOf(edge.measured.rotation()).col(part);
          continue;
        }
        if (rotationDim > 0) turning.leftCols(kSpace) = -weight * Relaxed::turn(edge.measured);
        if (!withPositions) continue;
        shifting.leftCols(kSpace) = -edge.translationWeight * Relaxed::lever(edge.measured);
        shifting.middleCols(kSpace, positionDim).diagonal().setConstant(-edge.translationWeight);
        shifting.middleCols(to + rotationDim, positionDim).diagonal().setConstant(edge.translationWeight);
      }
      // Relaxed rotations shrink with their distance from the root, exponentially where loops disagree. A faint pull
      // towards the tree's rotations takes over before they are lost to rounding.
      constexpr double kPull = 1e-6;
      for (int v = 0; v < size(); ++v) {
        if (graph_.nodes[v].isPoint) continue;
        RowBlock rows = problem.rowsOf(factor + v, kSpace + (isRoot_[v] ? positionDim : 0));
        const double weight = rotationWeight * (isRoot_[v] ? 1 : kPull);
        rows.diagonal().setConstant(translationWeight);
        rows.diagonal().head(kSpace).setConstant(weight);
        rows.topRightCorner(kSpace, 1) = weight * Relaxed::partsOf(poses_[v].rotation()).col(part);
      }
      problem.solve();
      for (int v = 0; v < size(); ++v) {
        if (!graph_.nodes[v].isPoint) parts[v].col(part) = Eigen::Map<const Point>(problem.solutionOf(v));
      }
    }
    for (int v = 0; v < size(); ++v) {
      if (graph_.nodes[v].isPoint || isRoot_[v]) continue;
      poses_[v] = Pose(Relaxed::nearestRotation(parts[v]), poses_[v].translation());
    }
  }

  void findPositions() {
    RepeatedProblem problem;
    layOut(problem, kSpace, kSpace);
    // The unknowns are offsets from the tree's positions, so that coordinates far from the origin cost no digits.
    std::size_t factor = 0;
    for (const Edge& edge : graph_.edges) {
      RowBlock rows = problem.rowsOf(factor++, kSpace);
      const Pose from = edge.from == kWorld ? Pose() : poses_[edge.from];
      rows.leftCols(kSpace).diagonal().setConstant(-1);
      rows.middleCols(rows.cols() - 1 - kSpace, kSpace).diagonal().setConstant(1);
      rows.rightCols(1) = from * edge.measured.translation() - poses_[edge.to].translation();
      rows *= edge.translationWeight;
    }
    const double weight = meanOf(&Edge::translationWeight);
    for (int v = 0; v < size(); ++v) {
      if (isRoot_[v]) problem.rowsOf(factor + v, kSpace).diagonal().setConstant(weight);
    }
    problem.solve();
    for (int v = 0; v < size(); ++v) {
      if (isRoot_[v]) continue;
      poses_[v] = Pose(poses_[v].rotation(), poses_[v].translation() + Eigen::Map<const Point>(problem.solutionOf(v)));
    }
  }

  PoseGraph<Pose> graph_;
  const Values* given_;
  std::vector<Pose> poses_;  // For each node; of a point, only the translation counts.
  std::vector<bool> isRoot_;
};

}  // namespace
}  // namespace nonlinear

Values initializePoses(const NonlinearFactorGraph& graph, const Values& given) {
  Values values = given;
  nonlinear::Initializer<Pose2>(graph, given).addGuessesTo(values);
  nonlinear::Initializer<Pose3>(graph, given).addGuessesTo(values);
  return values;
}

}  // namespace bonsam
