#pragma once

#include <boost/crc.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "bonsam/io/checkpoint.h"

namespace bonsam::test {

/// A checkpoint taken apart by docs/checkpoints.md, so that a part can be changed under a valid checksum.
struct CheckpointParts {
  static constexpr std::size_t kHeaderBytes = 20;
  static constexpr std::size_t kChecksumBytes = 4;

  /// @throws FormatError
  explicit CheckpointParts(std::string_view bytes) {
    ByteReader in(bytes);
    static_cast<void>(in.readBytes(kHeaderBytes));
    in.readInto(solver, engine, attachments);
  }

  [[nodiscard]] std::string joined(std::uint32_t version = 1) const {
    ByteWriter body;
    body.write(solver, engine, attachments);
    ByteWriter out;
    out.writeBytes("\211BONSAM\n");
    out.writeWord(version);
    out.writeWord<std::uint64_t>(kHeaderBytes + body.bytes().size() + kChecksumBytes);
    out.writeBytes(body.bytes());
    boost::crc_32_type crc;
    crc.process_bytes(out.bytes().data(), out.bytes().size());
    out.writeWord<std::uint32_t>(crc.checksum());
    return out.bytes();
  }

  std::string solver;
  std::string engine;
  Attachments attachments;
};

}  // namespace bonsam::test
