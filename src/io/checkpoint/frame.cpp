#include "src/io/checkpoint/frame.h"

#include <boost/crc.hpp>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <system_error>

#include "bonsam/core/bytes.h"
#include "bonsam/io/graph_file.h"

namespace bonsam::io {
namespace {

/// The first byte is not ASCII and the last ends a line, so a transfer as text breaks it.
constexpr std::string_view kSignature = "\211BONSAM\n";
constexpr std::uint32_t kVersion = 1;
constexpr std::size_t kHeaderBytes = kSignature.size() + sizeof(kVersion) + sizeof(std::uint64_t);
constexpr std::size_t kChecksumBytes = sizeof(std::uint32_t);

std::uint32_t checksumOf(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

/// Checks the header, and returns the length that it gives for the whole.
std::uint64_t declaredLength(std::string_view bytes) {
  if (bytes.empty()) throw FormatError("the checkpoint is empty.");
  if (bytes.substr(0, kSignature.size()) != kSignature.substr(0, bytes.size())) {
    throw FormatError("this is not a Bonsam checkpoint.");
  }
  if (bytes.size() < kHeaderBytes + kChecksumBytes) {
    throw FormatError("the checkpoint is truncated: it has only " + std::to_string(bytes.size()) + " bytes.");
  }
  ByteReader header(bytes.substr(kSignature.size()));
  const auto version = header.readWord<std::uint32_t>();
  if (version == 0) throw FormatError("the checkpoint is corrupt: there is no format version 0.");
  if (version > kVersion) {
    throw FormatError("the checkpoint has format version " + std::to_string(version) +
                      ", and this Bonsam reads up to " + std::to_string(kVersion) + ". Load it with a newer one.");
  }
  return header.readWord<std::uint64_t>();
}

}  // namespace

std::string frame(std::string_view body) {
  ByteWriter out;
  out.writeBytes(kSignature);
  out.writeWord(kVersion);
  out.writeWord<std::uint64_t>(kHeaderBytes + body.size() + kChecksumBytes);
  out.writeBytes(body);
  out.writeWord(checksumOf(out.bytes()));
  return std::move(out).bytes();
}

std::string_view unframe(std::string_view bytes) {
  const std::uint64_t length = declaredLength(bytes);
  if (bytes.size() < length) {
    throw FormatError("the checkpoint is truncated: it has " + std::to_string(bytes.size()) + " of its " +
                      std::to_string(length) + " bytes.");
  }
  if (bytes.size() > length) {
    throw FormatError("the checkpoint is corrupt: it goes on past its " + std::to_string(length) + " bytes.");
  }
  const std::string_view checked = bytes.substr(0, length - kChecksumBytes);
  if (ByteReader(bytes.substr(checked.size())).readWord<std::uint32_t>() != checksumOf(checked)) {
    throw FormatError("the checkpoint is corrupt: its checksum does not match.");
  }
  return checked.substr(kHeaderBytes);
}

std::string readFramed(const std::filesystem::path& file) {
  constexpr std::size_t kChunkBytes = std::size_t{1} << 16U;
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  while (stream && (bytes.empty() || bytes.size() <= declaredLength(bytes))) {
    const std::size_t start = bytes.size();
    bytes.resize(start + kChunkBytes);
    stream.read(bytes.data() + start, kChunkBytes);
    bytes.resize(start + stream.gcount());
  }
  if (!stream && !stream.eof()) throw FileError(file, 0, "cannot read: " + std::generic_category().message(errno));
  return bytes;
}

}  // namespace bonsam::io
