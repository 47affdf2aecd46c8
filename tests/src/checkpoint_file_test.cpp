#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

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

TEST_F(CheckpointFile, Version1StaysReadable) {
  Checkpoint checkpoint = loadCheckpoint(BONSAM_VERSION_1);
  EXPECT_EQ(checkpoint.attachments.at("note"), "version 1");
  IncrementalFixedLagSmoother smoother = restoreSmoother(std::move(checkpoint));
  EXPECT_EQ(smoother.timestamps(), (IncrementalFixedLagSmoother::KeyTimestampMap{{24, 1.0}, {25, 2.0}, {26, 3.0}}));

  const ISAM2& loaded = smoother.getISAM2();
  const ISAM2 fresh = withOneOfEach(ISAM2(unusualParams()));
  const Values point = fresh.calculateEstimate();
  EXPECT_EQ(fieldsOf(loaded.params()), fieldsOf(unusualParams()));
  expectNear(loaded.calculateEstimate(), point, 0.1);
  ASSERT_EQ(loaded.factorHandles(), fresh.factorHandles());
  for (const FactorHandle handle : fresh.factorHandles()) {
    EXPECT_EQ(loaded.factor(handle)->describe(), fresh.factor(handle)->describe());
    EXPECT_NEAR(loaded.factor(handle)->error(point), fresh.factor(handle)->error(point), 1e-9);
  }
  EXPECT_NEAR(loaded.marginalCovariance(1)(2, 2), 0, 1e-12);

  // Variable 25 has priors of 9 and 3, and a marginal factor that says 3 with a weight of 4. The lag is 5.
  smoother.converge();
  const Values departed = smoother.update(Step(), {{26, 7.5}}).marginalized;
  EXPECT_EQ(departed.keys(), KeyVector{25});
  EXPECT_NEAR(departed.at<double>(25), 4, 1e-6);
}

TEST_F(CheckpointFile, S30SaveLoadGoOn) {
  const auto marginalizedLoop = [](bool isRobust) {
    ISAM2 isam = chain(unusualParams());
    closeLoop(isam);
    if (isRobust) Step().between(X(2), X(3), 4.0, cauchy(sigma(1))).into(isam);
    isam.marginalize({X(1)});
    isam.marginalize({X(0)});
    return isam;
  };
  // The new process runs this test from its start, but loads what the first one saved.
  constexpr const char* kFolder = "BONSAM_TEST_SAVED_IN";
  if (std::getenv(kFolder) == nullptr) {
    saveCheckpoint(path("plain"), marginalizedLoop(false));
    saveCheckpoint(path("robust"), marginalizedLoop(true));
    setenv(kFolder, folder().c_str(), 1);
  }
  const auto goOn = [&] {
    TearDown();
    bool agrees = true;
    for (const bool isRobust : {false, true}) {
      const std::filesystem::path file = std::filesystem::path(std::getenv(kFolder)) / (isRobust ? "robust" : "plain");
      ISAM2 loaded = loadCheckpoint(file, typesOfThisProgram()).solver;
      ISAM2 saved = marginalizedLoop(isRobust);
      for (ISAM2* isam : {&loaded, &saved}) Step().prior(X(3), 4.4).into(*isam);
      agrees &= fingerprint(loaded) == fingerprint(saved);
      agrees &= isRobust || std::abs(loaded.calculateEstimate<double>(X(3)) - 4) < 1e-9;
    }
    std::_Exit(agrees ? 0 : 1);
  };
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(goOn(), testing::ExitedWithCode(0), "");
  unsetenv(kFolder);
  EXPECT_THAT(loadingOf(load("plain").substr(0, 200)), refusesWith<FileError>("truncated"));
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
