#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

#include "bonsam/io/graph_file.h"
#include "src/cli/replay.h"

namespace bonsam::cli {

/// Saves the solver, how far it has come, the options that shaped it, and which graph it was fed.
void saveReplay(const std::filesystem::path& file, const ReplayState& state, const ReplayOptions& options,
                const GraphFile& graph);

struct SavedReplay {
  ReplayState state;
  ReplayOptions options;
  bool isBitIdentical;
};

/// @throws FileError, also if the file was not saved by a replay of this graph.
SavedReplay loadReplay(const std::filesystem::path& file, const GraphFile& graph, int threads);

/// @throws InvalidArgumentError, naming the option, if the saved replay cannot go on under `options`.
void requireSameCourse(const SavedReplay& saved, const ReplayOptions& options);

}  // namespace bonsam::cli
