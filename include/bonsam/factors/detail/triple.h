#pragma once

#include <Eigen/Core>

/// Three-vectors and 3x3 matrices as plain scalars. Unlike Eigen's they are trivially copyable, and the compiler keeps
/// them in registers, where Eigen's split into a pair and a single goes through memory.
namespace bonsam::detail {

template <class Scalar>
struct Triple {
  Scalar x, y, z;

  template <class Vector>
  static EIGEN_ALWAYS_INLINE Triple from(const Vector& v, Eigen::Index first = 0) {
    return {v[first], v[first + 1], v[first + 2]};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Eigen::Matrix<Scalar, 3, 1> vector() const { return {x, y, z}; }

  EIGEN_ALWAYS_INLINE Triple operator-() const { return {-x, -y, -z}; }
  EIGEN_ALWAYS_INLINE Triple operator+(const Triple& b) const { return {x + b.x, y + b.y, z + b.z}; }
  EIGEN_ALWAYS_INLINE Triple operator-(const Triple& b) const { return {x - b.x, y - b.y, z - b.z}; }
  EIGEN_ALWAYS_INLINE Triple operator*(const Scalar& s) const { return {x * s, y * s, z * s}; }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Scalar dot(const Triple& b) const { return x * b.x + y * b.y + z * b.z; }
  [[nodiscard]] EIGEN_ALWAYS_INLINE Triple cross(const Triple& b) const {
    return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x};
  }
};

/// A 3x3 matrix by its rows.
template <class Scalar>
struct TripleMatrix {
  using Row = Triple<Scalar>;
  Row x, y, z;

  static EIGEN_ALWAYS_INLINE TripleMatrix zero() {
    const Row none{Scalar(0), Scalar(0), Scalar(0)};
    return {none, none, none};
  }

  /// diagonal I + skew(axis) + u v' + v u'
  static EIGEN_ALWAYS_INLINE TripleMatrix combination(const Scalar& diagonal, const Row& axis, const Row& u,
                                                      const Row& v) {
    const Scalar xy = u.x * v.y + u.y * v.x;
    const Scalar xz = u.x * v.z + u.z * v.x;
    const Scalar yz = u.y * v.z + u.z * v.y;
    const Row twice = u + u;
    return {{diagonal + twice.x * v.x, xy - axis.z, xz + axis.y},
            {xy + axis.z, diagonal + twice.y * v.y, yz - axis.x},
            {xz - axis.y, yz + axis.x, diagonal + twice.z * v.z}};
  }

  /// I + p W + q W^2, for W = skew(w). Rotation matrices and the Jacobians of Exp and Log all have this form.
  static EIGEN_ALWAYS_INLINE TripleMatrix quadratic(const Row& w, const Scalar& p, const Scalar& q) {
    const Row qw = w * q;
    const Row pw = w * p;
    const Row squares{qw.x * w.x, qw.y * w.y, qw.z * w.z};
    const Scalar xy = qw.x * w.y;
    const Scalar xz = qw.x * w.z;
    const Scalar yz = qw.y * w.z;
    return {{Scalar(1) - squares.y - squares.z, xy - pw.z, xz + pw.y},
            {xy + pw.z, Scalar(1) - squares.x - squares.z, yz - pw.x},
            {xz - pw.y, yz + pw.x, Scalar(1) - squares.x - squares.y}};
  }

  /// The derivative of `quadratic` as w moves along u, where p and q are functions of w'w with the given slopes.
  static EIGEN_ALWAYS_INLINE TripleMatrix quadraticAlong(const Row& w, const Row& u, const Scalar& p, const Scalar& q,
                                                         const Scalar& pSlope, const Scalar& qSlope) {
    const Scalar wu = w.dot(u);
    return combination(Scalar(-2) * wu * (q + qSlope * w.dot(w)), u * p + w * (Scalar(2) * wu * pSlope), w,
                       u * q + w * (wu * qSlope));
  }

  EIGEN_ALWAYS_INLINE TripleMatrix operator-() const { return {-x, -y, -z}; }
  EIGEN_ALWAYS_INLINE TripleMatrix operator-(const TripleMatrix& b) const { return {x - b.x, y - b.y, z - b.z}; }
  EIGEN_ALWAYS_INLINE Row operator*(const Row& v) const { return {x.dot(v), y.dot(v), z.dot(v)}; }
  [[nodiscard]] EIGEN_ALWAYS_INLINE TripleMatrix timesTransposeOf(const TripleMatrix& b) const {
    return {b * x, b * y, b * z};
  }
  [[nodiscard]] EIGEN_ALWAYS_INLINE TripleMatrix timesSkew(const Row& v) const {
    return {x.cross(v), y.cross(v), z.cross(v)};
  }

  /// Writes the block of `target` whose first entry is (row, column).
  template <class Target>
  EIGEN_ALWAYS_INLINE void storeIn(Target& target, int row = 0, int column = 0) const {
    storeRow(x, target, row, column);
    storeRow(y, target, row + 1, column);
    storeRow(z, target, row + 2, column);
  }
  [[nodiscard]] Eigen::Matrix<Scalar, 3, 3> matrix() const {
    Eigen::Matrix<Scalar, 3, 3> result;
    storeIn(result);
    return result;
  }

 private:
  template <class Target>
  static EIGEN_ALWAYS_INLINE void storeRow(const Row& entries, Target& target, int row, int column) {
    target.coeffRef(row, column) = entries.x;
    target.coeffRef(row, column + 1) = entries.y;
    target.coeffRef(row, column + 2) = entries.z;
  }
};

/// The 6x6 matrix [diagonal 0; corner diagonal]: the form of adjoints and Jacobians of spatial poses.
template <class Scalar>
struct TwistMatrix {
  TripleMatrix<Scalar> diagonal, corner;

  template <class Target>
  EIGEN_ALWAYS_INLINE void storeIn(Target& target) const {
    diagonal.storeIn(target, 0, 0);
    TripleMatrix<Scalar>::zero().storeIn(target, 0, 3);
    corner.storeIn(target, 3, 0);
    diagonal.storeIn(target, 3, 3);
  }
  [[nodiscard]] Eigen::Matrix<Scalar, 6, 6> matrix() const {
    Eigen::Matrix<Scalar, 6, 6> result;
    storeIn(result);
    return result;
  }
};

}  // namespace bonsam::detail
