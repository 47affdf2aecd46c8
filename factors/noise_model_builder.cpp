#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <limits>
#include <memory>
#include <new>
#include <sstream>
#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/factors/noise_model.h"
#include "factors/noise_model_weights.h"
#include "factors/square_root_information.h"

namespace bonsam::noiseModel {
namespace {

using Weights = boost::container::small_vector<double, 45>;

/// Numbers to be stored behind an object.
struct Tail {
  const Weights* weights;
  const double* stored = nullptr;
};

/// Lets `allocate_shared` put the counts, the object and its tail in one allocation.
template <class T>
struct TailAllocator {
  using value_type = T;

  explicit TailAllocator(Tail* tail) : tail(tail) {}
  template <class U>
  explicit TailAllocator(const TailAllocator<U>& other) : tail(other.tail) {}

  T* allocate(std::size_t count) {
    static_assert(sizeof(T) % alignof(double) == 0);
    auto* const head = static_cast<T*>(::operator new(count * sizeof(T) + tail->weights->size() * sizeof(double)));
    auto* const stored = reinterpret_cast<double*>(head + count);
    std::uninitialized_copy(tail->weights->begin(), tail->weights->end(), stored);
    tail->stored = stored;
    return head;
  }
  void deallocate(T* head, std::size_t /*count*/) { ::operator delete(head); }

  template <class U>
  bool operator==(const TailAllocator<U>& /*other*/) const {
    return true;
  }
  template <class U>
  bool operator!=(const TailAllocator<U>& /*other*/) const {
    return false;
  }

  Tail* tail;  ///< Valid only while allocating.
};

[[noreturn]] void refuseEntry(const char* factory, const char* noun, std::ptrdiff_t axis, double entry,
                              const char* fault) {
  std::ostringstream message;
  message << factory << ": the " << noun << " of axis " << axis << " is " << entry << ", " << fault;
  throw InvalidNoiseModelError(message.str());
}

int checkedDimension(const char* factory, std::ptrdiff_t size) {
  constexpr std::ptrdiff_t kLargest = 1 << 24;
  if (size >= 1 && size <= kLargest) return static_cast<int>(size);
  throw DimensionError(std::string(factory) + ": the dimension is " + std::to_string(size) +
                       ". Give the number of entries in the residual.");
}

}  // namespace

/// Checks what the factories are given, and makes the models.
class Builder {
 public:
  using Form = Base::Form;
  using Given = Gaussian::Given;
  using Spread = Diagonal::Spread;

  template <class Model>
  static std::shared_ptr<Model> make(Form form, int dim, const Weights& weights) {
    Tail tail{&weights};
    auto model = std::allocate_shared<Model>(TailAllocator<Model>(&tail));
    Base& base = *model;
    base.weights_ = tail.stored;
    base.dim_ = dim;
    base.form_ = form;
    return model;
  }

  static Span<const double> weightsOf(const Base& model) {
    const std::size_t n = model.dim();
    return {model.weights_, model.form_ == Form::Triangular ? n * (n + 1) / 2 : n};
  }

  /// 1 / sigma.
  static double weightOf(const char* factory, Spread spread, std::ptrdiff_t axis, double entry) {
    const bool isPrecision = spread == Spread::Precision;
    const char* const noun = isPrecision ? "precision" : (spread == Spread::Sigma ? "sigma" : "variance");
    const auto refuse = [&](const char* fault) { refuseEntry(factory, noun, axis, entry, fault); };
    if (!std::isfinite(entry)) refuse("which is not finite. For an axis that is not measured, give a precision of 0.");
    if (entry < 0) refuse("which is negative. Give a positive one.");
    if (isPrecision) return std::sqrt(entry);
    const double weight = 1 / (spread == Spread::Sigma ? entry : std::sqrt(entry));
    if (std::isinf(weight * weight)) {
      refuse("a zero variance. Give the sensor's real noise, or use noiseModel::Constrained for what is exact.");
    }
    return weight;
  }

  static Isotropic::shared_ptr isotropic(const Weights& weights, bool smart) {
    const auto dim = static_cast<int>(weights.size());
    if (smart && weights[0] == 1) return make<Unit>(Form::Diagonal, dim, weights);
    return make<Isotropic>(Form::Diagonal, dim, weights);
  }

  static Isotropic::shared_ptr isotropic(const char* factory, Spread spread, std::size_t dim, double entry,
                                         bool smart) {
    const int size = checkedDimension(factory, static_cast<std::ptrdiff_t>(dim));
    return isotropic(Weights(size, weightOf(factory, spread, 0, entry)), smart);
  }

  static Diagonal::shared_ptr diagonal(const Weights& weights, bool smart) {
    const auto isLikeFirst = [&](double weight) { return weight == weights[0]; };
    if (smart && std::all_of(weights.begin(), weights.end(), isLikeFirst)) return isotropic(weights, smart);
    return make<Diagonal>(Form::Diagonal, static_cast<int>(weights.size()), weights);
  }

