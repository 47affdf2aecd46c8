#pragma once

#include <benchmark/benchmark.h>

#include <cmath>

// The cases that Bonsam's kernels and Eigen both run. Each iteration starts by copying its matrix in.

namespace bonsam::benchmarks {

inline void reportFlops(benchmark::State& state, double flopsPerIteration) {
  state.counters["FLOP/s"] = {flopsPerIteration, benchmark::Counter::kIsIterationInvariantRate};
}

inline void frontSizes(benchmark::internal::Benchmark* cases) {
  cases->ArgNames({"frontal", "separator"})->Args({3, 3})->Args({6, 6});
  for (const int frontal : {6, 12, 24, 48, 96, 192}) cases->Args({frontal, 3 * frontal});
}

/// QR runs on dense matrices with twice as many rows as columns, since Eigen's gains nothing from a staircase.
inline void qrSizes(benchmark::internal::Benchmark* cases) {
  cases->ArgName("columns");
  for (const int columns : {6, 12, 24, 48, 96, 192, 384}) cases->Arg(columns);
}

inline double choleskyFlops(double frontal, double separator) {
  return (std::pow(frontal + separator, 3) - std::pow(separator, 3)) / 3;
}

inline double qrFlops(double rows, double columns) { return 2 * columns * columns * (rows - columns / 3); }

/// An entry of a well-conditioned matrix of about `size` rows, which is positive definite where it is square.
inline double entryOf(long row, long column, int size) {
  return std::sin(static_cast<double>((row + 1) * (column + 1))) + (row == column ? size : 0);
}

}  // namespace bonsam::benchmarks
