#include "src/io/checkpoint/noise_models.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "bonsam/io/checkpoint_types.h"
#include "factors/noise_model_weights.h"

namespace bonsam::io {
namespace {

using noiseModel::Constrained;
using noiseModel::Diagonal;
using noiseModel::Gaussian;
using noiseModel::Isotropic;
using noiseModel::Robust;
using noiseModel::Unit;

std::string nameOf(const noiseModel::Base& model) {
  const std::type_info& type = typeid(model);
  if (type == typeid(Unit)) return "Unit";
  if (type == typeid(Isotropic)) return "Isotropic";
  if (type == typeid(Diagonal)) return "Diagonal";
  if (type == typeid(Constrained)) return "Constrained";
  if (type == typeid(Gaussian)) return "Gaussian";
  throw UnregisteredTypeError("A checkpoint cannot hold the noise model " + detail::demangledName(type) +
                              ". Use one of the library's.");
}

/// A model of the named class with room for `weights`, once these are seen to be possible for it.
Gaussian::shared_ptr blankModel(const std::string& name, const std::vector<double>& weights, ByteReader& in) {
  const auto requireAll = [&](const auto& isValid) {
    ByteReader::require(std::all_of(weights.begin(), weights.end(), isValid), "a noise model has an impossible weight");
  };
  const auto isScale = [](double weight) { return weight >= 0 && std::isfinite(weight * weight); };
  const auto count = static_cast<Eigen::Index>(weights.size());
  if (name == "Unit") {
    requireAll([](double weight) { return weight == 1; });
    return Unit::Create(count);
  }
  if (name == "Isotropic") {
    requireAll([&](double weight) { return isScale(weight) && weight == weights[0]; });
    return Isotropic::Sigma(count, 1, false);
  }
  if (name == "Diagonal") {
    requireAll(isScale);
    const std::vector<double> ones(count, 1);
    return Diagonal::Sigmas(Eigen::Map<const Vector>(ones.data(), count), false);
  }
  if (name == "Constrained") {
    requireAll([&](double weight) { return isScale(weight) || weight == HUGE_VAL; });
    return Constrained::All(count, in.read<double>());
  }
  if (name == "Gaussian") {
    requireAll([&](double weight) { return isScale(std::abs(weight)); });
    const auto dim = static_cast<Eigen::Index>(std::sqrt(2.0 * static_cast<double>(count)));
    ByteReader::require(dim * (dim + 1) / 2 == count, "a noise model's weights form no triangle");
    const std::vector<double> zeros(dim * dim);
    return Gaussian::Information(Eigen::Map<const Matrix>(zeros.data(), dim, dim), false);
  }
  throw UnregisteredTypeError("The checkpoint holds the noise model \"" + name +
                              "\", which this Bonsam does not know. Load it with a newer one.");
}

void writePlainModel(ByteWriter& out, const noiseModel::Base& model) {
  out.write(nameOf(model));
  const Span<const double> weights = noiseModel::weightsOf(static_cast<const Gaussian&>(model));
  out.write(std::vector(weights.begin(), weights.end()));
  if (model.isConstrained()) out.write(static_cast<const Constrained&>(model).mu());
}

SharedNoiseModel readPlainModel(const std::string& name, ByteReader& in) {
  const auto weights = in.read<std::vector<double>>();
  const Gaussian::shared_ptr model = blankModel(name, weights, in);
  noiseModel::overwriteWeights(*model, weights);
  return model;
}

}  // namespace

void writeNoiseModel(FactorWriter& out, const noiseModel::Base& model) {
  const auto* robust = dynamic_cast<const Robust*>(&model);
  if (robust != nullptr) {
    out.write(std::string("Robust"));
    out.writeLoss(*robust->robust());
  }
  writePlainModel(out, robust != nullptr ? *robust->noise() : model);
}

SharedNoiseModel readNoiseModel(FactorReader& in) {
  const auto name = in.read<std::string>();
  if (name != "Robust") return readPlainModel(name, in);
  const auto loss = in.readLoss();
  return Robust::Create(loss, readPlainModel(in.read<std::string>(), in));
}

}  // namespace bonsam::io
