// Each kernel, on each instruction set, against a plain Eigen twin. This file needs only kernels.cpp and Highway.

#include <Eigen/Cholesky>
#include <Eigen/QR>

#include "tests/bayestree/kernel_harness.h"
#include "tests/bayestree/random.h"

namespace bonsam::test {
namespace {

using namespace bayestree;

class Kernel : public testing::TestWithParam<KernelTarget> {
 protected:
  const Kernels& kernels = *GetParam().kernels;
  Random random{1};
};
INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(kernelTargets()), testing::PrintToStringParamName());

/// Around the widths of vectors, tiles and panels.
constexpr int kAwkwardSizes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 16, 17, 23, 25, 31, 33, 41, 95, 96, 97, 103};

struct ClearedFront {
  ClearedFront(const Kernels& kernels, int frontal, int size)
      : memory(size * strideFor(size + kExtraColumns)),
        front{memory.data(), strideFor(size + kExtraColumns), frontal, size} {
    kernels.clear(front);
  }
  [[nodiscard]] auto upper() const {
    using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<Rows, 0, Eigen::OuterStride<>>(front.data, front.size, front.size + kExtraColumns,
                                                     Eigen::OuterStride<>(front.stride));
  }

  Poisoned memory;
  Front front;
};

MatrixXd upperOf(const MatrixXd& matrix) { return matrix.triangularView<Eigen::Upper>(); }

MatrixXd unpackUpper(const std::vector<double>& packed, int rows, int width) {
  MatrixXd matrix = MatrixXd::Zero(rows, width);
  auto next = packed.begin();
  for (int i = 0; i < rows; ++i) {
    for (int j = i; j < width; ++j) matrix(i, j) = *next++;
  }
  return matrix;
}

void packUpper(const MatrixXd& matrix, double* packed) {
  for (int i = 0; i < matrix.rows(); ++i) {
    for (int j = i; j < matrix.cols(); ++j) *packed++ = matrix(i, j);
  }
}

/// Some of a front's column blocks, in the front's order or shuffled.
struct Placement {
  Placement(Random& random, int size) {
    std::vector<Run> blocks;
    for (int column = 0; column < size; column += blocks.back().length) {
      blocks.push_back({0, column, std::min(random.between(1, random.chance(0.2) ? 20 : 7), size - column)});
    }
    std::vector<int> order = random.permutation(blocks.size());
    order.resize(random.below(blocks.size()) + 1);
    if (random.chance(0.5)) std::sort(order.begin(), order.end());
    for (const int block : order) append(blocks[block].target, blocks[block].length);
    selection = MatrixXd::Zero(columns, size);
    for (const Run& run : runs) selection.block(run.source, run.target, run.length, run.length).setIdentity();
  }

  void append(int target, int length) {
    if (runs.empty() || runs.back().target + runs.back().length != target) runs.push_back({columns, target, 0});
    runs.back().length += length;
    columns += length;
  }

  using Run = bayestree::Run;
  std::vector<Run> runs;
  int columns = 0;
  MatrixXd selection;  ///< Takes the source's columns to the front's.
};

TEST_P(Kernel, AddsRowsToAFront) {
  for (const int size : kAwkwardSizes) {
    const ClearedFront sum(kernels, size, size);
    MatrixXd expected = MatrixXd::Zero(size, size + kExtraColumns);
    for (const int rowCount : {0, 1, 2, 3, 4, 5, 6, 7, 15, 24, 61, 129, 270}) {
      const Placement placement(random, size);
      MatrixXd transposed = random.matrix(placement.columns + 1, rowCount);
      const double slope = random.below(3) / 2.0;  // Most rows of a marginal factor start with zeros.
      for (int i = 0; i < rowCount; ++i) {
        if (random.chance(0.97)) transposed.col(i).head(std::min<int>(slope * i, placement.columns)).setZero();
      }
      Poisoned rows(transposed.size());
      std::copy_n(transposed.data(), transposed.size(), rows.data());
      const double cost = kernels.addRows(sum.front, rows.data(), rowCount, placement.columns + 1, placement.runs);

      const MatrixXd A = transposed.topRows(placement.columns).transpose() * placement.selection;
      const MatrixXd b = transposed.bottomRows(1).transpose();
      expected.leftCols(size) += A.transpose() * A;
      expected.col(size + kRightHandSide) += A.transpose() * b;
      expected.col(size + kStiffness) = expected.diagonal();
      EXPECT_NEAR(cost, b.squaredNorm(), 1e-14 * b.squaredNorm());
      ASSERT_TRUE(isClose(upperOf(sum.upper()), upperOf(expected), 1e-14)) << size << " wide, " << rowCount << " rows";
    }
  }
}

