#pragma once

#include <memory>

#include "bonsam/core/export.h"
#include "bonsam/core/linearization.h"

/// Robust losses. Each is a function of the distance d, the length of a factor's whitened residual, that takes the
/// place of d^2 / 2 in the cost. docs/factors.md has the formulas.
///
/// A scale is in sigmas. `Create` throws InvalidNoiseModelError unless it is positive and finite.
namespace bonsam::noiseModel::mEstimator {

/// Derive from this for a loss of your own. It must be immutable: any number of factors and threads may share it.
class BONSAM_EXPORT Base {
 public:
  using shared_ptr = std::shared_ptr<Base>;

  virtual ~Base();

  [[nodiscard]] virtual double loss(double distance) const = 0;
  /// The derivative of `loss`, divided by the distance. It must be finite and not negative, at zero too.
  [[nodiscard]] virtual double weight(double distance) const = 0;

  [[nodiscard]] virtual bool equals(const Base& other, double /*tolerance*/) const { return this == &other; }

  /// Scales whitened rows by the root of their residual's weight, or of their `lossWeight` if that is set.
  void reweight(Linearization& rows) const;
};

/// A loss with one parameter.
class BONSAM_EXPORT Scaled : public Base {
 public:
  [[nodiscard]] double modelParameter() const { return scale_; }
  [[nodiscard]] bool equals(const Base& other, double tolerance) const override;

 protected:
  Scaled(const char* name, double scale);

 private:
  double scale_;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `Name` is a type.
#define BONSAM_SCALED_LOSS(Name, defaultScale)                                                              \
  class BONSAM_EXPORT Name final : public Scaled {                                                          \
   public:                                                                                                  \
    using shared_ptr = std::shared_ptr<class Name>;                                                         \
    explicit Name(double scale = (defaultScale)) : Scaled(#Name, scale) {}                                  \
    static shared_ptr Create(double scale = (defaultScale)) { return std::make_shared<class Name>(scale); } \
    [[nodiscard]] double loss(double distance) const override;                                              \
    [[nodiscard]] double weight(double distance) const override;                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Linear beyond its scale. It is convex, so it adds no local minimum, but an outlier never stops pulling.
BONSAM_SCALED_LOSS(Huber, 1.345);
/// Logarithmic: an outlier's pull fades with its distance.
BONSAM_SCALED_LOSS(Cauchy, 2.3849);
/// Bounded.
BONSAM_SCALED_LOSS(GemanMcClure, 1.0);
/// Constant beyond its scale, where a factor has no influence at all.
BONSAM_SCALED_LOSS(Tukey, 4.6851);
/// Bounded, with a Gaussian for its weight.
BONSAM_SCALED_LOSS(Welsch, 2.9846);
/// Dynamic covariance scaling (Agarwal et al., ICRA 2013): quadratic at first, and bounded. Its parameter is a squared
/// distance.
BONSAM_SCALED_LOSS(DCS, 1.0);

#undef BONSAM_SCALED_LOSS

}  // namespace bonsam::noiseModel::mEstimator
