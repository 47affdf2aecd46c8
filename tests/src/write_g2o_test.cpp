#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <iomanip>
#include <iterator>
#include <random>

#include "tests/src/file_fixture.h"

namespace bonsam::test {
namespace {

using testing::HasSubstr;
using WriteG2o = FileFixture;

GraphFile onePoint(double x) { return {Dialect::G2o, {{GraphFile::Kind::Point2, 1, {x, 2}}}, {}, {}}; }

TEST_F(WriteG2o, UsesG2osTagsAndMeanings) {
  writeG2o(path("out"),
           parse("ODOMETRY 0 1 1 2 3 4 0 0 4 0 5\nLANDMARK 1 1 0.1 0.2 2 0 3\nVERTEX2 0 1 2 3", Dialect::Isam));
  EXPECT_EQ(load("out"), "VERTEX_SE2 0 1 2 3\nEDGE_SE2 0 1 1 2 3 16 0 0 16 0 25\nEDGE_SE2_XY 1 1 0.1 0.2 4 0 9\n");
}

TEST_F(WriteG2o, RoundTripsExactly) {
  std::mt19937_64 random(1);
  std::ostringstream text;
  const auto appendNumbers = [&](int count) {
    for (int i = 0; i < count; ++i) text << ' ' << std::setprecision(17) << std::normal_distribution()(random);
  };
  for (int i = 0; i < 500; ++i) {
    text << "\nVERTEX_SE3:QUAT " << random();
    appendNumbers(7);
    text << "\nEDGE3 " << random() << ' ' << i;
    appendNumbers(6 + 21);
  }
  const GraphFile graph = parse(text.str(), Dialect::Isam);
  writeG2o(path("out"), graph);
  expectSameGraph(readGraph(path("out")), graph);
}

TEST_F(WriteG2o, LeavesTheOldFileWholeIfTheDiskFills) {
  save("out", "old");
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit tiny{8, original.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  EXPECT_THROW(writeG2o(path("out"), onePoint(1)), FileError);
  setrlimit(RLIMIT_FSIZE, &original);
  std::signal(SIGXFSZ, handler);

  EXPECT_EQ(load("out"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder()), {}), 1);
}

TEST_F(WriteG2o, RefusesWhatCouldNotBeReadBack) {
  EXPECT_THAT([&] { writeG2o(path("out"), onePoint(NAN)); },
              testing::ThrowsMessage<FileError>(HasSubstr("not finite")));
  EXPECT_FALSE(std::filesystem::exists(path("out")));
  EXPECT_THROW(writeG2o(path("no/folder"), onePoint(1)), FileError);
  EXPECT_THROW(writeG2o(folder(), onePoint(1)), FileError);
}

TEST_F(WriteG2o, KeepsALinkAndItsTargetsPermissions) {
  namespace fs = std::filesystem;
  save("target", "old");
  fs::permissions(path("target"), fs::perms::owner_all);
  fs::create_symlink("target", path("link"));
  writeG2o(path("link"), onePoint(1));
  EXPECT_EQ(load("target"), "VERTEX_XY 1 1 2\n");
  EXPECT_EQ(fs::status(path("target")).permissions(), fs::perms::owner_all);
}

}  // namespace
}  // namespace bonsam::test
