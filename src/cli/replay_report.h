#pragma once

#include <filesystem>
#include <ostream>

#include "src/cli/replay.h"

namespace bonsam::cli {

void printSummary(std::ostream& out, const ReplayResult& result, Dialect dialect);
void printJson(std::ostream& out, const ReplayResult& result, Dialect dialect);
/// A CSV file with one row for each step.
void writeStepTimes(const std::filesystem::path& file, const ReplayResult& result);

}  // namespace bonsam::cli
