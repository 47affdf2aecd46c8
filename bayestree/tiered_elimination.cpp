#include "bayestree/tiered_elimination.h"

#include <Eigen/Householder>
#include <algorithm>
#include <cmath>

#include "bayestree/free_directions.h"

namespace bonsam::bayestree {
namespace {

using Rows = TieredElimination::Rows;

/// Stands in for the stiffness of an axis that no measurement holds, so that any change in it is passed down.
constexpr double kRigid = 1e60;

/// The rows of one tier that have not yet served as a pivot.
class Tier {
 public:
  explicit Tier(Rows rows) : rows_(std::move(rows)) {}

  [[nodiscard]] auto remaining() { return rows_.bottomRows(rows_.rows() - used_); }
  [[nodiscard]] double squaredNormOf(int column) { return remaining().col(column).squaredNorm(); }

  /// Gathers what is left of `column` into one row, and returns that row from `column` on.
  Eigen::RowVectorXd takePivot(int column) {
    auto block = remaining().rightCols(rows_.cols() - column);
    Eigen::Index heaviest = 0;
    block.col(0).cwiseAbs().maxCoeff(&heaviest);
    block.row(0).swap(block.row(heaviest));
    Eigen::VectorXd essential(block.rows() - 1);
    Eigen::RowVectorXd workspace(block.cols());
    double tau = 0;
    double pivot = 0;
    block.col(0).makeHouseholder(essential, tau, pivot);
    block.applyHouseholderOnTheLeft(essential, tau, workspace.data());
    block(0, 0) = pivot;
    ++used_;
    return block.row(0);
  }

  /// Removes `column` by means of a heavier tier's pivot row.
  void substitute(int column, const Eigen::RowVectorXd& pivot) {
    auto block = remaining().rightCols(pivot.size());
    const Eigen::VectorXd multipliers = remaining().col(column) / pivot[0];
    block.noalias() -= multipliers * pivot;
  }

