#include "src/cli/replay_checkpoint.h"

#include <boost/crc.hpp>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "bonsam/io/checkpoint.h"
#include "bonsam/io/window_checkpoint.h"
#include "src/cli/stopwatch.h"

template <>
struct bonsam::Codec<bonsam::GraphFile::Coordinates> {
  static void write(ByteWriter& out, const GraphFile::Coordinates& coordinates) {
    for (const double number : coordinates) out.write(number);
  }
  static GraphFile::Coordinates read(ByteReader& in) {
    GraphFile::Coordinates coordinates{};
    for (double& number : coordinates) in.readInto(number);
    return coordinates;
  }
};

namespace bonsam::cli {
namespace {

constexpr const char* kAttachment = "bonsam.replay";

/// A number that reading the graph has computed, with few enough bits that every platform agrees on them.
std::uint64_t coarsened(double number) {
  constexpr unsigned kDroppedBits = 29;
  const double withoutSignedZero = number + 0.0;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &withoutSignedZero, sizeof(bits));
  return (bits + (std::uint64_t{1} << (kDroppedBits - 1))) >> kDroppedBits;
}

/// Of what the graph says, whatever the spelling of its numbers and the order of its lines.
std::uint64_t fingerprintOf(const GraphFile& graph) {
  std::uint64_t sum = 0;
  const auto add = [&](const ByteWriter& record) {
    boost::crc_optimal<64, 0x42f0e1eba9ea3693, UINT64_MAX, UINT64_MAX, true, true> crc;  // CRC-64/XZ
    crc.process_bytes(record.bytes().data(), record.bytes().size());
    sum += crc.checksum();
  };
  const auto recordOf = [](GraphFile::Kind kind, std::uint64_t id, const GraphFile::Coordinates& value) {
    ByteWriter record;
    record.write(kind, id, value[0], value[1], value[2]);
    for (std::size_t i = 3; i < value.size(); ++i) record.write(coarsened(value[i]));
    return record;
  };
  for (const GraphFile::Vertex& vertex : graph.vertices) add(recordOf(vertex.kind, vertex.id, vertex.value));
  for (const GraphFile::Measurement& measurement : graph.measurements) {
    ByteWriter record = recordOf(measurement.kind, measurement.to, measurement.value);
    record.write(measurement.from);
    for (const double entry : graph.informations[measurement.information]) record.write(coarsened(entry));
    add(record);
  }
  return sum;
}

}  // namespace

void saveReplay(const std::filesystem::path& file, const ReplayState& state, const ReplayOptions& options,
                const GraphFile& graph) {
  ByteWriter note;
  note.write(fingerprintOf(graph), state.steps, options.pattern, options.weakAnchor);
  if (options.lag) note.write(*options.lag, state.departed.poses, state.departed.landmarks);
  const Attachments attachments{{kAttachment, note.bytes()}};
  std::visit([&](const auto& solver) { saveCheckpoint(file, solver, replayTypes(), attachments); }, state.solver);
}

SavedReplay loadReplay(const std::filesystem::path& file, const GraphFile& graph, int threads) {
  Checkpoint checkpoint{ISAM2(), {}};
  const double seconds = secondsOf([&] { checkpoint = loadCheckpoint(file, replayTypes(), threads); });
  SavedReplay saved{{}, {}, checkpoint.isBitIdentical};
  saved.state.loadSeconds = seconds;
  saved.options.solver = checkpoint.solver.params();
  std::uint64_t fingerprint = 0;
  try {
    ByteReader note(checkpoint.attachments[kAttachment]);
    note.readInto(fingerprint, saved.state.steps, saved.options.pattern, saved.options.weakAnchor);
    if (note.remaining() > 0)
      note.readInto(saved.options.lag.emplace(), saved.state.departed.poses, saved.state.departed.landmarks);
    note.requireEnd();
    if (saved.options.lag)
      saved.state.solver = restoreSmoother(std::move(checkpoint));
    else
      saved.state.solver = std::move(checkpoint.solver);
  } catch (const FormatError&) {
    throw FileError(file, 0, "this checkpoint was not saved by 'bonsam replay --save'.");
  }
  if (fingerprint != fingerprintOf(graph)) {
    throw FileError(file, 0,
                    "this checkpoint was saved from a different graph. Resume with the graph file and the dialect "
                    "that it was saved from.");
  }
  return saved;
}

void requireSameCourse(const SavedReplay& saved, const ReplayOptions& options) {
  const auto require = [](bool isSame, const std::string& option) {
    if (isSame) return;
    throw InvalidArgumentError(
        "--" + option + " differs from what the checkpoint was saved with. Leave it out: " + "--resume restores it.");
  };
  const ISAM2Params& before = saved.options.solver;
  const ISAM2Params& now = options.solver;
  require(now.relinearizeThreshold == before.relinearizeThreshold, "relinearize-threshold");
  require(now.relinearizeSkip == before.relinearizeSkip, "relinearize-skip");
  require(now.relinearizeBudget == before.relinearizeBudget, "relinearize-budget");
  require(now.wildfireThreshold == before.wildfireThreshold, "wildfire");
  require(now.factorization == before.factorization, "qr");
  require(options.lag == saved.options.lag, "lag");
  require(options.pattern == saved.options.pattern, "pattern");
  require(options.weakAnchor == saved.options.weakAnchor, "weak-anchor");
}

}  // namespace bonsam::cli
