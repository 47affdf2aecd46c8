#pragma once

#include <string>
#include <string_view>

#include "bonsam/io/checkpoint_types.h"
#include "nonlinear/solver_archive.h"

// All of an image but its engine state, in the portable form that docs/checkpoints.md lays down.
namespace bonsam::io {

/// @throws UnregisteredTypeError
std::string writeSolverSection(const nonlinear::SolverImage& image, const CheckpointTypes& types);

/// @throws UnregisteredTypeError; FormatError, or whatever Error a value or a factor is refused with.
nonlinear::SolverImage readSolverSection(std::string_view bytes, const CheckpointTypes& types);

}  // namespace bonsam::io
