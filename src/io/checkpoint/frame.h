#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// The outside of a checkpoint: signature, version and length before the body, and a checksum after it.
namespace bonsam::io {

std::string frame(std::string_view body);

/// The body. @throws FormatError, which says whether the bytes are no checkpoint, newer, cut off or damaged.
std::string_view unframe(std::string_view bytes);

/// As much of a file as `unframe` needs to see. Memory is taken only for bytes that have arrived.
/// @throws FileError, FormatError
std::string readFramed(const std::filesystem::path& file);

}  // namespace bonsam::io
