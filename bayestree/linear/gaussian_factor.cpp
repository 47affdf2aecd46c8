#include "bonsam/bayestree/gaussian_factor.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "bonsam/core/errors.h"

namespace bonsam {
namespace {

template <class Kind>
Kind factorError(const KeyVector& keys, Key culprit, const std::string& complaint) {
  std::string message = "The Gaussian factor on";
  for (const Key key : keys) message += " " + formatKey(key);
  return Kind(culprit, message + ": " + complaint);
}

}  // namespace

void GaussianFactor::setVariables(KeyVector keys, std::vector<int> dims) {
  if (keys.empty()) throw InvalidArgumentError("A Gaussian factor has no keys. Give it one or more.");
  if (dims.size() != keys.size()) throw factorError<DimensionError>(keys, keys[0], "give one dimension for each key.");
  KeyVector sorted = keys;
  std::sort(sorted.begin(), sorted.end());
  if (const auto twin = std::adjacent_find(sorted.begin(), sorted.end()); twin != sorted.end()) {
    throw factorError<DuplicateKeyError>(keys, *twin, formatKey(*twin) + " is listed twice. Sum its blocks.");
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (dims[i] < 1) throw factorError<DimensionError>(keys, keys[i], formatKey(keys[i]) + " needs a column or more.");
  }
  columns_ = std::accumulate(dims.begin(), dims.end(), 1);
  keys_ = std::move(keys);
  dims_ = std::move(dims);
}

void GaussianFactor::setJacobian(const KeyVector& keys, const std::vector<Block>& A, Span<const double> b,
                                 Span<const double> sigmas) {
  const std::string rowCount = std::to_string(b.size());
  std::vector<int> dims;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    dims.push_back(static_cast<int>(A[i].columns));
    if (static_cast<std::size_t>(A[i].rows) == b.size()) continue;
    throw factorError<DimensionError>(keys, keys[i],
                                      "the block of " + formatKey(keys[i]) + " has " + std::to_string(A[i].rows) +
                                          " rows, and b has " + rowCount + ". Make them equal.");
  }
  setVariables(keys, std::move(dims));
  if (!sigmas.empty() && sigmas.size() != b.size()) {
    throw factorError<DimensionError>(keys, keys[0], "give " + rowCount + " sigmas, one for each row, or none.");
  }
  if (!std::all_of(sigmas.begin(), sigmas.end(), [](double sigma) { return sigma >= 0 && std::isfinite(sigma); })) {
    throw factorError<InvalidNoiseModelError>(keys, keys[0], "sigmas must be finite, and 0 or more.");
  }

  exactRows_ = static_cast<int>(std::count(sigmas.begin(), sigmas.end(), 0.0));
  entries_.resize(b.size() * columns_);
  double* nextExact = entries_.data();
  double* nextMeasured = nextExact + static_cast<std::ptrdiff_t>(exactRows_) * columns_;
  for (std::size_t row = 0; row < b.size(); ++row) {
    const double sigma = sigmas.empty() ? 1 : sigmas[row];
    double*& next = sigma == 0 ? nextExact : nextMeasured;
    const auto append = [&](double entry, std::size_t block) {
      const double whitened = *next++ = sigma == 0 ? entry : entry / sigma;
      if (std::isfinite(whitened * whitened)) return;
      const bool isB = block == keys.size();
      throw factorError<NotFiniteError>(keys, keys[isB ? 0 : block],
                                        "row " + std::to_string(row) + " of " +
                                            (isB ? "b" : "the block of " + formatKey(keys[block])) +
                                            " is not finite, or too large to square. Check how it was made.");
    };
    for (std::size_t i = 0; i < keys.size(); ++i) {
      for (std::ptrdiff_t j = 0; j < A[i].columns; ++j) append(A[i].data[j * A[i].rows + row], i);
    }
    append(b[row], keys.size());
  }
}

void GaussianFactor::setHessian(const KeyVector& keys, const std::vector<int>& dims, Block G, Span<const double> g,
                                double f, Precision precision) {
  setVariables(keys, dims);
  const std::ptrdiff_t n = columns_ - 1;
  if (G.rows != n || G.columns != n || static_cast<std::ptrdiff_t>(g.size()) != n) {
    throw factorError<DimensionError>(keys, keys[0], "make G square, and G and g of size " + std::to_string(n) + ".");
  }
  std::vector<double> symmetric(n * n);
  std::vector<double> gradient(n);
  for (std::ptrdiff_t j = 0; j < n; ++j) {
    gradient[j] = -g[j];
    for (std::ptrdiff_t i = 0; i <= j; ++i) symmetric[j * n + i] = symmetric[i * n + j] = G.data[j * n + i];
  }
  entries_.resize(static_cast<std::size_t>(columns_) * columns_);
  Linearization rows{entries_.data(), columns_, columns_};
  try {
    rows.setHessian(symmetric.data(), gradient.data(), f / 2, precision);
  } catch (const NotFiniteError& error) {
    throw factorError<NotFiniteError>(keys, keys[0], error.what());
  } catch (const InvalidArgumentError& error) {
    throw factorError<InvalidArgumentError>(keys, keys[0], error.what());
  }
  entries_.resize(static_cast<std::size_t>(rows.rows) * columns_);
  // Rows cannot give an error below zero, which f may ask for.
  constant_ = f / 2;
  for (int i = 0; i < rows.rows; ++i) constant_ -= rows.row(i)[n] * rows.row(i)[n] / 2;
}

std::pair<int, int> GaussianFactor::columnsOf(Key key) const {
  const auto index = std::find(keys_.begin(), keys_.end(), key) - keys_.begin();
  if (static_cast<std::size_t>(index) == keys_.size()) {
    throw factorError<UnknownKeyError>(keys_, key, formatKey(key) + " is not among its keys.");
  }
  return {std::accumulate(dims_.begin(), dims_.begin() + index, 0), dims_[index]};
}

double GaussianFactor::error(const VectorValues& x) const {
  std::vector<double> point;
  point.reserve(columns_);
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Span<const double> part = x.entries(keys_[i], dims_[i]);
    point.insert(point.end(), part.begin(), part.end());
  }
  point.push_back(-1);
  double sum = 0;
  for (auto row = entries_.begin(); row != entries_.end(); row += columns_) {
    const double residual = std::inner_product(point.begin(), point.end(), row, 0.0);
    sum += residual * residual;
  }
  return sum / 2 + constant_;
}

}  // namespace bonsam