TEST_P(Kernel, AddsMarginalsInAnyOrderToAFront) {
  for (const int size : kAwkwardSizes) {
    const ClearedFront sum(kernels, size, size);
    MatrixXd expected = MatrixXd::Zero(size, size + kExtraColumns);
    for (int child = 0; child < 8; ++child) {
      Placement placement(random, size);
      const int n = placement.columns;
      placement.append(size, kExtraColumns);
      const MatrixXd marginal = random.matrix(n, n + kExtraColumns);
      Poisoned packed(packedOffset(n, n + kExtraColumns));
      packUpper(marginal, packed.data());
      kernels.addMarginal(sum.front, packed.data(), n, placement.runs);

      const MatrixXd hessian = marginal.leftCols(n).selfadjointView<Eigen::Upper>();
      expected.leftCols(size) += placement.selection.transpose() * hessian * placement.selection;
      expected.rightCols(kExtraColumns) += placement.selection.transpose() * marginal.rightCols(kExtraColumns);
      ASSERT_TRUE(isClose(upperOf(sum.upper()), upperOf(expected), 1e-14)) << size << " wide, child " << child;
    }
  }
}

MatrixXd positiveFront(Random& random, int size) {
  MatrixXd front = random.matrix(size, size + kExtraColumns);
  front.diagonal().array() += 2 + 2 * std::sqrt(size);
  return upperOf(front);
}

struct PartialCholesky {
  PartialCholesky(const Kernels& kernels, const MatrixXd& matrix, int frontal, ParallelFor parallel) {
    const auto size = static_cast<int>(matrix.rows());
    const int rest = size - frontal;
    const ClearedFront work(kernels, frontal, size);
    work.upper().triangularView<Eigen::Upper>() = matrix;
    Poisoned packedConditional(packedOffset(frontal, size + 1));
    Poisoned packedMarginal(packedOffset(rest, rest + kExtraColumns));
    succeeded = kernels.eliminate(work.front, packedConditional.data(), packedMarginal.data(), parallel);
    conditional = unpackUpper(packedConditional.contents(), frontal, size + 1);
    marginal = unpackUpper(packedMarginal.contents(), rest, rest + kExtraColumns);
    pivotRows = upperOf(work.upper().topRows(frontal));
  }

  bool succeeded;
  MatrixXd conditional, marginal, pivotRows;
};

void expectTwinsCholesky(const PartialCholesky& actual, const MatrixXd& matrix) {
  const Eigen::Index frontal = actual.conditional.rows();
  const Eigen::Index rest = matrix.rows() - frontal;
  const Eigen::LLT<MatrixXd, Eigen::Upper> cholesky(matrix.topLeftCorner(frontal, frontal));
  const MatrixXd S = cholesky.matrixL().solve(matrix.topRightCorner(frontal, rest + kExtraColumns));
  MatrixXd root(frontal, matrix.cols());
  root << MatrixXd(cholesky.matrixU()), S;
  const VectorXd pivots = root.diagonal();
  MatrixXd conditional = pivots.cwiseInverse().asDiagonal() * root.leftCols(matrix.rows() + 1);
  conditional.diagonal() = pivots.cwiseAbs2().cwiseInverse();
  const MatrixXd marginal = matrix.bottomRightCorner(rest, rest + kExtraColumns) - S.leftCols(rest).transpose() * S;

  ASSERT_TRUE(actual.succeeded);
  EXPECT_TRUE(isClose(actual.conditional, conditional, 1e-13));
  EXPECT_TRUE(isClose(actual.marginal, upperOf(marginal), 1e-13));
  EXPECT_TRUE(isClose(actual.pivotRows, pivots.asDiagonal() * root, 1e-13));
}

TEST_P(Kernel, EliminatesByCholesky) {
  for (const int frontal : kAwkwardSizes) {
    for (const int rest : {0, 1, 2, 3, 5, 6, 7, 12, 19, 38}) {
      SCOPED_TRACE(testing::Message() << frontal << " frontal, " << rest << " in the separator");
      const MatrixXd matrix = positiveFront(random, frontal + rest);
      expectTwinsCholesky({kernels, matrix, frontal, nullptr}, matrix);
    }
  }
}

