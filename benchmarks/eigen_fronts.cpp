// The kernels' work, done by Eigen in place.

#include <Eigen/Cholesky>
#include <Eigen/QR>

#include "benchmarks/fronts.h"

namespace bonsam::benchmarks {
namespace {

using Eigen::MatrixXd;

MatrixXd sampleMatrix(int rows, int columns) {
  return MatrixXd::NullaryExpr(rows, columns, [&](Eigen::Index i, Eigen::Index j) { return entryOf(i, j, rows); });
}

void choleskyByEigen(benchmark::State& state) {
  const auto frontal = static_cast<int>(state.range(0));
  const auto rest = static_cast<int>(state.range(1)) + 1;  // The right-hand side is a last row.
  const MatrixXd original = sampleMatrix(frontal + rest, frontal + rest);
  MatrixXd front = original;
  for ([[maybe_unused]] auto iteration : state) {
    front = original;
    Eigen::Ref<MatrixXd> pivots = front.topLeftCorner(frontal, frontal);
    const Eigen::LLT<Eigen::Ref<MatrixXd>> cholesky(pivots);
    auto below = front.bottomLeftCorner(rest, frontal);
    cholesky.matrixU().solveInPlace<Eigen::OnTheRight>(below);
    front.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>().rankUpdate(below, -1);
    benchmark::DoNotOptimize(front.data());
  }
  reportFlops(state, choleskyFlops(frontal, rest - 1));
}
BENCHMARK(choleskyByEigen)->Apply(frontSizes);

void qrByEigen(benchmark::State& state) {
  const auto columns = static_cast<int>(state.range(0));
  const MatrixXd original = sampleMatrix(2 * columns, columns + 1);
  Eigen::HouseholderQR<MatrixXd> qr(original.rows(), original.cols());
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(qr.compute(original).matrixQR().data());
  reportFlops(state, qrFlops(2 * columns, columns));
}
BENCHMARK(qrByEigen)->Apply(qrSizes);

}  // namespace
}  // namespace bonsam::benchmarks
