#include "nonlinear/query.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"

namespace bonsam::nonlinear {
namespace {

void requireFinite(const NonlinearFactor& factor, Span<const double> numbers) {
  if (std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x * x); })) return;
  throw NotFiniteError("Marginals: " + factor.describe() +
                       " has a residual or Jacobian that is not finite, or too large to square.");
}

}  // namespace

Query::Query(const LiveGraph& graph, Span<const Key> keys) : graph_(&graph) {
  for (const Key key : keys) {
    const VariableId id = graph.require(key, "Marginals");
    members_.push_back({id, graph.forest().variables[id].dim});
    columns_ += members_.back().dim;
  }
}

const void* Query::jacobianPoint(std::size_t slot) const {
  const VariableRecord& record = graph_->variable(members_[slot].variable);
  return record.frozen != nullptr ? record.frozen : record.point;
}

void Query::setRowCount(int count) {
  rowCount_ = count;
  rows_.resize(static_cast<std::size_t>(count) * columns_);
}

void Query::zeroFixedColumns() {
  int first = 0;
  for (const Member& member : members_) {
    graph_->forEachFixedAxis(member.variable, [&](int axis) {
      for (int i = 0; i < rowCount_; ++i) row(i)[first + axis] = 0;
    });
    first += member.dim;
  }
}

Query Query::ofVariables(const LiveGraph& graph, const KeyVector& keys) {
  Query query(graph, keys);
  query.setRowCount(query.columns_ - 1);
  for (int i = 0; i < query.rowCount_; ++i) query.row(i)[i] = 1;
  query.zeroFixedColumns();
  return query;
}

template <class Pose>
bool Query::differentiateBetween() {
  const auto isPose = [&](Member member) {
    return isSameType(*graph_->variable(member.variable).type, variableType<Pose>());
  };
  if (!std::all_of(members_.begin(), members_.end(), isPose)) return false;
  constexpr int kDim = traits<Pose>::dimension;
  setRowCount(kDim);
  const Pose& origin = *static_cast<const Pose*>(jacobianPoint(0));
  const Pose& other = *static_cast<const Pose*>(jacobianPoint(1));
  Eigen::Map<Eigen::Matrix<double, kDim, 2 * kDim + 1, Eigen::RowMajor>> rows(rows_.data());
  rows.template leftCols<kDim>() = -other.between(origin).AdjointMap();
  rows.template middleCols<kDim>(kDim).setIdentity();
  return true;
}

Query Query::ofRelativePose(const LiveGraph& graph, Key origin, Key other) {
  Query query(graph, KeyVector{origin, other});
  if (!query.differentiateBetween<Pose2>() && !query.differentiateBetween<Pose3>()) {
    const auto describe = [&](Key key) {
      return formatKey(key) + " is a " + graph.variable(graph.find(key)).type->name;
    };
    throw WrongTypeError(other, "Marginals::relativeCovariance needs two Pose2 or two Pose3, but " + describe(origin) +
                                    " and " + describe(other) + ". Give predictedCovariance a factor between them.");
  }
  // Seen from itself a pose is exact, whatever rounding says.
  if (origin == other) std::fill(query.rows_.begin(), query.rows_.end(), 0.0);
  query.zeroFixedColumns();
  return query;
}

Query Query::ofFactor(const LiveGraph& graph, const NonlinearFactor& factor) {
  Query query(graph, factor.keys());
  std::vector<const void*> arguments;
  for (std::size_t slot = 0; slot < factor.size(); ++slot) {
    const VariableType& actual = *graph.variable(query.members_[slot].variable).type;
    if (!isSameType(factor.argumentType(slot), actual)) {
      const Key key = factor.keys()[slot];
      throw WrongTypeError(key, "Marginals: " + factor.describe() + " needs " + formatKey(key) + " to be a " +
                                    factor.argumentType(slot).name + ", but it is a " + actual.name + ".");
    }
    arguments.push_back(query.jacobianPoint(slot));
  }
  query.setRowCount(static_cast<int>(factor.dim()));
  Linearization result{query.rows_.data(), query.columns_, query.rowCount_};
  factor.linearize(FactorArguments(arguments.data()), result);
  if (result.exactRows < 0 || result.exactRows > result.rows || result.rows > query.rowCount_) {
    throw DimensionError("Marginals: " + factor.describe() + " wrote " + std::to_string(result.rows) +
                         " rows where its dim() is " + std::to_string(query.rowCount_) + ".");
  }
  query.setRowCount(result.rows);
  query.exactRows_ = result.exactRows;
  requireFinite(factor, query.rows_);
  query.zeroFixedColumns();
  return query;
}

void Query::writeCovariance(double* covariance) const {
  bayestree::covarianceOf(graph_->forest(), function(), covariance);
  // What depends on fixed axes alone is exact, even against what is unbounded.
  for (std::ptrdiff_t i = 0; i < rowCount_; ++i) {
    if (covariance[i * rowCount_ + i] == 0) bayestree::fillCross(covariance, rowCount_, i, 0);
  }
}

std::vector<double> Query::residual(const NonlinearFactor& factor, const Values* estimate) const {
  std::vector<double> residual(factor.dim());
  std::vector<double> step(columns_, 0);
  if (estimate != nullptr) {
    const auto arguments = detail::gatherArguments(factor, *estimate);
    if (factor.policy().hasCheapResidual &&
        factor.whitenedResidual(FactorArguments(arguments.data()), residual.data()) == rowCount_) {
      residual.resize(rowCount_);
      requireFinite(factor, residual);
      return residual;
    }
    double* block = step.data();
    for (std::size_t slot = 0; slot < members_.size(); block += members_[slot++].dim) {
      factor.argumentType(slot).localCoordinates(jacobianPoint(slot), arguments[slot], block);
    }
  }
  // With no residual whose rows match, the linear model predicts it.
  step.back() = -1;
  residual.resize(rowCount_);
  for (std::size_t i = 0; i < residual.size(); ++i) {
    residual[i] = std::inner_product(step.begin(), step.end(), &rows_[i * columns_], 0.0);
  }
  return residual;
}

}  // namespace bonsam::nonlinear
