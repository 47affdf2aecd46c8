#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/export.h"
#include "bonsam/core/key.h"
#include "bonsam/core/linearization.h"
#include "bonsam/core/matrix.h"
#include "bonsam/core/span.h"

namespace bonsam {

/// A quadratic error on a few variables, kept as whitened rows: |A x - b|^2 / 2, plus a constant.
///
/// Its subclasses add no state, so that they lose nothing by being copied as a GaussianFactor.
class BONSAM_EXPORT GaussianFactor {
 public:
  [[nodiscard]] const KeyVector& keys() const { return keys_; }
  /// The dimension of each key's variable.
  [[nodiscard]] const std::vector<int>& dims() const { return dims_; }
  [[nodiscard]] int rows() const { return static_cast<int>(entries_.size() / cols()); }
  /// The variables' dimensions, summed, plus one.
  [[nodiscard]] int cols() const { return columns_; }
  /// The first this many rows are constraints, which a solution meets exactly. Elsewhere they count with weight one.
  [[nodiscard]] int exactRows() const { return exactRows_; }
  /// The rows [A | b], one after the other.
  [[nodiscard]] Span<const double> entries() const { return entries_; }

  [[nodiscard]] Matrix getA() const { return columns(0, cols() - 1); }
  /// @throws UnknownKeyError
  [[nodiscard]] Matrix getA(Key key) const {
    const auto [first, count] = columnsOf(key);
    return columns(first, count);
  }
  [[nodiscard]] Vector getb() const { return columns(cols() - 1, 1); }

  /// @throws UnknownKeyError or DimensionError if `x` does not fit.
  [[nodiscard]] double error(const VectorValues& x) const;

 protected:
  /// The caller's matrix, by columns.
  struct Block {
    Block(const Matrix& matrix) : data(matrix.data()), rows(matrix.rows()), columns(matrix.cols()) {}  // NOLINT
    const double* data;
    std::ptrdiff_t rows, columns;
  };

  GaussianFactor() = default;
  void setJacobian(const KeyVector& keys, const std::vector<Block>& A, Span<const double> b, Span<const double> sigmas);
  void setHessian(const KeyVector& keys, const std::vector<int>& dims, Block G, Span<const double> g, double f,
                  Precision precision);

 private:
  [[nodiscard]] Matrix columns(int first, int count) const {
    return Eigen::Map<const Matrix>(entries_.data(), cols(), rows()).middleRows(first, count).transpose();
  }
  void setVariables(KeyVector keys, std::vector<int> dims);
  [[nodiscard]] std::pair<int, int> columnsOf(Key key) const;

  KeyVector keys_;
  std::vector<int> dims_;
  std::vector<double> entries_;
  int columns_ = 1;
  int exactRows_ = 0;
  double constant_ = 0;
};

/// The error |(A1 x1 + A2 x2 + ... - b) / sigmas|^2 / 2.
///
/// `sigmas` has a standard deviation for each row, or is empty for all ones. A sigma of 0 makes its row a constraint;
/// such rows are moved to the front.
/// @throws DimensionError, DuplicateKeyError, NotFiniteError, InvalidNoiseModelError
class JacobianFactor : public GaussianFactor {
 public:
  JacobianFactor(Key key, const Matrix& A, const Vector& b, const Vector& sigmas = {}) {
    setJacobian({key}, {A}, b, sigmas);
  }
  JacobianFactor(Key key1, const Matrix& A1, Key key2, const Matrix& A2, const Vector& b, const Vector& sigmas = {}) {
    setJacobian({key1, key2}, {A1, A2}, b, sigmas);
  }
  JacobianFactor(Key key1, const Matrix& A1, Key key2, const Matrix& A2, Key key3, const Matrix& A3, const Vector& b,
                 const Vector& sigmas = {}) {
    setJacobian({key1, key2, key3}, {A1, A2, A3}, b, sigmas);
  }
  JacobianFactor(const std::vector<std::pair<Key, Matrix>>& terms, const Vector& b, const Vector& sigmas = {}) {
    KeyVector keys;
    std::vector<Block> blocks;
    for (const auto& [key, A] : terms) {
      keys.push_back(key);
      blocks.emplace_back(A);
    }
    setJacobian(keys, blocks, b, sigmas);
  }
};

/// The error (x' G x - 2 g' x + f) / 2, where x is the variables end to end.
///
/// G may be singular, and only its upper triangle is read. It is factored into rows at once; `precision` tells how
/// much of it is rounding noise.
/// @throws DimensionError, DuplicateKeyError, NotFiniteError, or InvalidArgumentError if G is indefinite.
class HessianFactor : public GaussianFactor {
 public:
  HessianFactor(const KeyVector& keys, const std::vector<int>& dims, const Matrix& G, const Vector& g, double f,
                Precision precision = Precision::Double) {
    setHessian(keys, dims, G, g, f, precision);
  }
  HessianFactor(Key key, const Matrix& G, const Vector& g, double f, Precision precision = Precision::Double) {
    setHessian({key}, {static_cast<int>(G.rows())}, G, g, f, precision);
  }
};

}  // namespace bonsam
