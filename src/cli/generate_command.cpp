#include <iostream>
#include <nlohmann/json.hpp>

#include "src/cli/arguments.h"
#include "src/cli/commands.h"
#include "src/cli/worlds.h"

namespace bonsam::cli {
namespace {

po::options_description describeGenerate() {
  po::options_description options(
      "Usage: bonsam generate OUT [OPTION...]\n"
      "Writes a simulated graph as g2o. The same options give the same bytes.\n\nOptions",
      kHelpWidth);
  // clang-format off
  options.add_options()
      ("world", takes("NAME"), "manhattan (default), sphere, landmarks or chain")
      ("poses", takes("N"), "the number of poses (default 3500)")
      ("seed", takes("S"), "the seed of the path and the noise (default 0)")
      ("noise", takes("SCALE"), "multiplies every standard deviation (default 1)")
      ("loop-density", takes("P"), "the chance that a possible loop closure or sighting is measured (default 1)")
      ("truth", takes("FILE"), "also write the true vertices, as g2o")
      ("json", "print one JSON object in place of the summary");
  // clang-format on
  return options;
}

WorldOptions worldOptions(const Arguments& arguments) {
  WorldOptions options;
  options.layout = arguments
                       .choice<Layout>("world", {{"manhattan", Layout::Manhattan},
                                                 {"sphere", Layout::Sphere},
                                                 {"landmarks", Layout::Landmarks},
                                                 {"chain", Layout::Chain}})
                       .value_or(options.layout);
  options.poses = arguments.whole("poses", 1, WorldOptions::kMostPoses).value_or(options.poses);
  options.seed = arguments.whole("seed", 0, std::numeric_limits<std::uint64_t>::max()).value_or(options.seed);
  options.noise =
      arguments.number("noise", WorldOptions::kLeastNoise, WorldOptions::kMostNoise).value_or(options.noise);
  options.loopDensity = arguments.number("loop-density", 0, 1).value_or(options.loopDensity);
  return options;
}

}  // namespace

void generateCommand(const std::vector<std::string>& words) {
  po::options_description description = describeGenerate();
  const Arguments arguments(words, description);
  if (arguments.has("help")) {
    std::cout << description;
    return;
  }
  const std::string file = arguments.file();
  const World world = simulateWorld(worldOptions(arguments));
  writeG2o(file, world.graph);
  if (const auto truthFile = arguments.text("truth")) writeG2o(*truthFile, world.truth);

  const std::size_t variables = world.graph.vertices.size();
  const std::size_t factors = world.graph.measurements.size();
  if (arguments.has("json"))
    std::cout << nlohmann::json{{"variables", variables}, {"factors", factors}}.dump(2) << '\n';
  else
    std::cout << "wrote " << variables << " vertices and " << factors << " measurements to " << file << '\n';
}

}  // namespace bonsam::cli
