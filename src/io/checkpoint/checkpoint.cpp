#include "bonsam/io/checkpoint.h"

#include <utility>

#include "bonsam/io/file_writer.h"
#include "nonlinear/solver_archive.h"
#include "src/io/checkpoint/frame.h"
#include "src/io/checkpoint/solver_section.h"

namespace bonsam {
namespace {

using nonlinear::SolverArchive;
using nonlinear::SolverImage;

Checkpoint decodeBody(std::string_view body, const CheckpointTypes& types, std::optional<int> threads) {
  ByteReader in(body);
  SolverImage image = io::readSolverSection(in.readBytes(in.readCount()), types);
  Attachments attachments;
  in.readInto(image.engineState, attachments);
  in.requireEnd();
  image.params.threads = threads.value_or(image.params.threads);
  SolverArchive::Restored restored = SolverArchive::restore(image);
  return {std::move(restored.solver), std::move(attachments), restored.isBitIdentical};
}

}  // namespace

std::string encodeCheckpoint(const ISAM2& solver, const CheckpointTypes& types, const Attachments& attachments) {
  const SolverImage image = SolverArchive::capture(solver);
  ByteWriter body;
  body.write(io::writeSolverSection(image, types), image.engineState, attachments);
  return io::frame(body.bytes());
}

Checkpoint decodeCheckpoint(std::string_view bytes, const CheckpointTypes& types, std::optional<int> threads) {
  if (threads.value_or(0) < 0) {
    throw InvalidArgumentError("A checkpoint cannot be loaded with " + std::to_string(*threads) +
                               " threads; use 1 or more, or 0 for all.");
  }
  const std::string_view body = io::unframe(bytes);
  try {
    return decodeBody(body, types, threads);
  } catch (const UnregisteredTypeError&) {
    throw;
  } catch (const Error& cause) {
    throw FormatError(std::string("the checkpoint's contents are invalid: ") + cause.what());
  }
}

void saveCheckpoint(const std::filesystem::path& file, const ISAM2& solver, const CheckpointTypes& types,
                    const Attachments& attachments) {
  const std::string bytes = encodeCheckpoint(solver, types, attachments);
  FileWriter output(file);
  output.write(bytes);
  output.commit();
}

Checkpoint loadCheckpoint(const std::filesystem::path& file, const CheckpointTypes& types, std::optional<int> threads) {
  try {
    return decodeCheckpoint(io::readFramed(file), types, threads);
  } catch (const FormatError& cause) {
    throw FileError(file, 0, cause.what());
  }
}

}  // namespace bonsam
