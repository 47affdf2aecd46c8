#include "bonsam/factors/nonlinear_factor.h"

#include <string>

#include "bonsam/core/errors.h"
#include "bonsam/factors/noise_model_factor.h"
#include "bonsam/factors/values.h"

namespace bonsam {
namespace {

void replaceAll(std::string& text, const std::string& from, const std::string& to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

std::string shape(std::ptrdiff_t rows, std::ptrdiff_t columns) {
  return std::to_string(rows) + "x" + std::to_string(columns);
}

}  // namespace

SmallVector<const void*, 6> detail::gatherArguments(const NonlinearFactor& factor, const Values& values) {
  SmallVector<const void*, 6> arguments;
  for (std::size_t slot = 0; slot < factor.size(); ++slot) {
    const Key key = factor.keys()[slot];
    const Value* const value = values.find(key);
    if (value == nullptr) {
      throw UnknownKeyError(key, factor.describe() + " uses " + formatKey(key) + ", which has no value. Insert one.");
    }
    const VariableType& wanted = factor.argumentType(slot);
    if (!isSameType(value->type(), wanted)) {
      throw WrongTypeError(key, factor.describe() + " needs " + formatKey(key) + " to be a " + wanted.name +
                                    ", and it is a " + value->type().name + ". Check the key and the factor's type.");
    }
    arguments.push_back(value->payload());
  }
  return arguments;
}

double NonlinearFactor::error(const Values& values) const {
  return errorAt(FactorArguments(detail::gatherArguments(*this, values).data()));
}

std::string NonlinearFactor::describe() const { return describeAs(typeid(*this)); }

std::string NonlinearFactor::describeAs(const std::type_info& factorClass) const {
  std::string name = detail::demangledName(factorClass);
  std::string keyList;
  for (std::size_t slot = 0; slot < size(); ++slot) {
    replaceAll(name, detail::demangledName(*argumentType(slot).id), argumentType(slot).name);
    keyList += (slot > 0 ? ", " : "") + formatKey(keys_[slot]);
  }
  replaceAll(name, "bonsam::", "");
  replaceAll(name, "(anonymous namespace)::", "");
  replaceAll(name, " >", ">");
  return name + "(" + keyList + ")";
}

double NonlinearFactor::weight(const Values& values) const {
  return weightAt(FactorArguments(detail::gatherArguments(*this, values).data()));
}

void NonlinearFactor::linearizeAlone(FactorArguments arguments, Linearization& result) const {
  BatchLinearizer* batch = policy().batch;
  if (batch == nullptr) {
    linearize(arguments, result);
    return;
  }
  LinearizationTask task{this, arguments, result};
  batch->linearize({&task, 1});
  result = task.result;
}

NonlinearFactor::shared_ptr NonlinearFactor::clone() const {
  throw InvalidArgumentError(describe() + " cannot be copied. Override clone() in its class.");
}

NonlinearFactor::shared_ptr NonlinearFactor::rekey(const KeyVector& keys) const {
  if (keys.size() != size()) {
    throw DimensionError(describe() + " cannot be rekeyed with " + std::to_string(keys.size()) + " keys. Give " +
                         std::to_string(size()) + ".");
  }
  shared_ptr copy = clone();
  copy->keys_ = Keys(Span<const Key>(keys));
  return copy;
}

NonlinearFactor::shared_ptr NonlinearFactor::rekey(const std::map<Key, Key>& mapping) const {
  KeyVector keys(keys_.begin(), keys_.end());
  for (Key& key : keys) {
    if (const auto renamed = mapping.find(key); renamed != mapping.end()) key = renamed->second;
  }
  return rekey(keys);
}

NonlinearFactor::shared_ptr NonlinearFactor::withNoiseModel(const SharedNoiseModel& /*model*/) const {
  throw InvalidArgumentError(describe() + " has no noise model to change. Replace the whole factor.");
}

NonlinearFactor::shared_ptr NoiseModelFactor::withNoiseModel(const SharedNoiseModel& model) const {
  const auto rows = static_cast<std::ptrdiff_t>(dim());
  if (!fits(model, rows)) refuseNoiseModel(model, rows, typeid(*this));
  NonlinearFactor::shared_ptr copy = clone();
  dynamic_cast<NoiseModelFactor&>(*copy).model_ = model;
  return copy;
}

void NoiseModelFactor::refuseNoiseModel(const SharedNoiseModel& model, std::ptrdiff_t rows,
                                        const std::type_info& factorClass) const {
  if (!model) {
    throw InvalidNoiseModelError(front(), describeAs(factorClass) +
                                              ": the noise model is null. Give one, from noiseModel::Diagonal::Sigmas "
                                              "for instance.");
  }
  throw DimensionError(front(), describeAs(factorClass) + ": the noise model has dimension " +
                                    std::to_string(model->dim()) + ". Give one of the residual's dimension, " +
                                    std::to_string(rows) + ".");
}

void NoiseModelFactor::refuseResidual(std::ptrdiff_t rows) const {
  throw DimensionError(front(), describe() + ": the residual has dimension " + std::to_string(rows) +
                                    " and the noise model " + std::to_string(dim()) + ". Make them agree.");
}

void NoiseModelFactor::refuseUnsetJacobian(std::size_t slot) const {
  throw DimensionError(keys()[slot], describe() + ": the Jacobian for " + formatKey(keys()[slot]) +
                                         " was left unset. Assign all of it in evaluateError: if (H) *H = ...");
}

void NoiseModelFactor::refuseJacobian(std::size_t slot, std::ptrdiff_t rows, std::ptrdiff_t columns,
                                      int dimension) const {
  if (rows * columns == 0) refuseUnsetJacobian(slot);
  throw DimensionError(keys()[slot], describe() + ": the Jacobian for " + formatKey(keys()[slot]) + " is " +
                                         shape(rows, columns) + ". It must be " +
                                         shape(static_cast<std::ptrdiff_t>(dim()), dimension) +
                                         ": a row for each residual, a column for each axis of the variable.");
}

void NoiseModelFactor::refuseArguments(const std::exception& cause) const {
  throw DimensionError(front(), describe() + ": " + cause.what());
}

}  // namespace bonsam
