#include "bonsam/factors/marginal_factor.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <memory>
#include <string>
#include <utility>

#include "bonsam/core/errors.h"
#include "bonsam/factors/noise_model.h"

namespace bonsam {
namespace {

Eigen::Map<const Vector> entriesAt(const double* data, std::size_t size) {
  return {data, static_cast<Eigen::Index>(size)};
}

}  // namespace

MarginalFactor::MarginalFactor(Keys keys, Values linearizationPoint, std::vector<double> rows, std::size_t exactRows,
                               bool isAnchor)
    : NonlinearFactor(std::move(keys)),
      storage_(std::move(linearizationPoint)),
      rows_(std::move(rows)),
      exactRows_(exactRows),
      isAnchor_(isAnchor) {
  points_.reserve(size());
  for (const Key key : this->keys()) {
    const Value* point = storage_.find(key);
    if (point == nullptr) {
      throw UnknownKeyError(key, "MarginalFactor: there is no linearization point for " + formatKey(key) + ".");
    }
    if (!point->type().isFinite(point->payload())) {
      throw NotFiniteError(key, "MarginalFactor: the linearization point of " + formatKey(key) + " is not finite.");
    }
    points_.push_back(point);
    columns_ += point->dim();
  }
  if (rows_.size() % columns_ != 0 || exactRows_ > dim()) {
    throw DimensionError(describe() + " needs whole rows of " + std::to_string(columns_) + " entries, at least " +
                         std::to_string(exactRows_) + " of them, and was given " + std::to_string(rows_.size()) +
                         " entries.");
  }
  // Zero times a finite number is zero, and otherwise NaN; unlike `allFinite` this vectorizes.
  if ((entriesAt(rows_.data(), rows_.size()) * 0.0).sum() != 0) {
    throw NotFiniteError(describe() + " has an entry that is not finite.");
  }
}

Values MarginalFactor::linearizationPoint() const {
  Values point;
  for (std::size_t slot = 0; slot < size(); ++slot) point.insert(keys()[slot], *points_[slot]);
  return point;
}

/// Calls `visit(row, residual)` for each row.
template <class Visit>
void MarginalFactor::forEachResidual(FactorArguments arguments, const Visit& visit) const {
  boost::container::small_vector<double, 128> step(columns_, boost::container::default_init);
  double* block = step.data();
  for (std::size_t slot = 0; slot < size(); ++slot) {
    const Value& point = *points_[slot];
    point.type().localCoordinates(point.payload(), &arguments.at<std::byte>(slot), block);
    block += point.dim();
  }
  step.back() = -1;
  for (std::size_t i = 0, count = dim(); i < count; ++i) {
    visit(i, entriesAt(&rows_[i * columns_], columns_).dot(entriesAt(step.data(), columns_)));
  }
}

void MarginalFactor::linearize(FactorArguments arguments, Linearization& result) const {
  if (static_cast<std::size_t>(result.columns) != columns_) {
    throw DimensionError(describe() + " was made for variables of " + std::to_string(columns_ - 1) +
                         " dimensions in all, and these have " + std::to_string(result.columns - 1) + ".");
  }
  std::copy(rows_.begin(), rows_.end(), result.data);
  forEachResidual(arguments, [&](std::size_t i, double residual) { result.data[(i + 1) * columns_ - 1] = -residual; });
  result.rows = static_cast<int>(dim());
  result.exactRows = static_cast<int>(exactRows_);
}

int MarginalFactor::whitenedResidual(FactorArguments arguments, double* residual) const {
  forEachResidual(arguments, [&](std::size_t i, double entry) { residual[i] = entry; });
  return static_cast<int>(dim());
}

double MarginalFactor::errorAt(FactorArguments arguments) const {
  double sum = 0;
  forEachResidual(arguments, [&](std::size_t i, double residual) {
    sum += (i < exactRows_ ? noiseModel::Constrained::kDefaultMu : 1) * residual * residual;
  });
  return sum / 2;
}

NonlinearFactor::shared_ptr MarginalFactor::clone() const { return std::make_shared<MarginalFactor>(*this); }

}  // namespace bonsam
