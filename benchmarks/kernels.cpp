#include "bayestree/kernels/kernels.h"

#include <algorithm>
#include <vector>

#include "bayestree/storage/buffer.h"
#include "benchmarks/fronts.h"

namespace bonsam::benchmarks {
namespace {

using namespace bayestree;

Buffer<double> zeros(std::size_t size) {
  Buffer<double> buffer;
  buffer.assign(size + kVectorSlack, 0);
  return buffer;
}

Buffer<double> sampleRows(int rows, int columns) {
  const std::size_t stride = strideFor(columns);
  Buffer<double> buffer = zeros(rows * stride);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) buffer[i * stride + j] = entryOf(i, j, rows);
  }
  return buffer;
}

class SampleClique {
 public:
  explicit SampleClique(const benchmark::State& state)
      : frontal(static_cast<int>(state.range(0))), separator(static_cast<int>(state.range(1))) {}

  bool eliminate() {
    std::copy(original_.begin(), original_.end(), front_.begin());
    const Front front{front_.data(), strideFor(size_ + kExtraColumns), frontal, size_};
    return kernels_.eliminate(front, conditional_.data(), marginal_.data(), nullptr);
  }
  void backSubstitute() { kernels_.backSubstitute(conditional_.data(), frontal, size_, x_.data()); }

  const int frontal, separator;

 private:
  const Kernels& kernels_ = selectKernels();
  int size_ = frontal + separator;
  Buffer<double> original_ = sampleRows(size_, size_ + kExtraColumns);
  Buffer<double> front_ = zeros(original_.size());
  Buffer<double> conditional_ = zeros(packedOffset(frontal, size_ + 1));
  Buffer<double> marginal_ = zeros(packedOffset(separator, separator + kExtraColumns));
  Buffer<double> x_ = zeros(size_ + 1);
};

void cholesky(benchmark::State& state) {
  SampleClique clique(state);
  if (!clique.eliminate()) state.SkipWithError("The front is not positive definite.");
  for ([[maybe_unused]] auto iteration : state) clique.eliminate();
  reportFlops(state, choleskyFlops(clique.frontal, clique.separator));
}
BENCHMARK(cholesky)->Apply(frontSizes);

void qr(benchmark::State& state) {
  const auto columns = static_cast<int>(state.range(0));
  const int rows = 2 * columns;
  const Buffer<double> original = sampleRows(rows, columns + 1);
  Buffer<double> data = zeros(original.size());
  Buffer<double> workspace = zeros(Staircase::workspaceFor(rows));
  const std::vector<int> rowsUpTo(columns, rows);
  std::vector<int> pivots(columns);
  const Staircase matrix{data.data(),     strideFor(columns + 1), columns,
                         rowsUpTo.data(), pivots.data(),          workspace.data()};
  const Kernels& kernels = selectKernels();
  for ([[maybe_unused]] auto iteration : state) {
    std::copy(original.begin(), original.end(), data.begin());
    kernels.triangularize(matrix, nullptr);
  }
  reportFlops(state, qrFlops(rows, columns));
}
BENCHMARK(qr)->Apply(qrSizes);

void backSubstitution(benchmark::State& state) {
  SampleClique clique(state);
  clique.eliminate();
  for ([[maybe_unused]] auto iteration : state) clique.backSubstitute();
  reportFlops(state, clique.frontal * (clique.frontal + 2.0 * clique.separator));
}
BENCHMARK(backSubstitution)->Apply(frontSizes);

}  // namespace
}  // namespace bonsam::benchmarks
