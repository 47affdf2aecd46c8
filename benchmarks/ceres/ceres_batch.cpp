// Ceres's side of compare_batch.py: bonsam_ceres_batch GRAPH.g2o ITERATIONS ESTIMATE.g2o
// It runs Levenberg-Marquardt with sparse Cholesky from the file's vertices, and prints its times as JSON.

#include <ceres/ceres.h>

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>
#include <cmath>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "bonsam/io/graph_file.h"
#include "src/io/information_matrix.h"

namespace {

using bonsam::GraphFile;
using Kind = GraphFile::Kind;

/// A measurement's whitened error, for automatic differentiation. In space it is the translation and twice the
/// quaternion's vector, which is cheaper than Bonsam's logarithm and the same to first order.
template <int Size>
struct Residual {
  template <class T>
  bool operator()(const T* from, const T* to, T* whitened) const {
    Eigen::Matrix<T, Size, 1> error;
    if constexpr (Size == 6) {
      using Vector = Eigen::Map<const Eigen::Matrix<T, 3, 1>>;
      using Quaternion = Eigen::Map<const Eigen::Quaternion<T>>;
      const Eigen::Quaternion<T> back = Quaternion(from + 3).conjugate();
      const Eigen::Quaternion<T> undo = Eigen::Quaterniond(&measured[3]).conjugate().cast<T>();
      const Eigen::Quaternion<T> turn = undo * (back * Quaternion(to + 3));
      error << undo * (back * (Vector(to) - Vector(from)) - Eigen::Vector3d(measured.data())),
          T(turn.w() < 0.0 ? -2 : 2) * turn.vec();
    } else {
      const Eigen::Matrix<T, 2, 1> offset(to[0] - from[0], to[1] - from[1]);
      error.template head<2>() = Eigen::Rotation2D<T>(-from[2]) * offset - Eigen::Vector2d(measured.data());
      if constexpr (Size == 3) {
        const T turn = to[2] - from[2] - measured[2];
        error[2] = turn - 2 * M_PI * ceres::floor(turn / (2 * M_PI) + 0.5);
      }
    }
    Eigen::Map<Eigen::Matrix<T, Size, 1>> result(whitened);
    result = root * error;
    return true;
  }

  GraphFile::Coordinates measured;
  Eigen::Matrix<double, Size, Size> root;
};

template <int Size, int From, int To>
ceres::CostFunction* costOf(const GraphFile::Measurement& measurement, const GraphFile::Information& information) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(bonsam::io::symmetricMatrix(information, Size));
  Eigen::MatrixXd root = eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal() * eigen.eigenvectors().transpose();
  // A planar edge's error is in the measurement's frame.
  if (Size == 3) root.leftCols(2) *= Eigen::Rotation2Dd(-measurement.value[2]).toRotationMatrix();
  return new ceres::AutoDiffCostFunction<Residual<Size>, Size, From, To>(new Residual<Size>{measurement.value, root});
}

void addGraph(GraphFile& graph, ceres::Problem& problem) {
  std::map<std::uint64_t, double*> poses;
  std::map<std::uint64_t, double*> points;
  ceres::Manifold* rigid = nullptr;
  for (GraphFile::Vertex& vertex : graph.vertices) {
    (vertex.kind == Kind::Point2 ? points : poses)[vertex.id] = vertex.value.data();
    if (vertex.kind != Kind::Pose3) continue;
    if (rigid == nullptr)
      rigid = new ceres::ProductManifold<ceres::EuclideanManifold<3>, ceres::EigenQuaternionManifold>;
    problem.AddParameterBlock(vertex.value.data(), 7, rigid);
  }
  for (const GraphFile::Measurement& m : graph.measurements) {
    const auto cost = m.kind == Kind::Pose3   ? costOf<6, 7, 7>
                      : m.kind == Kind::Pose2 ? costOf<3, 3, 3>
                                              : costOf<2, 3, 2>;
    problem.AddResidualBlock(cost(m, graph.informations[m.information]), nullptr, poses.at(m.from),
                             (m.kind == Kind::Point2 ? points : poses).at(m.to));
  }
  if (problem.HasParameterBlock(poses.begin()->second)) problem.SetParameterBlockConstant(poses.begin()->second);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "Usage: bonsam_ceres_batch GRAPH.g2o ITERATIONS ESTIMATE.g2o\n";
    return 2;
  }
  GraphFile graph = bonsam::readGraph(argv[1]);
  ceres::Problem problem;
  addGraph(graph, problem);

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::SPARSE_NORMAL_CHOLESKY;
  options.max_num_iterations = std::stoi(argv[2]);
  options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 0;
  options.initial_trust_region_radius = 1e12;  // Nearly undamped, as the others start.
  options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  if (!summary.IsSolutionUsable()) {
    std::cerr << summary.message << '\n';
    return 1;
  }

  std::vector<double> milliseconds;
  for (const ceres::IterationSummary& iteration : summary.iterations) {
    if (iteration.iteration > 0) milliseconds.push_back(1e3 * iteration.iteration_time_in_seconds);
  }
  bonsam::writeG2o(argv[3], graph);
  std::cout << nlohmann::json{{"version", CERES_VERSION_STRING},
                              {"seconds", summary.total_time_in_seconds},
                              {"iteration_ms", milliseconds}}
            << '\n';
}
