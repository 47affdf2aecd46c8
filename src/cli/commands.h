#pragma once

#include <string>
#include <vector>

// Each command takes the words after its name, prints to standard output, and throws on failure.
namespace bonsam::cli {

void replayCommand(const std::vector<std::string>& words);
void optimizeCommand(const std::vector<std::string>& words);
void generateCommand(const std::vector<std::string>& words);

}  // namespace bonsam::cli
