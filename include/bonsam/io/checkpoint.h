#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "bonsam/core/export.h"
#include "bonsam/io/checkpoint_types.h"
#include "bonsam/io/graph_file.h"
#include "bonsam/nonlinear/isam2.h"

// Saving a solver and going on from there. See docs/checkpoints.md.
namespace bonsam {

/// The caller's own bytes, by name, which a checkpoint carries along.
using Attachments = std::map<std::string, std::string>;

struct Checkpoint {
  ISAM2 solver;
  Attachments attachments;
  /// The saved tree was taken over and its numbers came out as they were, so the solver goes on bit for bit. Otherwise
  /// it has the same problem and estimate, and converges to the same optimum.
  bool isBitIdentical = false;
};

/// Saves all of a solver: settings, variables, factors and handles. Of a running trial it saves the present state.
/// The file is replaced at once or not at all. Like any read, this changes no later result.
/// @throws UnregisteredTypeError, before anything is written; FileError.
BONSAM_EXPORT void saveCheckpoint(const std::filesystem::path& file, const ISAM2& solver,
                                  const CheckpointTypes& types = {}, const Attachments& attachments = {});

/// Cost: that of linearizing and eliminating the graph once.
/// @param threads Replaces the saved `ISAM2Params::threads`, on which no result depends.
/// @throws FileError if the file is unreadable, cut off, damaged or of a newer format; UnregisteredTypeError.
[[nodiscard]] BONSAM_EXPORT Checkpoint loadCheckpoint(const std::filesystem::path& file,
                                                      const CheckpointTypes& types = {},
                                                      std::optional<int> threads = std::nullopt);

/// The bytes that `saveCheckpoint` would write.
[[nodiscard]] BONSAM_EXPORT std::string encodeCheckpoint(const ISAM2& solver, const CheckpointTypes& types = {},
                                                         const Attachments& attachments = {});

/// `loadCheckpoint` from memory. @throws FormatError, UnregisteredTypeError
[[nodiscard]] BONSAM_EXPORT Checkpoint decodeCheckpoint(std::string_view bytes, const CheckpointTypes& types = {},
                                                        std::optional<int> threads = std::nullopt);

}  // namespace bonsam