  static Gaussian::shared_ptr triangular(const char* factory, const Square& root) {
    Weights weights;
    for (int i = 0; i < root.order(); ++i) {
      for (int j = i; j < root.order(); ++j) weights.push_back(root(i, j));
    }
    if (std::all_of(weights.begin(), weights.end(), [](double weight) { return std::isfinite(weight * weight); })) {
      return make<Gaussian>(Form::Triangular, root.order(), weights);
    }
    throw InvalidNoiseModelError(std::string(factory) +
                                 ": the information is too large to be finite. Check the units.");
  }

  /// A copy of a matrix that is square and finite.
  static Square checkedCopy(const char* factory, const Gaussian::MatrixView& view) {
    if (view.rows != view.columns) {
      throw DimensionError(std::string(factory) + ": the matrix is " + std::to_string(view.rows) + "x" +
                           std::to_string(view.columns) + ". Give a square one.");
    }
    Square matrix(checkedDimension(factory, view.rows));
    for (int i = 0; i < matrix.order(); ++i) {
      for (int j = 0; j < matrix.order(); ++j) {
        matrix(i, j) = view(i, j);
        if (std::isfinite(matrix(i, j))) continue;
        throw InvalidNoiseModelError(std::string(factory) + ": entry (" + std::to_string(i) + ", " + std::to_string(j) +
                                     ") is not finite. For an axis that is not measured, give an information of 0.");
      }
    }
    return matrix;
  }
};

Gaussian::shared_ptr Gaussian::create(Given given, const MatrixView& view, bool smart) {
  constexpr std::array kFactories{"Gaussian::Covariance", "Gaussian::Information", "Gaussian::SqrtInformation"};
  const char* const factory = kFactories[static_cast<std::size_t>(given)];
  Square matrix = Builder::checkedCopy(factory, view);

  const auto spread = given == Given::Covariance ? Builder::Spread::Variance : Builder::Spread::Precision;
  Weights weights;
  bool isDiagonal = true;
  for (int i = 0; i < matrix.order(); ++i) {
    const double entry = given == Given::SqrtInformation ? matrix(i, i) * matrix(i, i) : matrix(i, i);
    weights.push_back(Builder::weightOf(factory, spread, i, entry));
    for (int j = 0; j < i; ++j) isDiagonal = isDiagonal && matrix(i, j) == 0 && matrix(j, i) == 0;
  }
  if (smart && isDiagonal) return Builder::diagonal(weights, smart);
  if (given == Given::Covariance) return Builder::triangular(factory, rootOfCovariance(matrix));
  if (given == Given::Information) return Builder::triangular(factory, rootOfInformation(matrix));
  return Builder::triangular(factory, triangularize(matrix));
}

Diagonal::shared_ptr Diagonal::create(Spread spread, const double* entries, std::ptrdiff_t size, bool smart) {
  constexpr std::array kFactories{"Diagonal::Sigmas", "Diagonal::Variances", "Diagonal::Precisions"};
  const char* const factory = kFactories[static_cast<std::size_t>(spread)];
  Weights weights(checkedDimension(factory, size));
  for (std::ptrdiff_t i = 0; i < size; ++i) weights[i] = Builder::weightOf(factory, spread, i, entries[i]);
  return Builder::diagonal(weights, smart);
}

Constrained::shared_ptr Constrained::create(double mu, const double* sigmas, std::ptrdiff_t stride,
                                            std::ptrdiff_t size) {
  const char* const factory = "noiseModel::Constrained";
  if (!std::isfinite(mu) || mu < 0) {
    throw InvalidNoiseModelError(std::string(factory) + ": mu is negative or not finite. Give a positive one.");
  }
  Weights weights(checkedDimension(factory, size), std::numeric_limits<double>::infinity());
  for (std::ptrdiff_t i = 0; i < size; ++i) {
    if (sigmas[i * stride] != 0) weights[i] = Builder::weightOf(factory, Spread::Sigma, i, sigmas[i * stride]);
  }
  auto model = Builder::make<Constrained>(Form::Constrained, static_cast<int>(size), weights);
  model->mu_ = mu;
  return model;
}

Isotropic::shared_ptr Isotropic::Sigma(std::size_t dim, double sigma, bool smart) {
  return Builder::isotropic("Isotropic::Sigma", Spread::Sigma, dim, sigma, smart);
}

Isotropic::shared_ptr Isotropic::Variance(std::size_t dim, double variance, bool smart) {
  return Builder::isotropic("Isotropic::Variance", Spread::Variance, dim, variance, smart);
}

Isotropic::shared_ptr Isotropic::Precision(std::size_t dim, double precision, bool smart) {
  return Builder::isotropic("Isotropic::Precision", Spread::Precision, dim, precision, smart);
}

Unit::shared_ptr Unit::Create(std::size_t dim) {
  return std::static_pointer_cast<Unit>(Builder::isotropic("Unit::Create", Spread::Sigma, dim, 1, true));
}

Span<const double> weightsOf(const Gaussian& model) { return Builder::weightsOf(model); }

void overwriteWeights(Gaussian& model, Span<const double> weights) {
  std::copy(weights.begin(), weights.end(), const_cast<double*>(weightsOf(model).data()));
}

}  // namespace bonsam::noiseModel
