#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bayestree/back_substitution.h"
#include "bayestree/covariance_cache.h"
#include "bayestree/detached_top.h"
#include "bayestree/forest.h"
#include "bayestree/numeric.h"
#include "bayestree/ordering.h"
#include "bayestree/ordering_policy.h"
#include "bayestree/parallel.h"
#include "bayestree/symbolic.h"
#include "bonsam/core/linearization.h"

namespace bonsam::bayestree {

class StateArchive;

struct EngineOptions {
  bool forcesQr = false;
  Merging merging = Merging::ForSpeed;
  int threads = 0;
  bool keepsOrder = false;  ///< New numbers alone never lead to a new ordering.
  /// New numbers are written over the old, which halves the memory that they pass through. A rollback then restores
  /// only the structure: all factors must be given their rows again.
  bool overwritesNumbers = false;
};

struct EliminationReport {
  std::size_t variables = 0;
  bool usedQr = false;
};

/// A sparse linear least-squares problem that is kept factorized as it changes.
///
/// Changes are collected, and `eliminate` then brings the forest up to date with all of them at once. Everything goes
/// through the journal: after a throw, `rollBack` restores an earlier savepoint. Savepoints and copies may be made only
/// while no changes are waiting.
class Engine {
 public:
  explicit Engine(const EngineOptions& options = {});
  Engine(const Engine& other);
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const Forest& forest() const { return forest_; }
  Journal& journal() { return forest_.journal; }
  Threads& threads() { return threads_; }
  BackSubstitution& backSubstitution() { return backSubstitution_; }
  [[nodiscard]] CovarianceCache& covariances() const { return covariances_; }
  void rollBack(const Journal::Savepoint& savepoint) noexcept;

  VariableId addVariable(int dim);
  /// Its factors must have been removed.
  void removeVariable(VariableId id);
  /// A factor on distinct variables, with no rows yet. Unless told, it is an anchor if it has one variable.
  FactorId addFactor(Span<const VariableId> variables) { return addFactor(variables, variables.size() == 1); }
  FactorId addFactor(Span<const VariableId> variables, bool isAnchor);
  void removeFactor(FactorId id);

  /// Appends the factors of `variables`, each once, leaving out those added since the last elimination. It reads only
  /// cliques that hold one of the variables.
  void collectFactors(Span<const VariableId> variables, Buffer<FactorId>& factors);

  /// Room for the rows of a factor that is new or was collected since the last elimination. Fill it, then `setRows`.
  Linearization replaceRows(FactorId id, int capacity);
  void setRows(FactorId id, const Linearization& rows);

  /// Sets a variable's step, or with null zeroes it. The next pass of back-substitution solves for it again.
  void overwriteStep(VariableId id, const double* step);

  [[nodiscard]] bool hasChanges() const {
    return !observed_.empty() || !staleFactors_.empty() || !newVariables_.empty();
  }
  /// @param order If given, all variables, in the order to eliminate them in.
  EliminationReport eliminate(Span<const VariableId> order = {});

  /// Makes a new engine give these ids to its next variables and factors. See `presetIds`.
  void presetIds(const std::vector<VariableId>& variables, const std::vector<FactorId>& factors);
  /// All state but the variables and factors. Loading takes the place of the first `eliminate`, once those have been
  /// added under their old ids. It is outside the journal: after a FormatError the engine can only be destroyed.
  void archive(StateArchive& archive);

 private:
  void markPath(CliqueId from, Stamp mark, Stamp stopAt, Buffer<CliqueId>& path);
  void findAffectedCliques(bool all);
  [[nodiscard]] bool paysToReorderStale() const;
  bool releaseRoots();
  void renew(CliqueId id);
  void regrowTop(Span<const VariableId> order);
  bool findUnanchored();
  void forgetChanges() noexcept;

  EngineOptions options_;
  const Kernels* kernels_ = &selectKernels();
  Forest forest_;
  Threads threads_;

  struct History {
    std::uint64_t births = 0;
    double workSinceReorder = 0;
    double workPerVariable = 0;  ///< Of the whole forest, when it was last ordered as one.

    template <class Archive>
    void archive(Archive& archive) {
      archive.allFieldsOf(*this, births, workSinceReorder, workPerVariable);
    }
  } history_;

  mutable CovarianceCache covariances_{forest_, *kernels_, history_.births};

  // The changes that are waiting.
  Buffer<VariableId> newVariables_, observed_, held_;
  Buffer<FactorId> newFactors_, staleFactors_;

  // Workspace.
  Stamp detachedMark_ = 0;
  Buffer<CliqueId> detached_, stale_, roots_, stack_;
  Buffer<int> givenOrder_, givenGroups_;
  DetachedTop top_;
  OrderingPolicy policy_;
  Orderer orderer_{*kernels_};
  SymbolicElimination symbolic_;
  NumericElimination numeric_{forest_, *kernels_};
  BackSubstitution backSubstitution_{forest_, *kernels_};
};

}  // namespace bonsam::bayestree
