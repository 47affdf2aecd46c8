#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "tests/src/file_fixture.h"

namespace bonsam::test {

/// Runs the bonsam command in the test's folder.
class ProgramFixture : public FileFixture {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string err;
  };

  [[nodiscard]] Outcome run(const std::string& arguments) const {
    const std::string command = "cd '" + folder().string() + "' && '" BONSAM_PROGRAM "' >out 2>err " + arguments;
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, load("out"), load("err")};
  }

  void succeed(const std::string& arguments) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments;
    EXPECT_EQ(outcome.err, "") << arguments;
  }

  [[nodiscard]] nlohmann::json printedJson(const std::string& command, const std::string& arguments) const {
    succeed(command + " --json " + arguments);
    return nlohmann::json::parse(load("out"));
  }
  [[nodiscard]] nlohmann::json replay(const std::string& arguments) const { return printedJson("replay", arguments); }
  [[nodiscard]] nlohmann::json optimize(const std::string& arguments) const {
    return printedJson("optimize", arguments);
  }

  [[nodiscard]] double figure(const std::string& name, const std::string& arguments) const {
    return replay(arguments).at(name);
  }
};

}  // namespace bonsam::test
