#pragma once

#include <map>
#include <vector>

#include "bayestree/covariance.h"
#include "bayestree/engine.h"
#include "tests/bayestree/random.h"

namespace bonsam::test {

using bayestree::FactorId;
using bayestree::VariableId;

/// A least-squares problem in plain containers.
struct PlainProblem {
  struct Factor {
    FactorId id;
    std::vector<VariableId> variables;
    MatrixXd rows;  ///< [A | b]
    int exactRows;
  };

  [[nodiscard]] int widthOf(const std::vector<VariableId>& some) const {
    int width = 0;
    for (const VariableId id : some) width += dims.at(id);
    return width;
  }
  [[nodiscard]] int width() const { return widthOf(variables); }
  [[nodiscard]] int columnOf(VariableId id) const {
    return widthOf({variables.begin(), std::find(variables.begin(), variables.end(), id)});
  }

  /// The dense [A | b] of the measured rows, or of the exact ones.
  [[nodiscard]] MatrixXd dense(bool exact = false) const {
    const auto countOf = [&](const Factor& f) { return exact ? f.exactRows : f.rows.rows() - f.exactRows; };
    Eigen::Index row = 0;
    for (const Factor& factor : factors) row += countOf(factor);
    MatrixXd all = MatrixXd::Zero(row, width() + 1);
    for (const Factor& factor : factors) {
      const MatrixXd rows = factor.rows.middleRows(exact ? 0 : factor.exactRows, countOf(factor));
      row -= rows.rows();
      int source = 0;
      for (const VariableId id : factor.variables) {
        all.block(row, columnOf(id), rows.rows(), dims.at(id)) = rows.middleCols(source, dims.at(id));
        source += dims.at(id);
      }
      all.block(row, all.cols() - 1, rows.rows(), 1) = rows.rightCols(1);
    }
    return all;
  }

  std::vector<VariableId> variables;  ///< Oldest first.
  std::map<VariableId, int> dims;
  std::vector<Factor> factors;
};

inline void writeRows(bayestree::Engine& engine, FactorId id, const MatrixXd& rows, int exactRows = 0) {
  Linearization room = engine.replaceRows(id, static_cast<int>(rows.rows()));
  Eigen::Map<MatrixXd>(room.data, rows.cols(), rows.rows()) = rows.transpose();
  room.rows = room.capacity;
  room.exactRows = exactRows;
  engine.setRows(id, room);
}

/// An engine, and the same problem in plain form.
struct MirroredEngine {
  explicit MirroredEngine(const bayestree::EngineOptions& options = {}) : engine(options) {}

  VariableId addVariable(int dim) {
    const VariableId id = engine.addVariable(dim);
    plain.variables.push_back(id);
    plain.dims[id] = dim;
    return id;
  }
  void removeVariable(std::size_t index) {
    engine.removeVariable(plain.variables[index]);
    plain.variables.erase(plain.variables.begin() + index);
  }
  void addFactor(const std::vector<VariableId>& variables, const MatrixXd& rows, int exactRows = 0) {
    plain.factors.push_back({engine.addFactor(variables), variables, rows, exactRows});
    writeRows(engine, plain.factors.back().id, rows, exactRows);
  }
  void removeFactor(std::size_t index) {
    engine.removeFactor(plain.factors[index].id);
    plain.factors.erase(plain.factors.begin() + index);
  }
  void replaceRows(std::size_t index, const MatrixXd& rows) {
    PlainProblem::Factor& factor = plain.factors[index];
    bayestree::Buffer<FactorId> collected;
    engine.collectFactors({&factor.variables.back(), 1}, collected);
    factor.rows = rows;
    writeRows(engine, factor.id, rows, factor.exactRows);
  }

  /// Eliminates, solves and commits.
  bayestree::EliminationReport update(bayestree::Wildfire wildfire = {}) {
    const bayestree::EliminationReport report = engine.eliminate();
    solve(wildfire);
    engine.journal().commit();
    return report;
  }
  void solve(bayestree::Wildfire wildfire = {}) {
    engine.backSubstitution().begin(wildfire);
    engine.backSubstitution().solveAll();
  }

  [[nodiscard]] VectorXd step(VariableId id) const {
    return Eigen::Map<const VectorXd>(engine.forest().variables[id].step, plain.dims.at(id));
  }
  [[nodiscard]] VectorXd steps() const {
    VectorXd all(plain.width());
    Eigen::Index first = 0;
    for (const VariableId id : plain.variables) {
      all.segment(first, plain.dims.at(id)) = step(id);
      first += plain.dims.at(id);
    }
    return all;
  }
  [[nodiscard]] MatrixXd covariance(VariableId id) const {
    MatrixXd result(plain.dims.at(id), plain.dims.at(id));
    bayestree::marginalCovariance(engine.forest(), id, result.data());
    return result;
  }
  /// A variable's diagonal block of a matrix over all variables.
  [[nodiscard]] MatrixXd blockOf(const MatrixXd& matrix, VariableId id) const {
    return matrix.block(plain.columnOf(id), plain.columnOf(id), plain.dims.at(id), plain.dims.at(id));
  }

  bayestree::Engine engine;
  PlainProblem plain;
};

/// The rows of `weight (to - from) = b`.
inline MatrixXd differenceRows(const MatrixXd& b, double weight = 1) {
  const MatrixXd scaled = weight * MatrixXd::Identity(b.rows(), b.rows());
  return (MatrixXd(b.rows(), 2 * b.rows() + 1) << -scaled, scaled, b).finished();
}

/// The rows of `weight x = b`.
inline MatrixXd priorRows(const MatrixXd& b, double weight = 1) {
  return differenceRows(b, weight).rightCols(b.rows() + 1);
}

/// Random rows that determine the last of `variables` well, given the others.
inline MatrixXd supportRows(Random& random, const PlainProblem& plain, const std::vector<VariableId>& variables) {
  const int dim = plain.dims.at(variables.back());
  const int width = plain.widthOf(variables);
  MatrixXd rows = random.matrix(dim, width + 1);
  rows.middleCols(width - dim, dim).diagonal().array() += 1 + dim;
  return rows;
}

inline std::vector<VariableId> someVariables(Random& random, const PlainProblem& plain, int most) {
  std::vector<VariableId> some;
  for (const int index : random.permutation(plain.variables.size())) some.push_back(plain.variables[index]);
  some.resize(std::min<std::size_t>(some.size(), random.between(1, most)));
  return some;
}

}  // namespace bonsam::test
