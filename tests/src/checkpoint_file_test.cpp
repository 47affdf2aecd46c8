#include <sys/resource.h>

#include <csignal>

#include "tests/src/checkpoint_samples.h"
#include "tests/src/file_fixture.h"

namespace bonsam::scenes {
namespace {

class CheckpointFile : public test::FileFixture {
 protected:
  [[nodiscard]] auto loadingOf(const std::string& bytes) const {
    save("state", bytes);
    return [this] { return loadCheckpoint(path("state")); };
  }

  /// Saves the chain, and returns a call that saves more than the files of its process may hold.
  [[nodiscard]] auto oversizedSave() const {
    saveCheckpoint(path("state"), chain());
    return [this] {
      const rlimit size{1000, 1000};
      const rlimit core{0, 0};
      setrlimit(RLIMIT_FSIZE, &size);
      setrlimit(RLIMIT_CORE, &core);
      saveCheckpoint(path("state"), ISAM2(), {}, {{"map", std::string(100000, 'x')}});
    };
  }
};

TEST_F(CheckpointFile, ErrorsNameTheFileAndTheCause) {
  const std::string whole = encodeCheckpoint(chain());
  std::string damaged = whole;
  damaged[100] ^= 1;
  EXPECT_THAT([&] { return loadCheckpoint(path("absent")); }, refusesWith<FileError>("absent", "No such file"));
  EXPECT_THAT([&] { return loadCheckpoint(folder()); }, refusesWith<FileError>("directory"));
  EXPECT_THAT(loadingOf(""), refusesWith<FileError>("state", "empty"));
  EXPECT_THAT(loadingOf("VERTEX_SE2 0 0 0 0\n"), refusesWith<FileError>("not a Bonsam checkpoint"));
  EXPECT_THAT(loadingOf(whole.substr(0, 100)), refusesWith<FileError>("truncated", "100"));
  EXPECT_THAT(loadingOf(whole + "x"), refusesWith<FileError>("corrupt"));
  EXPECT_THAT(loadingOf(damaged), refusesWith<FileError>("checksum"));
  EXPECT_THAT(loadingOf(test::CheckpointParts(whole).joined(2)), refusesWith<FileError>("version 2", "newer"));
  EXPECT_THAT([&] { saveCheckpoint(path("absent/state"), chain()); }, refusesWith<FileError>("absent/state"));
}

TEST_F(CheckpointFile, EveryCutAndEveryChangedByteIsRefused) {
  const CheckpointTypes types;
  const std::string whole = encodeCheckpoint(chain());
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] = static_cast<char>(damaged[i] ^ 1 << i % 8);
    EXPECT_THROW(static_cast<void>(decodeCheckpoint(damaged, types)), FormatError) << i;
    EXPECT_THROW(static_cast<void>(decodeCheckpoint(whole.substr(0, i), types)), FormatError) << i;
  }
}

TEST_F(CheckpointFile, AKillWhileSavingLeavesTheEarlierFile) {
  const auto saveTooMuch = oversizedSave();
  EXPECT_EXIT(saveTooMuch(), testing::KilledBySignal(SIGXFSZ), "");
  expectChain(loadCheckpoint(path("state")).solver);
}

TEST_F(CheckpointFile, AFullDiskLeavesTheEarlierFileAndNoOther) {
  const auto saveTooMuch = oversizedSave();
  const auto reportFailure = [&] {
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      saveTooMuch();
    } catch (const FileError& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(1);
    }
  };
  EXPECT_EXIT(reportFailure(), testing::ExitedWithCode(1), "state.*cannot write");
  expectChain(loadCheckpoint(path("state")).solver);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder()), {}), 1);
}

}  // namespace
}  // namespace bonsam::scenes
