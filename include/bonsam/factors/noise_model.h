#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "bonsam/core/export.h"
#include "bonsam/core/linearization.h"
#include "bonsam/core/matrix.h"
#include "bonsam/factors/robust_loss.h"

/// The noise of a measurement. A model is immutable, takes one allocation, and may be shared by any number of factors.
///
/// The factories throw InvalidNoiseModelError for noise that no Gaussian has: a negative, zero or non-finite sigma, or
/// a matrix that is indefinite or not symmetric. Zero information is legal. With `smart`, they return the simplest
/// class that fits.
namespace bonsam::noiseModel {

class Builder;

/// Turns a residual r into the whitened residual R r, where R'R is the information matrix.
class BONSAM_EXPORT Base {
 public:
  using shared_ptr = std::shared_ptr<Base>;

  Base(const Base&) = delete;
  Base& operator=(const Base&) = delete;
  virtual ~Base();

  [[nodiscard]] std::size_t dim() const { return static_cast<std::size_t>(dim_); }
  [[nodiscard]] bool isConstrained() const { return form_ == Form::Constrained; }
  [[nodiscard]] virtual bool isUnit() const { return false; }
  /// Null unless this is a `Robust` model.
  [[nodiscard]] const mEstimator::Base* robustLoss() const { return robustLoss_; }

  /// Whitens `dim()` rows of `columns` entries in place, and returns how many of them are exact. Those are moved to the
  /// front, in their order, and are not weighted. Give the sizes as template arguments too where they are fixed.
  template <int Rows = Eigen::Dynamic, int Columns = Eigen::Dynamic>
  EIGEN_ALWAYS_INLINE int whitenRows(double* __restrict data, int columns = Columns) const {
    const std::ptrdiff_t n = Rows == Eigen::Dynamic ? dim_ : Rows;
    const std::ptrdiff_t width = Columns == Eigen::Dynamic ? columns : Columns;
    const double* __restrict weight = weights_;
    if (form_ == Form::Diagonal) {
      for (std::ptrdiff_t i = 0; i < n; ++i) {
        for (std::ptrdiff_t j = 0; j < width; ++j) data[i * width + j] *= weight[i];
      }
    } else if (form_ == Form::Triangular) {
      for (std::ptrdiff_t i = 0; i < n; weight += n - i, ++i) {
        for (std::ptrdiff_t j = 0; j < width; ++j) {
          double sum = weight[0] * data[i * width + j];
          for (std::ptrdiff_t k = i + 1; k < n; ++k) sum += weight[k - i] * data[k * width + j];
          data[i * width + j] = sum;
        }
      }
    } else {
      return whitenConstrained(data, columns);
    }
    return 0;
  }

  /// Turns the unweighted rows [J | -r] in `result` into the factor's linear model. A model that reweights by the size
  /// of the residual does so here, and has its cost in `loss`.
  template <int Rows = Eigen::Dynamic, int Columns = Eigen::Dynamic>
  EIGEN_ALWAYS_INLINE void whiten(Linearization& result) const {
    result.exactRows = whitenRows<Rows, Columns>(result.data, result.columns);
    result.rows = dim_;
    if (robustLoss_ != nullptr) robustLoss_->reweight(result);
  }

  /// The cost of a residual at a squared Mahalanobis distance.
  [[nodiscard]] double loss(double squaredDistance) const {
    return robustLoss_ == nullptr ? squaredDistance / 2 : robustLoss_->loss(std::sqrt(squaredDistance));
  }

  /// The squared length of `dim()` entries once whitened. They are overwritten.
  [[nodiscard]] double squaredDistanceInPlace(double* residual) const;

  /// These throw DimensionError unless given `dim()` rows. They apply no robust weight.
  [[nodiscard]] Vector whiten(Vector residual) const {
    requireRows(residual.rows());
    whitenRows(residual.data(), 1);
    return residual;
  }
  [[nodiscard]] Matrix Whiten(MatrixRowMajor jacobian) const {
    requireRows(jacobian.rows());
    whitenRows(jacobian.data(), static_cast<int>(jacobian.cols()));
    return jacobian;
  }
  [[nodiscard]] double squaredMahalanobisDistance(Vector residual) const {
    requireRows(residual.rows());
    return squaredDistanceInPlace(residual.data());
  }
  [[nodiscard]] double mahalanobisDistance(const Vector& residual) const {
    return std::sqrt(squaredMahalanobisDistance(residual));
  }

