#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

namespace bonsam {

/// A number with its derivatives along `Size` axes, for automatic differentiation. Comparisons look at the value alone.
/// Call its functions unqualified, after `using std::sin;` and the like, so that the same code serves doubles.
template <int Size>
class Dual {
 public:
  Dual() = default;
  Dual(double constant) : value_(constant) {}  // NOLINT(google-explicit-constructor): constants mix with duals.

  /// A number with these derivatives along the axes from `First` on, and none along the others.
  template <int First, class... Slopes>
  static Dual withDerivatives(double value, Slopes... slopes) {
    static_assert(First >= 0 && First + sizeof...(Slopes) <= Size);
    Derivatives all{};
    std::size_t axis = First;
    ((all[axis++] = slopes), ...);
    // Stored by whole vectors, which later loads can take straight from the store buffer.
    return generate(value, [&](Lanes& lanes, int i) { lanes = Lanes{all[i], all[i + 1], all[i + 2], all[i + 3]}; });
  }
  /// A function of one or two numbers, given by its value and its slopes there.
  static Dual chain(double value, double slope, const Dual& x) {
    return generate(value, [&](Lanes& lanes, int first) {
      x.load(lanes, first);
      lanes *= slope;
    });
  }
  static Dual chain(double value, double slopeX, const Dual& x, double slopeY, const Dual& y) {
    return generate(value, [&](Lanes& lanes, int first) {
      Lanes others;
      x.load(lanes, first);
      y.load(others, first);
      lanes = slopeX * lanes + slopeY * others;
    });
  }

  [[nodiscard]] double value() const { return value_; }
  [[nodiscard]] double derivative(int axis) const { return derivatives_[axis]; }

  friend Dual operator+(const Dual& x) { return x; }
  friend Dual operator-(const Dual& x) { return chain(-x.value_, -1, x); }
  friend Dual operator+(const Dual& x, const Dual& y) { return chain(x.value_ + y.value_, 1, x, 1, y); }
  friend Dual operator-(const Dual& x, const Dual& y) { return chain(x.value_ - y.value_, 1, x, -1, y); }
  friend Dual operator*(const Dual& x, const Dual& y) { return chain(x.value_ * y.value_, y.value_, x, x.value_, y); }
  friend Dual operator/(const Dual& x, const Dual& y) {
    const double quotient = x.value_ / y.value_;
    const double inverse = 1 / y.value_;
    return chain(quotient, inverse, x, -quotient * inverse, y);
  }
  Dual& operator+=(const Dual& other) { return *this = *this + other; }
  Dual& operator-=(const Dual& other) { return *this = *this - other; }
  Dual& operator*=(const Dual& other) { return *this = *this * other; }
  Dual& operator/=(const Dual& other) { return *this = *this / other; }

  friend bool operator==(const Dual& x, const Dual& y) { return x.value_ == y.value_; }
  friend bool operator!=(const Dual& x, const Dual& y) { return x.value_ != y.value_; }
  friend bool operator<(const Dual& x, const Dual& y) { return x.value_ < y.value_; }
  friend bool operator<=(const Dual& x, const Dual& y) { return x.value_ <= y.value_; }
  friend bool operator>(const Dual& x, const Dual& y) { return x.value_ > y.value_; }
  friend bool operator>=(const Dual& x, const Dual& y) { return x.value_ >= y.value_; }
  friend bool isfinite(const Dual& x) { return std::isfinite(x.value_); }
  friend bool isinf(const Dual& x) { return std::isinf(x.value_); }
  friend bool isnan(const Dual& x) { return std::isnan(x.value_); }

