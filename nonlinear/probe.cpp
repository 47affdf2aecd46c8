#include "nonlinear/probe.h"

#include <cmath>
#include <limits>
#include <memory>

#include "bayestree/fixed_dimension.h"

namespace bonsam::nonlinear {

void Probe::forget() noexcept {
  for (const Estimate& estimate : estimates_) {
    if (estimate.destroy != nullptr) estimate.destroy(estimate.value);
    if (estimate.block != nullptr) arena_.free(estimate.block);
  }
  estimates_.clear();
}

inline const void* Probe::estimateOf(VariableId id) {
  std::uint32_t& index = indexOf_.reach(id);
  if (index < estimates_.size() && estimates_[index].id == id) return estimates_[index].value;
  const VariableRecord& record = graph_->variable(id);
  const VariableType& type = *record.type;
  // Filled in as it is made, so that a throw leaves only what `forget` can clear up.
  estimates_.push_back({VariableId::None, nullptr, nullptr, nullptr});
  Estimate& estimate = estimates_.back();
  std::size_t room = type.size + type.alignment;
  estimate.value = estimate.block = arena_.allocate(room);
  std::align(type.alignment, type.size, estimate.value, room);
  type.copyConstruct(record.point, estimate.value);
  estimate.destroy = type.destroy;
  type.retract(record.point, graph_->stepOf(id), estimate.value);
  estimate.id = id;
  index = static_cast<std::uint32_t>(estimates_.size() - 1);
  return estimate.value;
}

FactorArguments Probe::argumentsOf(const bayestree::Factor& factor) {
  const void** arguments = arguments_.resize(factor.memberCount);
  for (const Member& member : factor.members()) *arguments++ = estimateOf(member.variable);
  return FactorArguments(arguments_.data());
}

Span<const double> Probe::modelResidualOf(const bayestree::Factor& factor) {
  double* residual = model_.resize(factor.rowCount);
  const std::ptrdiff_t columns = factor.columns;
  const double* block = factor.rows();
  for (int i = 0; i < factor.rowCount; ++i) residual[i] = -block[i * columns + columns - 1];
  for (const Member& member : factor.members()) {
    const double* step = graph_->stepOf(member.variable);
    bayestree::withDimension(member.dim, [&](auto dim) {
      for (int i = 0; i < factor.rowCount; ++i) {
        double sum = residual[i];
        for (int j = 0; j < dim; ++j) sum += block[i * columns + j] * step[j];
        residual[i] = sum;
      }
    });
    block += member.dim;
  }
  return model_;
}

double Probe::squaredModelError(const Term& term) {
  const bayestree::Factor& factor = graph_->forest().factors[term.linear];
  double* actual = actual_.resize(term.factor->dim());
  if (term.factor->whitenedResidual(argumentsOf(factor), actual) != factor.rowCount) {
    return std::numeric_limits<double>::infinity();
  }
  const double root = term.weight ? std::sqrt(*term.weight) : 1;
  double sum = 0;
  for (const double model : modelResidualOf(factor)) {
    const double error = root * *actual++ - model;
    sum += error * error;
  }
  return sum;
}

}  // namespace bonsam::nonlinear
