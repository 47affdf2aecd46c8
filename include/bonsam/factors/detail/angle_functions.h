#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>

namespace bonsam {
template <int Size>
class Dual;
}  // namespace bonsam

/// The functions of an angle that exponentials and logarithms of rotations are made of.
///
/// Below a quarter of a radian each is its Taylor series in the squared angle, cut where the next term is lost to
/// rounding in doubles. That is several times faster than the closed form, and has neither its cancellation nor its
/// square root, whose derivative a dual number could not take at zero.
namespace bonsam::detail {

struct DualSeed;

inline constexpr double kPi = 3.14159265358979323846;
inline constexpr double kSmallSquaredAngle = 1.0 / 16;
inline constexpr double kSmallSquaredSine = kSmallSquaredAngle / 4;

template <std::size_t Terms>
using Series = std::array<double, Terms>;

/// The sum over n of (-scale x)^n / (2n + first)!.
template <std::size_t Terms>
constexpr Series<Terms> alternatingSeries(int first, double scale = 1) {
  Series<Terms> series{1};
  for (int k = 2; k <= first; ++k) series[0] /= k;
  for (std::size_t n = 1; n < Terms; ++n) {
    const double k = 2.0 * static_cast<double>(n) + first;
    series[n] = -scale * series[n - 1] / (k * (k - 1));
  }
  return series;
}

template <std::size_t Terms>
constexpr Series<Terms - 1> derivativeOf(const Series<Terms>& series) {
  Series<Terms - 1> derivative{};
  for (std::size_t n = 1; n < Terms; ++n) derivative[n - 1] = static_cast<double>(n) * series[n];
  return derivative;
}

/// Horner's rule on pairs of terms, which halves the chain of dependent operations.
template <std::size_t First = 0, std::size_t Terms, class Scalar>
EIGEN_ALWAYS_INLINE Scalar evaluate(const Series<Terms>& series, const Scalar& x) {
  if constexpr (First + 1 == Terms) {
    return Scalar(series[First]);
  } else if constexpr (First + 2 == Terms) {
    return Scalar(series[First]) + Scalar(series[First + 1]) * x;
  } else {
    return Scalar(series[First]) + Scalar(series[First + 1]) * x + (x * x) * evaluate<First + 2>(series, x);
  }
}

/// The chain rule, once for the whole series and not for each of its terms.
template <std::size_t Terms, int Size>
EIGEN_ALWAYS_INLINE Dual<Size> evaluate(const Series<Terms>& series, const Dual<Size>& x) {
  return Dual<Size>::chain(evaluate(series, x.value()), evaluate(derivativeOf(series), x.value()), x);
}

inline constexpr auto kCosine = alternatingSeries<7>(0);
inline constexpr auto kSineOverAngle = alternatingSeries<6>(1);
inline constexpr auto kHalfCosine = alternatingSeries<6>(0, 0.25);
inline constexpr auto kHalfSineOverHalfAngle = alternatingSeries<5>(1, 0.25);
inline constexpr auto kExpA = alternatingSeries<7>(2);
inline constexpr auto kExpB = alternatingSeries<6>(3);
inline constexpr auto kExpASlope = derivativeOf(kExpA);
inline constexpr auto kExpBSlope = derivativeOf(kExpB);
/// |B(2n + 2)| / (2n + 2)!, for the Bernoulli numbers B.
inline constexpr Series<6> kLogC{1.0 / 12,      1.0 / 720,      1.0 / 30240,
                                 1.0 / 1209600, 1.0 / 47900160, 691.0 / 1307674368000};
inline constexpr auto kLogCSlope = derivativeOf(kLogC);
/// asin(s) / s in the square of s, up to kSmallSquaredSine.
inline constexpr Series<8> kArcsineOverSine{1.0,         1.0 / 6,     3.0 / 40,      5.0 / 112,
                                            35.0 / 1152, 63.0 / 2816, 231.0 / 13312, 143.0 / 10240};
inline constexpr auto kArcsineOverSineSlope = derivativeOf(kArcsineOverSine);

/// For a rotation vector w of length t, with W its skew matrix, Exp(w) is the quaternion (halfCosine, halfSine * w),
/// and its Jacobian is I - a W + b W^2.
template <class Scalar>
struct ExpCoefficients {
  Scalar halfCosine;  ///< cos(t/2)
  Scalar halfSine;    ///< sin(t/2) / t
  Scalar b;           ///< (t - sin t) / t^3

