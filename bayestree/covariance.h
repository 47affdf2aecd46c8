#pragma once

#include <functional>

#include "bayestree/forest.h"

// Covariances by forward substitution. These functions read only the cliques from their variables' own up to the root,
// and change nothing. What the variables have in common cancels before it is squared, so a difference between them
// keeps its digits however weakly they are anchored.

namespace bonsam::bayestree {

/// A matrix J, by rows, whose columns are the steps of `members` in order.
struct LinearFunction {
  Span<const Member> members;
  const double* rows;
  int rowCount;
  int stride;
};

/// Each row of a conditional is an independent source of noise. Calls `visit(variance, response)` for those that can
/// reach J delta, where `response` is what one unit of it adds to each entry. The variance may be `kFreeVariance`.
void forEachNoiseSource(const Forest& forest, const LinearFunction& function,
                        const std::function<void(double variance, const double* response)>& visit);

/// Writes the covariance of J delta, a full matrix. The row and column of an entry that is free to move are infinite.
void covarianceOf(const Forest& forest, const LinearFunction& function, double* covariance);

/// `covarianceOf` one variable.
void marginalCovariance(const Forest& forest, VariableId variable, double* covariance);

/// Sets one row and its column in a square matrix.
inline void fillCross(double* matrix, std::ptrdiff_t size, std::ptrdiff_t axis, double value) {
  for (std::ptrdiff_t j = 0; j < size; ++j) matrix[axis * size + j] = matrix[j * size + axis] = value;
}

}  // namespace bonsam::bayestree
