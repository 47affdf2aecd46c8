#pragma once

#include <Eigen/QR>
#include <map>
#include <vector>

#include "bonsam/factors.h"

namespace bonsam::reference {

/// The whole graph as one dense linear system at a point. It shares no solver code with the library.
class DenseSystem {
 public:
  using FixedAxes = std::map<Key, std::vector<int>>;

  DenseSystem(const NonlinearFactorGraph& graph, const Values& point, const FixedAxes& fixed = {}) : point_(point) {
    Eigen::Index columns = 0;
    for (const auto& [key, value] : point) {
      offsets_[key] = columns;
      columns += dimensionOf(key);
    }
    Eigen::Index rows = 0;
    for (const auto& factor : graph) rows += static_cast<Eigen::Index>(factor->dim());
    a_ = Matrix::Zero(rows + 1, columns);
    b_ = Vector::Zero(rows + 1);
    rows = 0;
    for (const auto& factor : graph) rows += addRows(*factor, rows);
    for (const auto& [key, axes] : fixed) {
      for (const int axis : axes) a_.col(offsets_.at(key) + axis).setZero();
    }
    qr_.setThreshold(1e-10);
    qr_.compute(a_);
  }

  /// The point moved by the Gauss-Newton step of least norm.
  [[nodiscard]] Values solve() const {
    const Vector step = qr_.solve(b_);
    Values result = point_;
    Values::Writer writer(result);
    for (const auto& [key, value] : point_)
      value.type().retract(value.payload(), &step[offsets_.at(key)], writer.payload(key));
    return result;
  }

  [[nodiscard]] Eigen::Index nullity() const { return a_.cols() - qr_.rank(); }

  /// Right for the variables that are determined.
  [[nodiscard]] Matrix covariance(Key key) const { return jointCovariance({key}); }
  [[nodiscard]] Matrix jointCovariance(const KeyVector& keys) const {
    if (inverse_.size() == 0) inverse_ = qr_.pseudoInverse();
    Matrix rows(0, inverse_.cols());
    for (const Key key : keys) {
      rows.conservativeResize(rows.rows() + dimensionOf(key), Eigen::NoChange);
      rows.bottomRows(dimensionOf(key)) = inverse_.middleRows(offsets_.at(key), dimensionOf(key));
    }
    return rows * rows.transpose();
  }

 private:
  [[nodiscard]] int dimensionOf(Key key) const { return point_.at(key).type().dimension(point_.at(key).payload()); }

  int addRows(const NonlinearFactor& factor, Eigen::Index first) {
    std::vector<const void*> arguments;
    int columns = 1;
    for (const Key key : factor.keys()) {
      arguments.push_back(point_.at(key).payload());
      columns += dimensionOf(key);
    }
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> rows(factor.dim(), columns);
    Linearization result{rows.data(), columns, static_cast<int>(rows.rows())};
    factor.linearize(FactorArguments(arguments.data()), result);
    int column = 0;
    for (const Key key : factor.keys()) {
      a_.block(first, offsets_.at(key), result.rows, dimensionOf(key)) =
          rows.block(0, column, result.rows, dimensionOf(key));
      column += dimensionOf(key);
    }
    b_.segment(first, result.rows) = rows.col(column).head(result.rows);
    return result.rows;
  }

  Values point_;
  std::map<Key, Eigen::Index> offsets_;
  Matrix a_;
  Vector b_;
  Eigen::CompleteOrthogonalDecomposition<Matrix> qr_;
  mutable Matrix inverse_;
};

/// Plain Gauss-Newton, for starts that are close enough.
inline Values optimizeDensely(const NonlinearFactorGraph& graph, Values values,
                              const DenseSystem::FixedAxes& fixed = {}) {
  for (int i = 0; i < 12; ++i) values = DenseSystem(graph, values, fixed).solve();
  return values;
}

}  // namespace bonsam::reference