TEST_P(Kernel, CholeskyGivesTheSameBitsInParallel) {
  const MatrixXd matrix = positiveFront(random, 331);
  const PartialCholesky serial(kernels, matrix, 200, nullptr);
  parallelCalls = 0;
  const PartialCholesky parallel(kernels, matrix, 200, backwardsOnTwoThreads);
  EXPECT_GT(parallelCalls, 0);
  expectTwinsCholesky(parallel, matrix);
  EXPECT_TRUE(serial.conditional == parallel.conditional && serial.marginal == parallel.marginal);
}

TEST_P(Kernel, CholeskyRefusesAPivotThatIsNotPositive) {
  for (const int pivot : {0, 5, 6, 97}) {
    for (const double value : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
      MatrixXd matrix = positiveFront(random, 101);
      matrix(pivot, pivot) = value;
      EXPECT_FALSE(PartialCholesky(kernels, matrix, 98, nullptr).succeeded) << value << " at " << pivot;
    }
  }
}

/// Rows [A | b] that start at random columns, in order. With enough rows, every column has a pivot.
MatrixXd randomStaircase(Random& random, int rowCount, int size) {
  std::vector<int> starts(rowCount);
  for (int i = 0; i < rowCount; ++i) starts[i] = random.between(0, rowCount < size ? size - 1 : std::min(i, size - 1));
  std::sort(starts.begin(), starts.end());
  MatrixXd rows = random.matrix(rowCount, size + 1);
  for (int i = 0; i < rowCount; ++i) rows.row(i).head(starts[i]).setZero();
  return rows;
}

struct Triangularized {
  Triangularized(const Kernels& kernels, const MatrixXd& rows, ParallelFor parallel) {
    const auto rowCount = static_cast<int>(rows.rows());
    const auto size = static_cast<int>(rows.cols()) - 1;
    Poisoned data(rowCount * strideFor(size + 1));
    Poisoned workspace(Staircase::workspaceFor(rowCount));
    std::vector<int> rowsUpTo(size);
    std::vector<int> pivotRows(size, -2);
    const Staircase matrix{data.data(), strideFor(size + 1), size, rowsUpTo.data(), pivotRows.data(), workspace.data()};
    for (int i = 0; i < rowCount; ++i) {
      int leading = 0;
      while (rows(i, leading) == 0) ++leading;
      for (int k = leading; k < size; ++k) ++rowsUpTo[k];
      Poisoned source(size);
      for (int k = leading; k < size; ++k) source[k] = rows(i, k);
      const std::vector<bayestree::Run> runs{{0, 0, size}};
      kernels.scatterRow(matrix, i, leading, source.data(), leading, runs);
      matrix.row(i)[size] = rows(i, size);
    }
    kernels.triangularize(matrix, parallel);

    R = MatrixXd::Zero(size + 1, size + 1);
    for (int k = 0; k < size; ++k) {
      if (pivotRows[k] == -1) continue;
      EXPECT_EQ(pivotRows[k], rank);
      for (int j = k; j <= size; ++j) R(k, j) = matrix.row(rank)[j];
      ++rank;
    }
    for (int i = rank; i < rowCount; ++i) R(size, size) = std::hypot(R(size, size), matrix.row(i)[size]);
  }

  MatrixXd R;  ///< Of [A | b], with a row of zeros for each column that has no pivot.
  int rank = 0;
};

MatrixXd withPositiveDiagonal(const MatrixXd& R) { return R.diagonal().cwiseSign().asDiagonal() * R; }

void expectTwinsQr(const Triangularized& actual, const MatrixXd& rows) {
  const MatrixXd R = upperOf(Eigen::HouseholderQR<MatrixXd>(rows).matrixQR().topRows(rows.cols()));
  EXPECT_TRUE(isClose(withPositiveDiagonal(actual.R), withPositiveDiagonal(R), 1e-11));
}

TEST_P(Kernel, TriangularizesAStaircase) {
  for (const int size : kAwkwardSizes) {
    for (const int rowCount : {1, size / 2 + 1, size, size + 1, size + 9, 2 * size + 3}) {
      SCOPED_TRACE(testing::Message() << rowCount << " by " << size);
      const MatrixXd rows = randomStaircase(random, rowCount, size);
      const Triangularized actual(kernels, rows, nullptr);
      EXPECT_TRUE(isClose(actual.R.transpose() * actual.R, rows.transpose() * rows, 1e-13));
      if (rowCount > size) expectTwinsQr(actual, rows);
    }
  }
}

