#include "bonsam/io/file_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "bonsam/io/graph_file.h"

namespace bonsam {
namespace {

/// Makes a rename outlast a power cut. Some file systems cannot, and the file is whole either way.
void syncFolderOf(const std::filesystem::path& file) {
  const int folder = open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

FileWriter::FileWriter(const std::filesystem::path& file) : file_(file), target_(file) {
  namespace fs = std::filesystem;
  std::error_code ignored;  // Whatever is wrong with the path, fopen reports it.
  const fs::file_status status = fs::status(file, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    stream_ = std::fopen(file.c_str(), "wb");
  } else {
    if (fs::exists(status)) target_ = fs::canonical(file, ignored);
    temporary_ = target_.parent_path() / (".bonsam-" + std::to_string(std::random_device()()) + ".tmp");
    stream_ = std::fopen(temporary_.c_str(), "wbx");
    if (stream_ != nullptr && fs::exists(status)) fs::permissions(temporary_, status.permissions(), ignored);
  }
  if (stream_ == nullptr) fail();
}

FileWriter::~FileWriter() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

void FileWriter::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void FileWriter::commit() {
  const bool replaces = !temporary_.empty();
  if (std::fflush(stream_) != 0 || (replaces && fsync(fileno(stream_)) != 0)) fail();
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail();
  if (replaces && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
  if (replaces) syncFolderOf(target_);
}

void FileWriter::fail() const {
  const int cause = errno;
  throw FileError(file_, 0, "cannot write: " + std::generic_category().message(cause));
}

}  // namespace bonsam
