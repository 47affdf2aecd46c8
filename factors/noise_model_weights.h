#pragma once

#include "bonsam/core/span.h"
#include "bonsam/factors/noise_model.h"

// A model's numbers as they are stored, for saving: no factory gives back the very same bits.
namespace bonsam::noiseModel {

/// The diagonal of R for a `Diagonal`, with infinity for an exact row; otherwise the upper triangle of R, by rows.
Span<const double> weightsOf(const Gaussian& model);

/// For a model that nobody else holds yet. There must be as many weights as it has, and valid ones.
void overwriteWeights(Gaussian& model, Span<const double> weights);

}  // namespace bonsam::noiseModel
