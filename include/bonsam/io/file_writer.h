#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

#include "bonsam/core/export.h"

namespace bonsam {

/// Replaces a file all at once: the bytes go to a temporary file beside it, which `commit` syncs and renames.
/// Without a commit the old file stays as it was. A device or a pipe, such as /dev/stdout, is written directly.
/// The constructor, `write` and `commit` throw FileError on failure.
class BONSAM_EXPORT FileWriter {
 public:
  explicit FileWriter(const std::filesystem::path& file);
  ~FileWriter();
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;

  void write(std::string_view bytes);
  /// The last call.
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path target_;     ///< `file_`, with symbolic links followed.
  std::filesystem::path temporary_;  ///< Empty if there is none to remove.
  std::FILE* stream_ = nullptr;
};

}  // namespace bonsam