 private:
  Rows rows_;
  Eigen::Index used_ = 0;
};

Rows selectRows(const StackedRows& stacked, bool exact) {
  const Staircase& matrix = stacked.matrix;
  Rows rows = Rows::Zero(stacked.rowCount, matrix.size + 1);
  Eigen::Index count = 0;
  for (int i = 0, leading = 0; i < stacked.rowCount; ++i) {
    while (matrix.rowsUpTo[leading] <= i) ++leading;
    if ((stacked.isExact != nullptr && stacked.isExact[i]) != exact) continue;
    std::copy(matrix.row(i) + leading, matrix.row(i) + matrix.size + 1, &rows(count++, leading));
  }
  return rows.topRows(count);
}

/// A constraint has no scale of its own, so each gets a largest coefficient of one. Columns are not exchanged, so a
/// tiny coefficient could become a pivot: below the limit, dropping it is the smaller error.
Rows equilibrated(Rows constraints) {
  constexpr double kLeastCoefficient = 1e-9;
  for (Eigen::Index i = 0; i < constraints.rows(); ++i) {
    auto coefficients = constraints.row(i).head(constraints.cols() - 1).array();
    const double largest = coefficients.abs().maxCoeff();
    if (largest > 0) constraints.row(i) /= largest;
    coefficients = (coefficients.abs() < kLeastCoefficient).select(0.0, coefficients);
  }
  return constraints;
}

void eliminateTiers(Clique& clique, const StackedRows& stacked, Rows normRows) {
  const int size = clique.dim;
  Tier exact(equilibrated(selectRows(stacked, true)));
  Tier measured(selectRows(stacked, false));
  Tier norm(std::move(normRows));
  constexpr double kExactTolerance = 1e-11;
  const Eigen::RowVectorXd exactNoise = kExactTolerance * exact.remaining().colwise().norm();

  for (int k = 0; k < size; ++k) {
    const bool isFrontal = k < clique.frontalDim;
    const bool isExact = exact.squaredNormOf(k) > exactNoise[k] * exactNoise[k];
    const bool isMeasured = !isExact && measured.squaredNormOf(k) > (isFrontal ? stacked.squaredNoise(k) : 0);
    const bool isFree = !isExact && !isMeasured;
    Eigen::RowVectorXd pivot = Eigen::RowVectorXd::Zero(size + 1 - k);
    if (isFrontal || !isFree) pivot = (isExact ? exact : isMeasured ? measured : norm).takePivot(k);
    if (isExact) measured.substitute(k, pivot);

    if (!isFrontal) {
      const int i = k - clique.frontalDim;
      std::copy(pivot.begin(), pivot.end(), clique.marginalRow(i) + i);
      clique.exactRows()[i] = isExact;
      clique.passesExactRows |= isExact;
      continue;
    }
    double* row = clique.conditionalRow(k);
    for (int j = k + 1; j <= size; ++j) row[j] = pivot[j - k] / pivot[0];
    if (stacked.stiffness[k] == 0) clique.stiffness()[k] = kRigid;
    if (isFree) {
      row[k] = kFreeVariance;
      ++clique.ownFreeDirections;
    } else {
      row[k] = isExact ? 0 : 1 / (pivot[0] * pivot[0]);
      stacked.propagateProbes(clique, k);
      norm.substitute(k, pivot);
    }
  }
  stacked.storeExtras(clique);
  clique.subtree.cost += measured.remaining().col(size).squaredNorm();
  clique.subtree.freeDirections += clique.ownFreeDirections;
}

}  // namespace

void TieredElimination::eliminate(Clique& clique, FrontEliminator& eliminator) {
  eliminateTiers(clique, eliminator.stackRows(clique), stackNormRows(clique, {}));
  if (clique.ownFreeDirections > 0 && !holdsOldestStill(clique)) {
    // The norm must count all that moves with the free directions, which only now are known.
    const std::vector<CliqueId> moved = childrenMovedByFreeDirections(clique);
    cacheNormMarginals(moved);
    if (!moved.empty()) eliminateTiers(clique, eliminator.stackRows(clique), stackNormRows(clique, moved));
  }
  clique.form = Form::SquareRoot;
}

std::vector<CliqueId> TieredElimination::childrenMovedByFreeDirections(const Clique& clique) const {
  std::vector<VariableId> moved;
  for (int k = 0; k < clique.frontalDim; ++k) {
    if (clique.conditionalRow(k)[k] != kFreeVariance) continue;
    const std::vector<VariableId> variables = frontalsMovedBy(clique, k);
    moved.insert(moved.end(), variables.begin(), variables.end());
  }
  std::sort(moved.begin(), moved.end());
  const auto isMoved = [&](Member member) { return std::binary_search(moved.begin(), moved.end(), member.variable); };
  std::vector<CliqueId> children;
  for (const CliqueId id : clique.children()) {
    const Span<Member> separator = forest_->clique(id).separator();
    if (std::any_of(separator.begin(), separator.end(), isMoved)) children.push_back(id);
  }
  return children;
}

Rows TieredElimination::stackNormRows(const Clique& clique, Span<const CliqueId> children) const {
  Eigen::Index rowCount = clique.frontalDim;
  for (const CliqueId id : children) rowCount += forest_->clique(id).separatorDim();
  Rows rows = Rows::Zero(rowCount, clique.dim + 1);
  rows.topLeftCorner(clique.frontalDim, clique.frontalDim).setIdentity();
  Eigen::Index first = clique.frontalDim;
  for (const CliqueId id : children) {
    const Rows& marginal = normMarginals_.at(id).rows;
    forEachSeparatorBlock(forest_->clique(id), clique, [&](const Run& run) {
      rows.block(first, run.target, marginal.rows(), run.length) = marginal.middleCols(run.source, run.length);
    });
    rows.col(clique.dim).segment(first, marginal.rows()) = marginal.rightCols<1>();
    first += marginal.rows();
  }
  return rows;
}

void TieredElimination::cacheNormMarginals(std::vector<CliqueId> subtrees) {
  std::vector<CliqueId> missing;  // Parents before their children.
  while (!subtrees.empty()) {
    const CliqueId id = subtrees.back();
    subtrees.pop_back();
    const Clique& clique = forest_->clique(id);
    if (normMarginals_[id].version == clique.version) continue;
    missing.push_back(id);
    subtrees.insert(subtrees.end(), clique.children().begin(), clique.children().end());
  }
  for (auto id = missing.rbegin(); id != missing.rend(); ++id) {
    const Clique& clique = forest_->clique(*id);
    Tier norm(stackNormRows(clique, clique.children()));
    for (int k = 0; k < clique.frontalDim; ++k) {
      Eigen::RowVectorXd row = Eigen::Map<const Eigen::RowVectorXd>(clique.conditionalRow(k) + k, clique.dim + 1 - k);
      row[0] = 1;
      norm.substitute(k, row);
    }
    Rows marginal = Rows::Zero(clique.separatorDim(), clique.separatorDim() + 1);
    for (int i = 0, k = clique.frontalDim; k < clique.dim; ++i, ++k) {
      if (norm.squaredNormOf(k) > 0) marginal.row(i).tail(clique.dim + 1 - k) = norm.takePivot(k);
    }
    normMarginals_[*id] = {clique.version, std::move(marginal)};
  }
}

}  // namespace bonsam::bayestree
