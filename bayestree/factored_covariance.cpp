#include "bayestree/factored_covariance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bayestree/free_directions.h"

namespace bonsam::bayestree {

FactoredCovariance::FactoredCovariance(const Forest& forest, const LinearFunction& function)
    : size_(function.rowCount), variances_(size_), columns_(size_ * size_), response_(size_) {
  std::vector<double> negligible(size_);
  std::vector<double> free;  // They wait until it is known what is negligible.
  forEachNoiseSource(forest, function, [&](double variance, const double* response) {
    for (std::size_t i = 0; i < size_; ++i) {
      negligible[i] = std::max(negligible[i], kNegligibleMotion * std::abs(response[i]));
    }
    if (variance == kFreeVariance) {
      free.insert(free.end(), response, response + size_);
    } else {
      response_.assign(response, response + size_);
      add(variance);
    }
  });
  for (std::size_t first = 0; first < free.size(); first += size_) {
    response_.assign(&free[first], &free[first] + size_);
    add(std::numeric_limits<double>::infinity(), negligible);
  }
}

void FactoredCovariance::addUnitNoise(int entry) {
  response_.assign(size_, 0);
  response_[entry] = 1;
  add(1);
}

void FactoredCovariance::add(double variance, const std::vector<double>& negligible) {
  for (std::size_t i = 0; i < size_ && variance > 0; ++i) {
    const double pivot = response_[i];
    if (std::abs(pivot) <= (std::isinf(variance) ? negligible[i] : 0)) continue;
    const double before = variances_[i];
    const double after = before + variance * pivot * pivot;
    if (after == 0) continue;  // Underflow.
    // The column becomes a mean of itself and the response, weighted by their variances.
    double kept = 1;
    double taken = 0;
    if (!std::isinf(before)) {
      kept = before / after;
      taken = std::isinf(variance) ? 1 / pivot : variance * pivot / after;
      variance = std::isinf(variance) ? before / (pivot * pivot) : variance * kept;
    }
    variances_[i] = after;
    double* column = &columns_[i * size_];
    for (std::size_t j = i + 1; j < size_; ++j) {
      const double entry = response_[j];
      response_[j] -= pivot * column[j];
      column[j] = kept * column[j] + taken * entry;
    }
  }
}

void FactoredCovariance::decorrelate(double* entries) const {
  for (std::size_t i = 0; i < size_; ++i) {
    for (std::size_t j = i + 1; j < size_; ++j) entries[j] -= columns_[i * size_ + j] * entries[i];
  }
}

void FactoredCovariance::writeInformation(double* information) const {
  std::vector<double> inverse(size_ * size_);  // Of L, by columns.
  for (std::size_t a = 0; a < size_; ++a) {
    inverse[a * size_ + a] = 1;
    decorrelate(&inverse[a * size_]);
    for (std::size_t b = 0; b <= a; ++b) {
      double measured = 0;
      double exact = 0;
      for (std::size_t i = a; i < size_; ++i) {
        const double product = inverse[a * size_ + i] * inverse[b * size_ + i];
        if (variances_[i] == 0) {
          exact += product;
        } else {
          measured += product / variances_[i];
        }
      }
      information[a * size_ + b] = information[b * size_ + a] =
          exact == 0 ? measured : exact * std::numeric_limits<double>::infinity();
    }
  }
}

}  // namespace bonsam::bayestree
