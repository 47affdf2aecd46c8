#pragma once

#include "bayestree/forest.h"
#include "bayestree/kernels/kernels.h"
#include "bayestree/storage/buffer.h"

namespace bonsam::bayestree {

/// How far a variable may move on any axis before the cliques below are solved again. The default is not at all.
struct Wildfire {
  double squaredChange = 0;
  double cost = 0;  ///< The squared change times the axis's stiffness.
  /// A rough pass leaves its cliques marked, and the next pass that is not rough solves them again.
  bool isRough = false;
};

struct SolvedVariable {
  VariableId id;
  bool isPublished;         ///< It has moved past the threshold, so the cliques below were solved too.
  const double* stiffness;  ///< For each axis; valid until the next elimination.
};

/// One pass of the partial state update. It can be taken a path at a time, in any order, with the same result.
///
/// A clique is solved if its solution is less current than the pass makes it, or if a variable of its separator is
/// published in this pass. A variable is compared with the value that it was last published at, so small changes
/// cannot add up unseen.
class BackSubstitution {
 public:
  BackSubstitution(Forest& forest, const Kernels& kernels) : forest_(&forest), kernels_(&kernels) {}

  void begin(Wildfire wildfire, bool keepsPreviousSteps = false);
  void solveAll();
  /// Brings one variable up to date, at the cost of the part of its path that this pass has not yet seen.
  void solvePathTo(VariableId variable);

  /// What this pass has solved so far.
  [[nodiscard]] Span<const SolvedVariable> solved() const { return solved_; }
  /// The steps that `solved()` had before, end to end, if they are kept.
  [[nodiscard]] Span<const double> previousSteps() const { return previous_; }

 private:
  /// Returns whether this pass solves the clique. Its parent must have been visited.
  bool visit(CliqueId id);
  void solve(const Clique& clique);

  Forest* forest_;
  const Kernels* kernels_;
  Wildfire wildfire_;
  bool keepsPreviousSteps_ = false;
  Stamp skipped_ = 0;  // The two verdicts of this pass.
  Stamp pass_ = 0;
  Buffer<SolvedVariable> solved_;
  Buffer<double> previous_, x_;
  Buffer<CliqueId> stack_;
};

}  // namespace bonsam::bayestree
