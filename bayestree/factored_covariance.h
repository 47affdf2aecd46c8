#pragma once

#include <vector>

#include "bayestree/covariance.h"

namespace bonsam::bayestree {

/// The covariance of J delta as L diag(variances) L', with L unit lower triangular: each entry's variance given those
/// before it. That is infinite where the entry is free to move and zero where it is exact, and what follows from the
/// inverse stays meaningful in both cases. The sources are rotated in one by one (Gentleman, 1973), so that a huge
/// variance costs the small ones no digits.
class FactoredCovariance {
 public:
  FactoredCovariance(const Forest& forest, const LinearFunction& function);

  /// Adds independent noise of variance 1 to one entry.
  void addUnitNoise(int entry);

  [[nodiscard]] double variance(int entry) const { return variances_[entry]; }
  /// Multiplies by inverse(L), which leaves of each entry what those before it do not explain.
  void decorrelate(double* entries) const;
  /// Writes the inverse, a full matrix. It is zero along free directions, and infinite along exact ones.
  void writeInformation(double* information) const;

 private:
  /// Consumes `response_`. Of a free source, entries up to `negligible` are rounding noise.
  void add(double variance, const std::vector<double>& negligible = {});

  std::size_t size_;
  std::vector<double> variances_;
  std::vector<double> columns_;  // Of L.
  std::vector<double> response_;
};

}  // namespace bonsam::bayestree
