#include "nonlinear/query.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"

namespace bonsam::nonlinear {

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
  query.linearize(factor, FactorArguments(arguments.data()));
  query.zeroFixedColumns();
  return query;
}

void Query::linearize(const NonlinearFactor& factor, FactorArguments arguments) {
  setRowCount(static_cast<int>(factor.dim()));
  Linearization result{rows_.data(), columns_, rowCount_};
  result.lossWeight = 1;  // An outlier must not pass a gate by its own small weight.
  factor.linearizeAlone(arguments, result);
  if (result.exactRows < 0 || result.exactRows > result.rows || result.rows > rowCount_) {
    throw DimensionError("Marginals: " + factor.describe() + " wrote " + std::to_string(result.rows) +
                         " rows where its dim() is " + std::to_string(rowCount_) + ".");
  }
  setRowCount(result.rows);
  exactRows_ = result.exactRows;
  if (!std::all_of(rows_.begin(), rows_.end(), [](double x) { return std::isfinite(x * x); })) {
    throw NotFiniteError("Marginals: " + factor.describe() +
                         " has a residual or Jacobian that is not finite, or too large to square.");
  }
}

void Query::writeCovariance(double* covariance) const {
  bayestree::covarianceOf(graph_->forest(), function(), covariance);
  // What depends on fixed axes alone is exact, even against what is unbounded.
  for (std::ptrdiff_t i = 0; i < rowCount_; ++i) {
    if (covariance[i * rowCount_ + i] == 0) bayestree::fillCross(covariance, rowCount_, i, 0);
  }
}

std::vector<double> Query::residual(const NonlinearFactor& factor, const Values* estimate) const {
  std::vector<double> step(columns_ - 1, 0);
  if (estimate != nullptr) {
    const auto arguments = detail::gatherArguments(factor, *estimate);
    if (factor.policy().hasCheapResidual) {
      Query there = *this;
      there.linearize(factor, FactorArguments(arguments.data()));
      if (there.rowCount_ == rowCount_) return there.modelResidual(step);
    }
    // Without rows that mean the same at both points, the linear model must do.
    double* block = step.data();
    for (std::size_t slot = 0; slot < members_.size(); block += members_[slot++].dim) {
      factor.argumentType(slot).localCoordinates(jacobianPoint(slot), arguments[slot], block);
    }
  }
  return modelResidual(step);
}

std::vector<double> Query::modelResidual(const std::vector<double>& step) const {
  std::vector<double> residual;
  for (auto row = rows_.begin(); row != rows_.end(); row += columns_) {
    residual.push_back(std::inner_product(step.begin(), step.end(), row, -row[columns_ - 1]));
  }
  return residual;
}

}  // namespace bonsam::nonlinear
