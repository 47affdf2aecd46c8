#pragma once

#include <vector>

#include "bayestree/covariance.h"
#include "nonlinear/live_graph.h"

namespace bonsam::nonlinear {

/// A linear function of a graph's variables, whose uncertainty is asked for. Its columns for fixed axes are zero.
///
/// Jacobians are taken where the graph's own were, not at the estimate. Only there does a relative measurement see
/// nothing of a weak anchor's huge variance.
class Query {
 public:
  /// The variables themselves. @throws UnknownKeyError
  static Query ofVariables(const LiveGraph& graph, const KeyVector& keys);
  /// One pose as seen from another. @throws UnknownKeyError, WrongTypeError
  static Query ofRelativePose(const LiveGraph& graph, Key origin, Key other);
  /// A factor's whitened residual, with no robust weight.
  /// @throws UnknownKeyError, WrongTypeError, DimensionError, NotFiniteError
  static Query ofFactor(const LiveGraph& graph, const NonlinearFactor& factor);

  [[nodiscard]] bayestree::LinearFunction function() const { return {members_, rows_.data(), rowCount_, columns_}; }
  [[nodiscard]] int exactRows() const { return exactRows_; }

  /// Writes a full matrix of the function's size.
  void writeCovariance(double* covariance) const;
  /// The residual of the factor that this was made from, at `estimate`, or with null at the linearization point.
  [[nodiscard]] std::vector<double> residual(const NonlinearFactor& factor, const Values* estimate) const;

 private:
  Query(const LiveGraph& graph, Span<const Key> keys);

  [[nodiscard]] const void* jacobianPoint(std::size_t slot) const;
  void setRowCount(int count);
  template <class Pose>
  bool differentiateBetween();
  void linearize(const NonlinearFactor& factor, FactorArguments arguments);
  void zeroFixedColumns();
  [[nodiscard]] std::vector<double> modelResidual(const std::vector<double>& step) const;
  [[nodiscard]] double* row(std::ptrdiff_t index) { return rows_.data() + index * columns_; }

  const LiveGraph* graph_;
  std::vector<Member> members_;
  std::vector<double> rows_;  // [J | b]
  int columns_ = 1;
  int rowCount_ = 0;
  int exactRows_ = 0;
};

/// Zeroes the rows and columns of a variable's fixed axes in its covariance.
inline void zeroFixedAxes(const LiveGraph& graph, VariableId id, double* covariance) {
  graph.forEachFixedAxis(
      id, [&](int axis) { bayestree::fillCross(covariance, graph.forest().variables[id].dim, axis, 0); });
}

}  // namespace bonsam::nonlinear
