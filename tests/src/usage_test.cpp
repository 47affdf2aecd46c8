#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

using testing::HasSubstr;

class Usage : public ProgramFixture {
 protected:
  void expectFailure(const std::string& arguments, int status, const std::string& cause) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
  }
};

TEST_F(Usage, HelpGoesToStandardOutput) {
  for (const auto& [arguments, word] : {std::pair{"--help", "generate"}, std::pair{"replay --help", "--wildfire"},
                                        std::pair{"generate -h", "--seed"}, std::pair{"--version", "bonsam 0."}}) {
    succeed(arguments);
    EXPECT_THAT(load("out"), HasSubstr(word));
  }
}

TEST_F(Usage, WrongUsageEndsWithStatusTwo) {
  expectFailure("", 2, "name a command");
  expectFailure("solve", 2, "unknown command 'solve'");
  expectFailure("replay", 2, "name one file");
  expectFailure("replay a b", 2, "name one file");
  expectFailure("replay a --conv", 2, "--conv");
  expectFailure("replay a --steps", 2, "--steps");
  expectFailure("replay a --steps 0", 2, "--steps is '0'");
  expectFailure("replay a --steps=-1", 2, "--steps is '-1'");
  expectFailure("replay a --relinearize-skip 1.5", 2, "a whole number");
  expectFailure("replay a --wildfire nan", 2, "--wildfire is 'nan'");
  expectFailure("replay a --pattern fast", 2, "plain, frontend");
  expectFailure("replay a --dialect ceres", 2, "g2o, gtsam, isam, toro");
  expectFailure("optimize a --method newton", 2, "gauss-newton, levenberg-marquardt, dogleg");
  expectFailure("generate a --world moon", 2, "manhattan, sphere, landmarks, chain");
  expectFailure("generate a --loop-density 2", 2, "from 0 to 1");
}

TEST_F(Usage, BadInputOrOutputEndsWithStatusOne) {
  save("good", "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n");
  save("cut", load("good") + "EDGE_SE2 1 2 1");
  save("points", "VERTEX_XY 0 1 1\n");
  expectFailure("replay missing --json", 1, "missing: cannot read");
  expectFailure("replay cut --json", 1, "cut:2: the line is cut off");
  expectFailure("replay points", 1, "no pose");
  expectFailure("optimize points", 1, "no pose");
  expectFailure("optimize good --start vertices", 1, "pose 0 has no vertex");
  expectFailure("replay good --output no/folder", 1, "no/folder: cannot write");
  expectFailure("replay good >&-", 1, "standard output");
  expectFailure("generate no/folder", 1, "no/folder: cannot write");
}

}  // namespace
}  // namespace bonsam::test
