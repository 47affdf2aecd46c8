#include "bayestree/covariance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "bayestree/fixed_dimension.h"
#include "bayestree/free_directions.h"

// With H = U' D U, the covariance of J delta is Y' inverse(D) Y, where U' Y = J'. Y is zero off the paths from J's
// variables to the root, and forward substitution finds it clique by clique. Its rows are the sources' responses.

namespace bonsam::bayestree {
namespace {

/// Workspace that needs no allocation while it is small.
class Scratch {
 public:
  double* zeros(std::size_t count) {
    if (count > local_.size()) return heap_.assign(count, 0);
    std::fill_n(local_.data(), count, 0.0);
    return local_.data();
  }

 private:
  std::array<double, 256> local_;
  Buffer<double> heap_;
};

int columnOf(const Clique& clique, VariableId variable) {
  int column = 0;
  for (const Member* member = clique.members().data(); member->variable != variable; ++member) column += member->dim;
  return column;
}

/// Solves the clique's frontal rows of Y from `first` on, where `y` starts. Returns the separator's rows.
template <class Width, class Visit>
const double* substitute(const Clique& clique, int first, double* y, Width width, Visit& visit) {
  for (int k = first; k < clique.frontalDim; ++k, y += width) {
    const double* row = clique.conditionalRow(k);
    const double* __restrict solved = y;
    visit(row[k], solved);
    double* __restrict later = y + width;
    for (int j = k + 1; j < clique.dim; ++j, later += width) {
      for (int a = 0; a < width; ++a) later[a] -= row[j] * solved[a];
    }
  }
  return y;
}

void addToParent(const Clique& clique, const double* separator, const Clique& parent, double* y, std::ptrdiff_t width) {
  forEachSeparatorBlock(clique, parent, [&](const Run& run) {
    for (std::ptrdiff_t i = 0; i < run.length * width; ++i)
      y[run.target * width + i] += separator[run.source * width + i];
  });
}

template <class Width, class Visit>
void substituteAlongPaths(const Forest& forest, const LinearFunction& function, Width width, Visit& visit) {
  std::unordered_map<CliqueId, std::vector<double>> waiting;  // Each clique's rows of Y, empty until they are needed.
  std::vector<CliqueId> cliques;                              // Parents before their children.
  const auto rowsOf = [&](CliqueId id) {
    std::vector<double>& y = waiting[id];
    y.resize(static_cast<std::size_t>(forest.clique(id).dim) * width);
    return y.data();
  };
  const double* column = function.rows;
  for (const Member& member : function.members) {
    const CliqueId own = forest.variables[member.variable].clique;
    const auto known = static_cast<std::ptrdiff_t>(cliques.size());
    for (CliqueId id = own; id != CliqueId::None && waiting.try_emplace(id).second; id = forest.nodes[id].parent) {
      cliques.push_back(id);
    }
    std::reverse(cliques.begin() + known, cliques.end());
    double* y = rowsOf(own) + static_cast<std::ptrdiff_t>(columnOf(forest.clique(own), member.variable)) * width;
    for (int axis = 0; axis < member.dim; ++axis, ++column) {
      for (std::ptrdiff_t a = 0; a < width; ++a) *y++ += column[a * function.stride];
    }
  }
  for (auto id = cliques.rbegin(); id != cliques.rend(); ++id) {
    const Clique& clique = forest.clique(*id);
    const double* separator = substitute(clique, 0, rowsOf(*id), width, visit);
    const CliqueId parent = forest.nodes[*id].parent;
    if (parent != CliqueId::None) addToParent(clique, separator, forest.clique(parent), rowsOf(parent), width);
    waiting.erase(*id);
  }
}

/// Adds up the sources of noise.
template <class Width>
class CovarianceSum {
 public:
  CovarianceSum(Width width, double* covariance) : width_(width), covariance_(covariance) {
    std::fill_n(covariance, static_cast<std::size_t>(width) * width, 0.0);
    largest_ = scratch_.zeros(2 * static_cast<std::size_t>(width));
  }

  void operator()(double variance, const double* __restrict response) {
    double* __restrict sizes = variance == kFreeVariance ? largest_ + width_ : largest_;
    variance = std::max(variance, 0.0);
    double* __restrict row = covariance_;
    for (int a = 0; a < width_; ++a, row += width_) {
      // Most sources reach only a few of many variables.
      if (std::is_same_v<Width, int> && response[a] == 0) continue;
      sizes[a] = std::max(sizes[a], std::abs(response[a]));
      for (int b = 0; b < width_; ++b) row[b] += variance * (response[a] * response[b]);
    }
  }

  void markUnbounded() const {
    for (int a = 0; a < width_; ++a) {
      if (largest_[width_ + a] > kNegligibleMotion * largest_[a]) {
        fillCross(covariance_, width_, a, std::numeric_limits<double>::infinity());
      }
    }
  }

 private:
  Width width_;
  double* covariance_;
  double* largest_;  // Each entry's largest response to a bounded source, then to a free one.
  Scratch scratch_;
};

}  // namespace

void forEachNoiseSource(const Forest& forest, const LinearFunction& function,
                        const std::function<void(double variance, const double* response)>& visit) {
  withDimension(function.rowCount, [&](auto width) { substituteAlongPaths(forest, function, width, visit); });
}

void covarianceOf(const Forest& forest, const LinearFunction& function, double* covariance) {
  withDimension(function.rowCount, [&](auto width) {
    CovarianceSum sum(width, covariance);
    substituteAlongPaths(forest, function, width, sum);
    sum.markUnbounded();
  });
}

// One path needs no lists, and a front end asks for this after every update.
void marginalCovariance(const Forest& forest, VariableId variable, double* covariance) {
  withDimension(forest.variables[variable].dim, [&](auto dim) {
    const std::size_t width = dim;
    CovarianceSum sum(dim, covariance);
    std::array<Scratch, 2> scratch;
    CliqueId id = forest.variables[variable].clique;
    int first = columnOf(forest.clique(id), variable);
    double* y = scratch[0].zeros((forest.clique(id).dim - first) * width);
    for (int axis = 0; axis < dim; ++axis) y[axis * width + axis] = 1;
    for (std::size_t depth = 1;; ++depth, first = 0) {
      const Clique& clique = forest.clique(id);
      const double* separator = substitute(clique, first, y, dim, sum);
      id = forest.nodes[id].parent;
      if (id == CliqueId::None) break;
      y = scratch[depth % 2].zeros(forest.clique(id).dim * width);
      addToParent(clique, separator, forest.clique(id), y, dim);
    }
    sum.markUnbounded();
  });
}

}  // namespace bonsam::bayestree
