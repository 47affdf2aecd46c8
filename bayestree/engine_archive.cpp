#include <algorithm>

#include "bayestree/engine.h"
#include "bayestree/storage/preset_ids.h"
#include "bayestree/storage/state_archive.h"
#include "bayestree/tree_archive.h"

namespace bonsam::bayestree {
namespace {

void requireDistinctBirths(const Forest& forest, std::uint64_t next) {
  constexpr std::uint64_t kMostBirths = std::uint64_t{1} << 60U;  // Their differences must not overflow.
  std::vector<std::uint64_t> births{next};
  forest.variables.forEach([&](VariableId id) { births.push_back(forest.variables[id].birth); });
  std::sort(births.begin(), births.end());
  ByteReader::require(
      next < kMostBirths && births.back() == next && std::adjacent_find(births.begin(), births.end()) == births.end(),
      "the variables' ages are impossible");
}

}  // namespace

void Engine::presetIds(const std::vector<VariableId>& variables, const std::vector<FactorId>& factors) {
  bayestree::presetIds(forest_.variables, journal(), variables);
  bayestree::presetIds(forest_.factors, journal(), factors);
}

void Engine::archive(StateArchive& archive) {
  history_.archive(archive);
  forest_.variables.forEach([&](VariableId id) { forest_.variables[id].archive(archive); });
  if (archive.isLoading()) {
    requireDistinctBirths(forest_, history_.births);
    readTrees(archive.in(), forest_, numeric_);
    forgetChanges();
  } else {
    writeTrees(archive.out(), forest_);
  }
  forest_.archive(archive);
}

}  // namespace bonsam::bayestree
