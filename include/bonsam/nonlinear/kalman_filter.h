#pragma once

#include <cstddef>

#include "bonsam/core/export.h"
#include "bonsam/core/matrix.h"
#include "bonsam/nonlinear/extended_kalman_filter.h"

namespace bonsam {

/// The linear Kalman filter, in square-root information form.
///
/// Covariances may be singular: a direction with no variance is held exactly. A step is all-or-nothing.
/// @throws DimensionError, NotFiniteError, and InvalidNoiseModelError for a covariance that is indefinite or not
///         symmetric; each names the matrix.
class BONSAM_EXPORT KalmanFilter {
 public:
  using MatrixRef = Eigen::Ref<const Matrix>;
  using VectorRef = Eigen::Ref<const Vector>;

  /// Starts from the mean x0 with covariance P0.
  KalmanFilter(const VectorRef& x0, const MatrixRef& P0) : KalmanFilter(viewOf(x0), viewOf(P0)) {}

  /// x' = F x + w, where w has covariance Q.
  void predict(const MatrixRef& F, const MatrixRef& Q) {
    predict(viewOf(F), View{nullptr, F.rows(), 0, F.rows()}, View{nullptr, 0, 1, 0}, viewOf(Q));
  }
  /// x' = F x + B u + w.
  void predict(const MatrixRef& F, const MatrixRef& B, const VectorRef& u, const MatrixRef& Q) {
    predict(viewOf(F), viewOf(B), viewOf(u), viewOf(Q));
  }
  /// z = H x + v, where v has covariance R.
  void update(const MatrixRef& H, const VectorRef& z, const MatrixRef& R) { update(viewOf(H), viewOf(z), viewOf(R)); }

  [[nodiscard]] Vector state() const {
    Vector x(static_cast<Eigen::Index>(filter_.getISAM2().dimensionOf(step_)));
    writeState(x.data());
    return x;
  }
  [[nodiscard]] Matrix covariance() const { return filter_.covariance(step_); }

  /// A matrix by columns, as it crosses into the library.
  struct View {
    const double* data;
    std::ptrdiff_t rows, columns, stride;
  };

 private:
  template <class Ref>
  static View viewOf(const Ref& m) {
    return {m.data(), m.rows(), m.cols(), m.outerStride()};
  }

  KalmanFilter(const View& x0, const View& P0);
  void predict(const View& F, const View& B, const View& u, const View& Q);
  void update(const View& H, const View& z, const View& R);
  void writeState(double* x) const;

  Key step_ = 0;
  ExtendedKalmanFilter filter_;
};

}  // namespace bonsam