  /// The standard deviation along each axis: infinite where nothing is known, zero for an exact row.
  [[nodiscard]] Vector sigmas() const {
    Matrix matrix(dim_, dim_);
    writeCovariance(matrix.data());
    return matrix.diagonal().cwiseSqrt();
  }

  /// Whether the two have one form and loss, and their entries of R differ by at most `tolerance`.
  [[nodiscard]] bool equals(const Base& other, double tolerance = 1e-9) const;

 protected:
  /// How R is stored: its diagonal; its upper triangle by rows; or its diagonal, with infinity for an exact row.
  enum class Form : std::uint8_t { Diagonal, Triangular, Constrained };

  Base() = default;
  /// Whitens as `plain` does. Both must outlive it.
  Base(const Base& plain, const mEstimator::Base& loss)
      : weights_(plain.weights_), robustLoss_(&loss), dim_(plain.dim_), form_(plain.form_) {}

  [[nodiscard]] const double* weights() const { return weights_; }
  void writeCovariance(double* matrix) const;

 private:
  friend class Builder;

  int whitenConstrained(double* data, int columns) const;
  void requireRows(std::ptrdiff_t rows) const;

  const double* weights_ = nullptr;  ///< They follow the object, in the same allocation.
  const mEstimator::Base* robustLoss_ = nullptr;
  int dim_ = 0;
  Form form_ = Form::Diagonal;
};

/// Noise with any covariance.
class BONSAM_EXPORT Gaussian : public Base {
 public:
  using shared_ptr = std::shared_ptr<Gaussian>;

  static shared_ptr Covariance(const Eigen::Ref<const Matrix>& covariance, bool smart = true) {
    return create(Given::Covariance, viewOf(covariance), smart);
  }
  /// The matrix may be singular. It may even be indefinite by as much as printing six digits explains: that part is
  /// dropped.
  static shared_ptr Information(const Eigen::Ref<const Matrix>& information, bool smart = true) {
    return create(Given::Information, viewOf(information), smart);
  }
  /// From any square matrix S whose S'S is the information.
  static shared_ptr SqrtInformation(const Eigen::Ref<const Matrix>& root, bool smart = true) {
    return create(Given::SqrtInformation, viewOf(root), smart);
  }

  /// The matrix that whitens. It is upper triangular, unless exact rows had to move to the front.
  [[nodiscard]] Matrix R() const { return Whiten(MatrixRowMajor::Identity(size(), size())); }
  [[nodiscard]] Matrix information() const {
    const Matrix root = R();
    return root.transpose().lazyProduct(root);
  }
  /// An axis that the information leaves unbounded has an infinite variance and zero covariances.
  [[nodiscard]] Matrix covariance() const {
    Matrix matrix(size(), size());
    writeCovariance(matrix.data());
    return matrix;
  }

 protected:
  enum class Given : std::uint8_t { Covariance, Information, SqrtInformation };
  struct MatrixView {
    const double* data;
    std::ptrdiff_t rows, columns, stride;
    double operator()(std::ptrdiff_t row, std::ptrdiff_t column) const { return data[row + column * stride]; }
  };

  [[nodiscard]] Eigen::Index size() const { return static_cast<Eigen::Index>(dim()); }

 private:
  friend class Builder;

  static MatrixView viewOf(const Eigen::Ref<const Matrix>& m) {
    return {m.data(), m.rows(), m.cols(), m.outerStride()};
  }
  static shared_ptr create(Given given, const MatrixView& view, bool smart);
};

/// Independent noise on each axis.
class BONSAM_EXPORT Diagonal : public Gaussian {
 public:
  using shared_ptr = std::shared_ptr<Diagonal>;

  static shared_ptr Sigmas(const Eigen::Ref<const Vector>& sigmas, bool smart = true) {
    return create(Spread::Sigma, sigmas.data(), sigmas.size(), smart);
  }
  static shared_ptr Variances(const Eigen::Ref<const Vector>& variances, bool smart = true) {
    return create(Spread::Variance, variances.data(), variances.size(), smart);
  }
  /// Inverse variances. Zero means that the axis is not measured.
  static shared_ptr Precisions(const Eigen::Ref<const Vector>& precisions, bool smart = true) {
    return create(Spread::Precision, precisions.data(), precisions.size(), smart);
  }

