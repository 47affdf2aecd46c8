#pragma once

#include "bonsam/core/bytes.h"
#include "bonsam/factors/noise_model.h"

namespace bonsam::io {

/// The model's class by name, then its numbers. @throws UnregisteredTypeError for a class that is not the library's.
void writeNoiseModel(ByteWriter& out, const noiseModel::Base& model);

/// @throws FormatError; UnregisteredTypeError for a name that this version does not know.
SharedNoiseModel readNoiseModel(ByteReader& in);

/// The same for a robust loss.
void writeLoss(ByteWriter& out, const noiseModel::mEstimator::Base& loss);
noiseModel::mEstimator::Base::shared_ptr readLoss(ByteReader& in);

}  // namespace bonsam::io
