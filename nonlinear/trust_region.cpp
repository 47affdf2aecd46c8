#include "nonlinear/trust_region.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bonsam/core/errors.h"

namespace bonsam::nonlinear {

TrustRegion::Outcome TrustRegion::limit(const bayestree::BackSubstitution& pass, double* radius) {
  gather(pass, radius != nullptr);
  if (moving_.empty()) return {};
  const double newtonLength = std::sqrt(dot(newton_, newton_));
  const Errors atNewton = evaluate();
  moveTo(0, 0);
  const Errors before = evaluate(true);
  if (std::any_of(factors_.begin(), factors_.end(),
                  [&](FactorId id) { return graph_->forest().factors[id].exactRows > 0; })) {
    moveTo(0, 1);
    return {false, before.actual - atNewton.actual, std::abs(before.model - atNewton.model), true};
  }
  // What rounding leaves of the error's digits. Below it the model is the better judge.
  const double noise = 1e-13 * before.actual;

  cauchy_.clear();
  double length = radius != nullptr ? std::min(*radius, newtonLength) : newtonLength;
  constexpr int kMostHalvings = 40;
  for (int attempt = 0; attempt < kMostHalvings; ++attempt, length /= 2) {
    const bool isFull = length == newtonLength;
    if (isFull) {
      moveTo(0, 1);
    } else {
      moveToDoglegPoint(length);
    }
    const Errors after = isFull ? atNewton : evaluate();
    const double decrease = before.actual - after.actual;
    const double promised = before.model - after.model;
    if (decrease >= -noise) {
      if (radius != nullptr && promised > noise) {
        if (attempt > 0) *radius = length;
        if (decrease >= 0.75 * promised) *radius = std::max(*radius, 3 * length);
        if (decrease < 0.25 * promised) *radius /= 2;
      }
      return {!isFull, decrease, before.model - atNewton.model};
    }
    if (promised <= noise) break;
  }
  moveTo(0, 0);
  return {true, 0, before.model - atNewton.model};
}

void TrustRegion::gather(const bayestree::BackSubstitution& pass, bool isEuclidean) {
  moving_.clear();
  offsets_.clear();
  previous_.clear();
  newton_.clear();
  metric_.clear();
  const double* previous = pass.previousSteps().data();
  for (const bayestree::SolvedVariable& solved : pass.solved()) {
    const bayestree::Variable& variable = graph_->forest().variables[solved.id];
    if (!std::equal(previous, previous + variable.dim, variable.step)) {
      indexOf_.reach(solved.id) = static_cast<std::uint32_t>(moving_.size());
      moving_.push_back(solved.id);
      offsets_.push_back(previous_.size());
      for (int j = 0; j < variable.dim; ++j) {
        previous_.push_back(previous[j]);
        newton_.push_back(variable.step[j] - previous[j]);
        metric_.push_back(isEuclidean ? 1 : solved.stiffness[j]);
      }
    }
    previous += variable.dim;
  }
  factors_.clear();
  graph_->engine().collectFactors(moving_, factors_);
}

void TrustRegion::moveTo(double alongCauchy, double alongNewton) {
  double* step = step_.resize(previous_.size());
  for (std::size_t j = 0; j < previous_.size(); ++j) {
    step[j] = previous_[j] + alongNewton * newton_[j] + (alongCauchy != 0 ? alongCauchy * cauchy_[j] : 0);
  }
  for (std::size_t i = 0; i < moving_.size(); ++i) graph_->engine().overwriteStep(moving_[i], step + offsets_[i]);
}

TrustRegion::Errors TrustRegion::evaluate(bool mustBeFinite) {
  probe_->forget();
  Errors errors;
  for (const FactorId id : factors_) {
    if (graph_->termOf(id) == TermId::None) continue;
    const Term& term = graph_->terms()[graph_->termOf(id)];
    const bayestree::Factor& factor = graph_->forest().factors[id];
    const Span<const double> residual = probe_->modelResidualOf(factor);
    const double model = std::inner_product(residual.begin(), residual.end(), residual.begin(), 0.0) / 2;
    const double actual = term.hasCheapResidual ? term.factor->errorAt(probe_->argumentsOf(factor)) : model;
    if (mustBeFinite && !std::isfinite(actual)) {
      throw NotFiniteError(graph_->handleOf(graph_->termOf(id)),
                           "ISAM2: the error of " + term.factor->describe() + " is not finite. Remove or replace it.");
    }
    errors.actual += actual;
    errors.model += model;
  }
  return errors;
}

/// The model's minimum along its direction of steepest descent.
void TrustRegion::findCauchyStep() {
  const auto forEachEntry = [&](const bayestree::Factor& factor, int row, const auto& visit) {
    const double* entry = factor.rows() + static_cast<std::ptrdiff_t>(row) * factor.columns;
    for (const Member& member : factor.members()) {
      const std::uint32_t i = indexOf_.reach(member.variable);
      const bool isMoving = i < moving_.size() && moving_[i] == member.variable;
      for (int j = 0; isMoving && j < member.dim; ++j) visit(entry[j], offsets_[i] + j);
      entry += member.dim;
    }
  };
  moveTo(0, 0);
  cauchy_.assign(previous_.size(), 0);
  for (const FactorId id : factors_) {
    const bayestree::Factor& factor = graph_->forest().factors[id];
    const Span<const double> residual = probe_->modelResidualOf(factor);
    for (int row = 0; row < factor.rowCount; ++row) {
      forEachEntry(factor, row, [&](double a, std::size_t j) { cauchy_[j] -= a * residual[row] / metric_[j]; });
    }
  }
  double curvature = 0;
  for (const FactorId id : factors_) {
    const bayestree::Factor& factor = graph_->forest().factors[id];
    for (int row = 0; row < factor.rowCount; ++row) {
      double product = 0;
      forEachEntry(factor, row, [&](double a, std::size_t j) { product += a * cauchy_[j]; });
      curvature += product * product;
    }
  }
  const double length = curvature > 0 ? dot(cauchy_, cauchy_) / curvature : 0;
  for (double& entry : cauchy_) entry *= length;
}

void TrustRegion::moveToDoglegPoint(double radius) {
  if (cauchy_.empty()) findCauchyStep();
  const double cc = dot(cauchy_, cauchy_);
  if (cc >= radius * radius) {
    moveTo(radius / std::sqrt(cc), 0);
    return;
  }
  // Where the segment from the Cauchy step to the Newton step leaves the region.
  const double cn = dot(cauchy_, newton_);
  const double b = cn - cc;
  const double a = dot(newton_, newton_) - cn - b;
  const double c = radius * radius - cc;
  const double t = c / (b + std::sqrt(b * b + a * c));
  moveTo(1 - t, t);
}

double TrustRegion::dot(const Buffer<double>& a, const Buffer<double>& b) const {
  double sum = 0;
  for (std::size_t j = 0; j < a.size(); ++j) sum += a[j] * metric_[j] * b[j];
  return sum;
}

}  // namespace bonsam::nonlinear
