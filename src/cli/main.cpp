#include <array>
#include <exception>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include "src/cli/arguments.h"
#include "src/cli/commands.h"

namespace bonsam::cli {
namespace {

enum ExitStatus { Done = 0, Failed = 1, WrongUsage = 2 };

struct Command {
  std::string_view name;
  std::string_view purpose;
  void (*run)(const std::vector<std::string>& words);
};

constexpr std::array kCommands{
    Command{"replay", "solve a graph file step by step, as a robot would have", replayCommand},
    Command{"optimize", "solve a whole graph file at once, from any start", optimizeCommand},
    Command{"generate", "write a simulated graph file", generateCommand},
};

void printHelp() {
  std::cout << "Usage: bonsam COMMAND FILE [OPTION...]\nIncremental smoothing and mapping.\n\nCommands:\n";
  for (const Command& command : kCommands)
    std::cout << "  " << std::left << std::setw(10) << command.name << command.purpose << '\n';
  std::cout << "\n'bonsam COMMAND --help' lists a command's options; 'bonsam --version' prints the version.\n"
               "Exit status: 0 done, 1 the input or the run failed, 2 wrong usage.\n";
}

void dispatch(const std::vector<std::string>& words) {
  if (words.empty()) throw UsageError("name a command");
  for (const Command& command : kCommands)
    if (command.name == words[0]) return command.run({words.begin() + 1, words.end()});
  if (words[0] == "--help" || words[0] == "-h")
    printHelp();
  else if (words[0] == "--version")
    std::cout << "bonsam " BONSAM_VERSION "\n";
  else
    throw UsageError("unknown command '" + words[0] + "'");
}

ExitStatus runProgram(const std::vector<std::string>& words) {
  try {
    dispatch(words);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
    return Done;
  } catch (const UsageError& error) {
    std::cerr << "bonsam: " << error.what() << ". See 'bonsam --help' and 'bonsam COMMAND --help'.\n";
    return WrongUsage;
  } catch (const std::exception& error) {
    std::cerr << "bonsam: " << error.what() << '\n';
    return Failed;
  }
}

}  // namespace
}  // namespace bonsam::cli

int main(int argc, char** argv) { return bonsam::cli::runProgram({argv + 1, argv + argc}); }
