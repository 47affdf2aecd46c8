#include "tests/src/program_fixture.h"

namespace bonsam::test {
namespace {

class ResumeCommand : public ProgramFixture {
 protected:
  void SetUp() override {
    ProgramFixture::SetUp();
    succeed("generate world --world landmarks --poses 200");
  }

  void expectRefusal(const std::string& arguments, const std::string& cause) const {
    const Outcome outcome = run("replay " + arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
  }
};

TEST_F(ResumeCommand, EndsOnTheSameBytesAsAStraightRun) {
  for (const std::string options : {"", " --pattern frontend --weak-anchor", " --relinearize-threshold 0.01 --qr"}) {
    succeed("replay world --output straight" + options);
    succeed("replay world --steps 70 --save state" + options);
    succeed("replay world --resume state --steps 130 --save state");
    const nlohmann::json report = replay("world --resume state --output resumed");
    EXPECT_EQ(report.at("resumed_after"), 130);
    EXPECT_EQ(report.at("steps"), 200);
    EXPECT_TRUE(load("resumed") == load("straight")) << options;
  }
}

TEST_F(ResumeCommand, RefusesWhatItCannotGoOnFrom) {
  succeed("replay world --steps 100 --save state");
  succeed("generate other --world landmarks --poses 200 --seed 2");
  save("cut", load("state").substr(0, 500));
  expectRefusal("other --resume state", "different graph");
  expectRefusal("world --resume state --steps 50", "after step 100");
  expectRefusal("world --resume state --qr", "--qr differs");
  expectRefusal("world --resume cut", "truncated");
  expectRefusal("world --resume world", "not a Bonsam checkpoint");
}

}  // namespace
}  // namespace bonsam::test
