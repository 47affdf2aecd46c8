#pragma once

#include "bonsam/factors/noise_model.h"
#include "bonsam/io/factor_codecs.h"

namespace bonsam::io {

/// The model's class by name, then its numbers. @throws UnregisteredTypeError for a class that is not the library's.
void writeNoiseModel(FactorWriter& out, const noiseModel::Base& model);

/// @throws FormatError; UnregisteredTypeError for a name that this version does not know.
SharedNoiseModel readNoiseModel(FactorReader& in);

}  // namespace bonsam::io
