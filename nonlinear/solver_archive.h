#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bonsam/nonlinear/isam2.h"

namespace bonsam::bayestree {
class StateArchive;
}

namespace bonsam::nonlinear {

class Solver;

/// A solver as plain data.
struct SolverImage {
  struct Variable {
    Key key = 0;
    std::vector<double> step;  ///< From the linearization point to the estimate.
    std::vector<int> fixedAxes;
  };
  struct Factor {
    FactorHandle handle;
    NonlinearFactor::shared_ptr factor;
    std::optional<double> weight;  ///< Of a robust factor, in its present linearization.
  };

  ISAM2Params params;
  std::uint64_t updates = 0;
  double radius = 0;  ///< Of the trust region.

  std::vector<Variable> variables;  ///< Oldest first.
  Values points;                    ///< The linearization point.
  Values frozenPoints;              ///< Of the variables whose Jacobians are frozen.

  std::vector<Factor> factors;
  /// These two decide the handles to come.
  std::uint32_t lastSerial = 0;
  std::vector<std::uint32_t> freeSlots;

  /// What only a bit-identical continuation needs. It may be empty, damaged or another version's.
  std::string engineState;
};

/// Takes a solver apart and puts it together again.
class SolverArchive {
 public:
  struct Restored {
    ISAM2 solver;
    bool isBitIdentical;
  };

  static SolverImage capture(const ISAM2& isam);
  /// Nothing in the image is trusted. @throws Error if what it says, apart from `engineState`, is impossible.
  static Restored restore(const SolverImage& image);

 private:
  static void archiveEngineState(Solver& solver, bayestree::StateArchive& archive);
  static void addGraph(Solver& solver, const SolverImage& image);
  static void resume(Solver& solver, const SolverImage& image);
  static void rebuild(Solver& solver, const SolverImage& image);
};

}  // namespace bonsam::nonlinear