TEST_P(Kernel, QrPassesOverAColumnOfZeros) {
  for (int empty = 1; empty < 14; ++empty) {
    MatrixXd rows = random.matrix(20, 15);
    rows.col(empty).setZero();
    const Triangularized actual(kernels, rows, nullptr);
    EXPECT_EQ(actual.rank, 13);
    EXPECT_TRUE(isClose(actual.R.transpose() * actual.R, rows.transpose() * rows, 1e-13)) << "column " << empty;
  }
}

TEST_P(Kernel, QrKeepsLightRowsAmongHeavyOnes) {
  for (const int size : {3, 7, 20}) {
    const MatrixXd x = random.matrix(size, 1);
    MatrixXd rows = random.matrix(size + 4, size + 1);
    rows.col(size) = rows.leftCols(size) * x;
    rows.bottomRows(size / 2) *= 1e12;
    const MatrixXd R = Triangularized(kernels, rows, nullptr).R;
    const MatrixXd solved = R.topLeftCorner(size, size).triangularView<Eigen::Upper>().solve(R.topRightCorner(size, 1));
    EXPECT_TRUE(isClose(solved, x, 1e-10)) << size;
  }
}

TEST_P(Kernel, QrGivesTheSameBitsInParallel) {
  const MatrixXd rows = random.matrix(260, 171);
  parallelCalls = 0;
  const Triangularized parallel(kernels, rows, backwardsOnTwoThreads);
  EXPECT_GT(parallelCalls, 0);
  expectTwinsQr(parallel, rows);
  EXPECT_TRUE(parallel.R == Triangularized(kernels, rows, nullptr).R);
}

TEST_P(Kernel, ScattersARowByRuns) {
  for (const int size : kAwkwardSizes) {
    const Placement placement(random, size);
    const MatrixXd row = random.matrix(1, placement.columns);
    Poisoned source(row.size());
    std::copy_n(row.data(), row.size(), source.data());
    Poisoned data(strideFor(size + 1));
    kernels.scatterRow({data.data(), strideFor(size + 1), size, nullptr, nullptr, nullptr}, 0, 0, source.data(), 0,
                       placement.runs);
    EXPECT_TRUE(isClose(Eigen::Map<MatrixXd>(data.data(), 1, size), row * placement.selection, 0)) << size;
  }
}

TEST_P(Kernel, BackSubstitutes) {
  for (const int frontal : kAwkwardSizes) {
    for (const int rest : {0, 1, 2, 3, 7, 8, 9, 30}) {
      const int size = frontal + rest;
      const MatrixXd conditional = random.matrix(frontal, size + 1) / std::sqrt(size);
      const MatrixXd known = random.matrix(rest, 1);
      Poisoned packed(packedOffset(frontal, size + 1));
      packUpper(conditional, packed.data());
      Poisoned x(size + 1);
      std::copy_n(known.data(), rest, &x[frontal]);
      kernels.backSubstitute(packed.data(), frontal, size, x.data());

      const MatrixXd d = conditional.rightCols(1) - conditional.middleCols(frontal, rest) * known;
      MatrixXd expected(size, 1);
      expected << conditional.leftCols(frontal).triangularView<Eigen::UnitUpper>().solve(d), known;
      ASSERT_TRUE(isClose(Eigen::Map<MatrixXd>(x.data(), size, 1), expected, 1e-13)) << frontal << " + " << rest;
    }
  }
}

TEST_P(Kernel, OrdersATreeWithoutFill) {
  for (const int n : {1, 2, 63, 64, 65, 129, 257, 600, 1025, Kernels::kMostOrderedByFill}) {
    const std::vector<int> names = random.permutation(n);
    const std::vector<int> groups(n, 0);
    std::vector<int> starts{0};
    std::vector<int> edges;
    for (int v = 1; v < n; ++v) {
      edges.insert(edges.end(), {names[v], names[random.below(v)]});
      starts.push_back(2 * v);
    }
    Poisoned workspace(Kernels::orderingWorkspaceFor(n));
    std::vector<int> order(n);
    kernels.orderByFill({groups, 1, starts, edges}, reinterpret_cast<std::uint64_t*>(workspace.data()), order.data());

    ASSERT_TRUE(std::is_permutation(order.begin(), order.end(), names.begin())) << n;
    std::vector<int> position(n);
    for (int p = 0; p < n; ++p) position[order[p]] = p;
    std::vector<int> laterNeighbours(n);
    for (std::size_t e = 0; e < edges.size(); e += 2)
      ++laterNeighbours[std::min(position[edges[e]], position[edges[e + 1]])];
    EXPECT_LE(*std::max_element(laterNeighbours.begin(), laterNeighbours.end()), 1) << n;
  }
}

}  // namespace
}  // namespace bonsam::test
