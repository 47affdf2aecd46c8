#pragma once

#include "bayestree/forest.h"

namespace bonsam::bayestree {

/// Writes one variable's marginal covariance, a full matrix of its dimension. The row and column of an axis that is
/// free to move are infinite. It reads only the cliques from the variable's own up to the root, and changes nothing.
void marginalCovariance(const Forest& forest, VariableId variable, double* covariance);

}  // namespace bonsam::bayestree
