#include "bayestree/covariance.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <limits>

#include "bayestree/fixed_dimension.h"
#include "bayestree/free_directions.h"

namespace bonsam::bayestree {

// With H = U' D U, the covariance is Y' inverse(D) Y, where U' Y holds the variable's columns of the identity. Y is
// zero off the path to the root, and forward substitution finds it clique by clique.
void marginalCovariance(const Forest& forest, VariableId variable, double* covariance) {
  using Block = boost::container::small_vector<double, 256>;
  withDimension(forest.variables[variable].dim, [&](auto dim) {
    const std::size_t width = dim;
    CliqueId id = forest.variables[variable].clique;
    int first = 0;
    for (const Member* member = forest.clique(id).members().data(); member->variable != variable; ++member) {
      first += member->dim;
    }
    Block y(forest.clique(id).dim * width, 0.0);
    for (int axis = 0; axis < dim; ++axis) y[(first + axis) * width + axis] = 1;
    Block above;
    Block largest(width, 0.0);
    Block largestFree(width, 0.0);
    std::fill_n(covariance, width * width, 0.0);

    for (;; first = 0) {
      const Clique& clique = forest.clique(id);
      for (int k = first; k < clique.frontalDim; ++k) {
        const double* row = clique.conditionalRow(k);
        const double* __restrict solved = &y[k * width];
        Block& sizes = row[k] == kFreeVariance ? largestFree : largest;
        const double variance = std::max(row[k], 0.0);
        for (int a = 0; a < dim; ++a) {
          sizes[a] = std::max(sizes[a], std::abs(solved[a]));
          for (int b = 0; b < dim; ++b) covariance[a * width + b] += variance * (solved[a] * solved[b]);
        }
        double* __restrict later = &y[k * width] + width;
        for (int j = k + 1; j < clique.dim; ++j, later += width) {
          for (int a = 0; a < dim; ++a) later[a] -= row[j] * solved[a];
        }
      }
      id = forest.nodes[id].parent;
      if (id == CliqueId::None) break;
      above.assign(forest.clique(id).dim * width, 0.0);
      forEachSeparatorBlock(clique, forest.clique(id), [&](const Run& run) {
        std::copy_n(&y[(clique.frontalDim + run.source) * width], run.length * width, &above[run.target * width]);
      });
      y.assign(above.begin(), above.end());
    }

    for (int a = 0; a < dim; ++a) {
      if (largestFree[a] <= kNegligibleMotion * largest[a]) continue;
      for (int b = 0; b < dim; ++b) {
        covariance[a * width + b] = covariance[b * width + a] = std::numeric_limits<double>::infinity();
      }
    }
  });
}

}  // namespace bonsam::bayestree