  /// At zero it has the slope of the positive side.
  friend Dual abs(const Dual& x) { return x.value_ < 0 ? -x : x; }
  friend Dual sqrt(const Dual& x) {
    const double root = std::sqrt(x.value_);
    return chain(root, 0.5 / root, x);
  }
  friend Dual hypot(const Dual& x, const Dual& y) {
    const double length = std::hypot(x.value_, y.value_);
    return chain(length, x.value_ / length, x, y.value_ / length, y);
  }
  friend Dual exp(const Dual& x) {
    const double power = std::exp(x.value_);
    return chain(power, power, x);
  }
  friend Dual log(const Dual& x) { return chain(std::log(x.value_), 1 / x.value_, x); }
  friend Dual pow(const Dual& x, double exponent) {
    return chain(std::pow(x.value_, exponent), exponent == 0 ? 0 : exponent * std::pow(x.value_, exponent - 1), x);
  }
  friend Dual sin(const Dual& x) { return chain(std::sin(x.value_), std::cos(x.value_), x); }
  friend Dual cos(const Dual& x) { return chain(std::cos(x.value_), -std::sin(x.value_), x); }
  friend Dual tan(const Dual& x) {
    const double tangent = std::tan(x.value_);
    return chain(tangent, 1 + tangent * tangent, x);
  }
  friend Dual tanh(const Dual& x) {
    const double tangent = std::tanh(x.value_);
    return chain(tangent, 1 - tangent * tangent, x);
  }
  friend Dual asin(const Dual& x) { return chain(std::asin(x.value_), 1 / std::sqrt(1 - x.value_ * x.value_), x); }
  friend Dual acos(const Dual& x) { return chain(std::acos(x.value_), -1 / std::sqrt(1 - x.value_ * x.value_), x); }
  friend Dual atan(const Dual& x) { return chain(std::atan(x.value_), 1 / (1 + x.value_ * x.value_), x); }
  friend Dual atan2(const Dual& y, const Dual& x) {
    const double inverse = 1 / (x.value_ * x.value_ + y.value_ * y.value_);
    return chain(std::atan2(y.value_, x.value_), x.value_ * inverse, y, -y.value_ * inverse, x);
  }

 private:
  static constexpr int kWidth = 4;
  static constexpr int kCount = (Size + kWidth - 1) / kWidth;
  using Derivatives = std::array<double, std::size_t{kCount} * kWidth>;
  // Vectors are only ever locals: as members they would be over-aligned, and by value their ABI depends on the flags.
  using Lanes = double __attribute__((vector_size(kWidth * sizeof(double))));

  void load(Lanes& lanes, int first) const { std::memcpy(&lanes, &derivatives_[first], sizeof lanes); }

  /// Calls `fill(lanes, first axis)` for each vector of derivatives. A loop would keep them out of registers.
  template <class Fill>
  static Dual generate(double value, const Fill& fill) {
    return generate(value, fill, std::make_integer_sequence<int, kCount>());
  }
  template <class Fill, int... Index>
  static Dual generate(double value, const Fill& fill, std::integer_sequence<int, Index...> /*indices*/) {
    Dual result(value);
    Lanes lanes;
    ((fill(lanes, kWidth * Index), std::memcpy(&result.derivatives_[kWidth * Index], &lanes, sizeof lanes)), ...);
    return result;
  }

  double value_ = 0;
  Derivatives derivatives_{};
};

}  // namespace bonsam

template <int Size>
struct Eigen::NumTraits<bonsam::Dual<Size>> : Eigen::NumTraits<double> {
  using Real = bonsam::Dual<Size>;
  using NonInteger = Real;
  using Nested = Real;
  using Literal = Real;
  static constexpr int RequireInitialization = 1;
};

/// Matrices of doubles mix with those of duals.
template <int Size, class Operation>
struct Eigen::ScalarBinaryOpTraits<bonsam::Dual<Size>, double, Operation> {
  using ReturnType = bonsam::Dual<Size>;
};
template <int Size, class Operation>
struct Eigen::ScalarBinaryOpTraits<double, bonsam::Dual<Size>, Operation> {
  using ReturnType = bonsam::Dual<Size>;
};
