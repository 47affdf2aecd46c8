#pragma once

#include <filesystem>

#include "bonsam/core/export.h"
#include "bonsam/io/checkpoint.h"
#include "bonsam/nonlinear/incremental_fixed_lag_smoother.h"

// Saving a fixed-lag smoother: the checkpoint of its solver, with the window as the attachment "bonsam.window".
namespace bonsam {

/// Saves the solver, the window's length, the time stamps and the kept keys. It throws what saving an `ISAM2` does.
BONSAM_EXPORT void saveCheckpoint(const std::filesystem::path& file, const IncrementalFixedLagSmoother& smoother,
                                  const CheckpointTypes& types = {}, const Attachments& attachments = {});

/// The smoother that was saved, as in `restoreSmoother(loadCheckpoint(file))`. It takes the checkpoint's solver alone.
/// @throws FormatError if the checkpoint is not a smoother's, or its window does not fit its solver.
[[nodiscard]] BONSAM_EXPORT IncrementalFixedLagSmoother restoreSmoother(Checkpoint&& checkpoint);

}  // namespace bonsam
