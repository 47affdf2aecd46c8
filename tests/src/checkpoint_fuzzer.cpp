// A libFuzzer target: any bytes are either refused with an Error, or give a solver that can be used and saved again.
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

#include "bonsam/io/window_checkpoint.h"
#include "tests/src/checkpoint_parts.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace bonsam::test {
namespace {

const CheckpointTypes& libraryTypes() {
  static const CheckpointTypes types;
  return types;
}

Checkpoint decode(std::string_view bytes) { return decodeCheckpoint(bytes, libraryTypes(), 1); }

void exercise(ISAM2& isam) {
  const KeyVector keys = isam.calculateEstimate().keys();
  static_cast<void>(isam.error());
  static_cast<void>(isam.diagnose());
  for (const Key key : keys) static_cast<void>(isam.marginalCovariance(key));
  isam.update();
  if (isam.factorCount() == 0) return;
  ISAM2Edit edit;
  edit.removeFactors = {isam.factorHandles().back()};
  edit.newFactors.push_back(isam.factor(isam.factorHandles().front()));
  isam.update(edit);
  ISAM2Edit removal;
  removal.removeVariables = {keys[keys.size() / 2]};
  isam.update(removal);
  isam.converge(2);
}

void mutate(std::string& bytes) {
  constexpr std::size_t kRoom = 64;
  const std::size_t size = bytes.size();
  bytes.resize(size + kRoom);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

/// Mostly changes one section under a valid checksum. Now and then it saves anew, for an engine section that fits.
std::string mutated(std::string bytes, unsigned choice) {
  try {
    if (choice % 32 == 0) {
      Checkpoint checkpoint = decode(bytes);
      if (choice % 64 == 0) exercise(checkpoint.solver);
      return encodeCheckpoint(checkpoint.solver, libraryTypes(), checkpoint.attachments);
    }
    if (choice % 32 > 1) {
      CheckpointParts parts(bytes);
      const bool isAttachment = choice % 32 == 2 && !parts.attachments.empty();
      mutate(isAttachment ? parts.attachments.begin()->second : choice % 2 == 0 ? parts.solver : parts.engine);
      return parts.joined();
    }
  } catch (const Error&) {  // Then it is changed as plain bytes.
  }
  mutate(bytes);
  return bytes;
}

}  // namespace
}  // namespace bonsam::test

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  char* text = reinterpret_cast<char*>(data);
  return bonsam::test::mutated({text, size}, std::minstd_rand(seed)()).copy(text, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bonsam;
  std::string savedAgain;
  try {
    Checkpoint checkpoint = test::decode({reinterpret_cast<const char*>(data), size});
    savedAgain = encodeCheckpoint(checkpoint.solver, test::libraryTypes());
    if (checkpoint.attachments.count("bonsam.window") > 0) restoreSmoother(Checkpoint(checkpoint)).update();
    test::exercise(checkpoint.solver);
  } catch (const Error&) {  // A refusal is a right answer.
  }
  if (!savedAgain.empty()) test::decode(savedAgain);  // What was saved must load: a throw here is a finding.
  return 0;
}