  [[nodiscard]] double invsigma(std::size_t axis) const { return weights()[axis]; }
  [[nodiscard]] double sigma(std::size_t axis) const { return 1 / invsigma(axis); }
  [[nodiscard]] double precision(std::size_t axis) const { return invsigma(axis) * invsigma(axis); }
  [[nodiscard]] Vector invsigmas() const { return Eigen::Map<const Vector>(weights(), size()); }
  [[nodiscard]] Vector precisions() const { return invsigmas().cwiseAbs2(); }

 protected:
  enum class Spread : std::uint8_t { Sigma, Variance, Precision };

 private:
  friend class Builder;

  static shared_ptr create(Spread spread, const double* entries, std::ptrdiff_t size, bool smart);
};

/// Diagonal noise in which a sigma of zero asks for that row to be met exactly. While it is not, a residual r there
/// adds mu r^2 / 2 to the factor's error.
class BONSAM_EXPORT Constrained : public Diagonal {
 public:
  using shared_ptr = std::shared_ptr<Constrained>;
  static constexpr double kDefaultMu = 1000;

  static shared_ptr MixedSigmas(const Eigen::Ref<const Vector>& sigmas) { return MixedSigmas(kDefaultMu, sigmas); }
  static shared_ptr MixedSigmas(double mu, const Eigen::Ref<const Vector>& sigmas) {
    return create(mu, sigmas.data(), 1, sigmas.size());
  }
  static shared_ptr All(std::size_t dim, double mu = kDefaultMu) {
    const double zero = 0;
    return create(mu, &zero, 0, static_cast<std::ptrdiff_t>(dim));
  }

  [[nodiscard]] bool constrained(std::size_t axis) const { return std::isinf(invsigma(axis)); }
  [[nodiscard]] double mu() const { return mu_; }

 private:
  static shared_ptr create(double mu, const double* sigmas, std::ptrdiff_t stride, std::ptrdiff_t size);

  double mu_ = kDefaultMu;
};

/// The same noise on every axis.
class BONSAM_EXPORT Isotropic : public Diagonal {
 public:
  using shared_ptr = std::shared_ptr<Isotropic>;

  static shared_ptr Sigma(std::size_t dim, double sigma, bool smart = true);
  static shared_ptr Variance(std::size_t dim, double variance, bool smart = true);
  static shared_ptr Precision(std::size_t dim, double precision, bool smart = true);

  using Diagonal::sigma;
  [[nodiscard]] double sigma() const { return sigma(0); }
};

/// A sigma of 1 on every axis.
class BONSAM_EXPORT Unit : public Isotropic {
 public:
  using shared_ptr = std::shared_ptr<Unit>;

  static shared_ptr Create(std::size_t dim);

  [[nodiscard]] bool isUnit() const override { return true; }
};

/// Noise with outliers: a residual is whitened by a Gaussian model, and a robust loss takes the place of its square.
/// Solvers weight all of a factor's rows by one weight.
class BONSAM_EXPORT Robust final : public Base {
 public:
  using shared_ptr = std::shared_ptr<Robust>;

  /// @throws InvalidNoiseModelError if either is null, or `noise` is constrained or robust.
  static shared_ptr Create(const mEstimator::Base::shared_ptr& loss, const Base::shared_ptr& noise);

  [[nodiscard]] const mEstimator::Base::shared_ptr& robust() const { return loss_; }
  [[nodiscard]] const Base::shared_ptr& noise() const { return noise_; }

 private:
  Robust(const mEstimator::Base::shared_ptr& loss, const Base::shared_ptr& noise)
      : Base(*noise, *loss), loss_(loss), noise_(noise) {}

  mEstimator::Base::shared_ptr loss_;
  Base::shared_ptr noise_;
};

}  // namespace bonsam::noiseModel

namespace bonsam {

using SharedNoiseModel = noiseModel::Base::shared_ptr;
using SharedGaussian = noiseModel::Gaussian::shared_ptr;
using SharedDiagonal = noiseModel::Diagonal::shared_ptr;
using SharedConstrained = noiseModel::Constrained::shared_ptr;
using SharedIsotropic = noiseModel::Isotropic::shared_ptr;

}  // namespace bonsam