  /// (1 - cos t) / t^2
  [[nodiscard]] Scalar a() const { return Scalar(2) * halfSine * halfSine; }

  /// The derivatives of a and b with respect to t^2.
  [[nodiscard]] Scalar aSlope(const Scalar& t2) const {
    return t2 < Scalar(kSmallSquaredAngle) ? evaluate(kExpASlope, t2) : (halfSine * halfCosine - a()) / t2;
  }
  [[nodiscard]] Scalar bSlope(const Scalar& t2) const {
    return t2 < Scalar(kSmallSquaredAngle) ? evaluate(kExpBSlope, t2) : (a() - Scalar(3) * b) / (Scalar(2) * t2);
  }
};

template <class Scalar>
EIGEN_ALWAYS_INLINE ExpCoefficients<Scalar> expCoefficients(const Scalar& t2) {
  using std::cos;
  using std::sin;
  using std::sqrt;
  if (t2 < Scalar(kSmallSquaredAngle)) {
    return {evaluate(kHalfCosine, t2), Scalar(0.5) * evaluate(kHalfSineOverHalfAngle, t2), evaluate(kExpB, t2)};
  }
  const Scalar t = sqrt(t2);
  const Scalar halfCosine = cos(Scalar(0.5) * t);
  const Scalar halfSine = sin(Scalar(0.5) * t) / t;
  return {halfCosine, halfSine, (Scalar(1) - Scalar(2) * halfSine * halfCosine) / t2};
}

/// c = (1 - (t/2) cot(t/2)) / t^2, with which the Jacobian of Log is I + W/2 + c W^2.
template <class Scalar>
EIGEN_ALWAYS_INLINE Scalar logCoefficient(const Scalar& t2) {
  using std::cos;
  using std::sin;
  using std::sqrt;
  if (t2 < Scalar(kSmallSquaredAngle)) return evaluate(kLogC, t2);
  const Scalar half = Scalar(0.5) * sqrt(t2);
  return (Scalar(1) - half * cos(half) / sin(half)) / t2;
}

/// The derivative of c with respect to t^2.
template <class Scalar>
EIGEN_ALWAYS_INLINE Scalar logCoefficientSlope(const Scalar& t2, const Scalar& c) {
  if (t2 < Scalar(kSmallSquaredAngle)) return evaluate(kLogCSlope, t2);
  return (Scalar(0.125) - c * (Scalar(1.5) - Scalar(0.5) * c * t2)) / t2;
}

/// t / sin(t), for an angle t in [0, pi) given by its cosine and its squared sine.
template <class Scalar>
EIGEN_ALWAYS_INLINE Scalar angleOverSine(const Scalar& cosine, const Scalar& squaredSine) {
  using std::atan2;
  using std::sqrt;
  if (squaredSine < Scalar(kSmallSquaredSine) && cosine > Scalar(0)) return evaluate(kArcsineOverSine, squaredSine);
  const Scalar sine = sqrt(squaredSine);
  return atan2(sine, cosine) / sine;
}

/// 1 / sqrt(x) for an x within rounding of 1, by one Newton step. Applied to every product of rotations, it keeps
/// their errors from adding up.
template <class Scalar>
EIGEN_ALWAYS_INLINE Scalar inverseRootNearOne(const Scalar& x) {
  return Scalar(1.5) - Scalar(0.5) * x;
}
/// Rounding has no derivative.
template <int Size>
EIGEN_ALWAYS_INLINE Dual<Size> inverseRootNearOne(const Dual<Size>& /*x*/) {
  return 1;
}

}  // namespace bonsam::detail
