#pragma once

#include "bayestree/back_substitution.h"
#include "nonlinear/live_graph.h"
#include "nonlinear/probe.h"

namespace bonsam::nonlinear {

/// Judges the step that a pass of back-substitution has just made by the true error, and where that has risen, takes
/// it back to a dogleg step (Powell, 1970). Only the variables of that pass and their factors are looked at.
class TrustRegion {
 public:
  struct Outcome {
    bool isShortened = false;
    double decrease = 0;       ///< Of the error.
    double modelDecrease = 0;  ///< That the full step promised.
    bool isForced = false;     ///< Constraints had to be met, whatever that did to the error.
  };

  TrustRegion(LiveGraph& graph, Probe& probe) : graph_(&graph), probe_(&probe) {}

  /// The pass must have kept its previous steps.
  /// @param radius If given, the Euclidean radius to keep within, which is adapted. Otherwise the full step is tried
  ///        first, and lengths are measured by stiffness, so that units do not matter.
  Outcome limit(const bayestree::BackSubstitution& pass, double* radius);

 private:
  struct Errors {
    double actual = 0;
    double model = 0;
  };

  void gather(const bayestree::BackSubstitution& pass, bool isEuclidean);
  /// Sets the steps to the previous ones plus these multiples of the two directions.
  void moveTo(double alongCauchy, double alongNewton);
  Errors evaluate(bool mustBeFinite = false);
  void findCauchyStep();
  void moveToDoglegPoint(double radius);
  [[nodiscard]] double dot(const Buffer<double>& a, const Buffer<double>& b) const;

  LiveGraph* graph_;
  Probe* probe_;
  Buffer<VariableId> moving_;
  Buffer<FactorId> factors_;
  bayestree::ChunkedArray<VariableId, std::uint32_t> indexOf_;  // Into `moving_`; valid if it points back.
  Buffer<std::size_t> offsets_;
  Buffer<double> previous_, newton_, cauchy_, metric_, step_;  // For each moving scalar.
};

}  // namespace bonsam::nonlinear
