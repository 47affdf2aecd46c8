#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bayestree/fixed_dimension.h"
#include "bayestree/storage/state_archive.h"
#include "nonlinear/relinearization_rule.h"

namespace bonsam::nonlinear {
namespace {

using bayestree::ChunkedArray;
using bayestree::JournaledList;
using bayestree::SolvedVariable;
using bayestree::StateArchive;

// A factor's model error is the squared distance of its true residual from the linear model's. All these limits are in
// units of `residualScale`.

/// The mean model error that is put up with. It is about the share by which chi2 then exceeds the optimum.
constexpr double kMeanError = 0.002;
/// One factor's model error that makes its variables due. In a large map, the mean would not notice it.
constexpr double kLocalError = 1;
/// A model error at which the step itself is in doubt.
constexpr double kWildError = 1000;
/// Factors are measured again once a variable's step has changed by this share of itself, and by this cost beyond.
constexpr double kWatchedShare = 0.35;
constexpr double kWatchedCost = 5;

class MeasuredRule : public RelinearizationRule {
 public:
  MeasuredRule() = default;
  MeasuredRule(const MeasuredRule& other)
      : RelinearizationRule(other),
        watches_(other.watches_),
        displaced_(other.displaced_),
        errors_(other.errors_),
        unmeasured_(other.unmeasured_),
        total_(other.total_) {}

  [[nodiscard]] std::unique_ptr<RelinearizationRule> clone() const override {
    return std::make_unique<MeasuredRule>(*this);
  }

  void noteRestart(LiveGraph& graph, VariableId id) override {
    Watch& watch = graph.journal().save(watches_.reach(id));
    watch.step = {};
    watch.displacement = 0;
  }

  void noteLinearized(LiveGraph& graph, Span<const FactorId> factors) override {
    graph.journal().save(total_);
    for (const FactorId id : factors) {
      errors_.reach(id);
      setError(graph, id, 0);
      // A fresh linearization is exact only at the linearization point.
      if (anyMember(graph.forest().factors[id].members(), [&](VariableId member) { return isDisplaced(member); })) {
        unmeasured_.push_back(graph.journal(), id);
      }
    }
  }

  Assessment assess(LiveGraph& graph, Probe& probe, Span<const SolvedVariable> solved) override {
    const double scale = residualScale(graph);
    const double allowance = kMeanError * scale * static_cast<double>(graph.terms().size());
    collectSuspects(graph, solved, scale);
    graph.journal().save(total_);
    probe.forget();
    double worst = 0;
    for (const FactorId id : suspectFactors_) {
      if (graph.termOf(id) == TermId::None) continue;
      const double error = measure(graph, probe, id, scale);
      setError(graph, id, error);
      worst = std::max(worst, error);
      if (error > kLocalError * scale) enqueueMembers(graph, id);
    }
    const bool isUrgent = total_.error > allowance;
    if (isUrgent) enqueueDisplaced(graph);
    return {isUrgent, worst > kWildError * scale};
  }

 private:
  /// A variable's step when its factors were last measured. Axes past these share a place.
  struct Watch {
    std::array<float, 6> step{};
    float displacement = 0;  ///< The step's squared length, each axis weighted by its stiffness.
    bool isListed = false;   ///< In `displaced_`.

    void archive(StateArchive& archive) { archive.allFieldsOf(*this, step, displacement, isListed); }
  };

  struct Total {
    double error = 0;
    std::size_t factors = 0;  ///< That have an error. With the last of them, the sum's rounding goes too.

    void archive(StateArchive& archive) { archive.allFieldsOf(*this, error, factors); }
  };

  [[nodiscard]] bool isDisplaced(VariableId id) const { return watches_[id].displacement > 0; }

  /// Finds the factors whose error may have changed.
  void collectSuspects(LiveGraph& graph, Span<const SolvedVariable> solved, double scale) {
    suspects_.clear();
    for (const SolvedVariable& variable : solved) {
      if (variable.isPublished && hasLeftItsWatch(graph, variable, scale)) suspects_.push_back(variable.id);
    }
    suspectFactors_.clear();
    graph.engine().collectFactors(suspects_, suspectFactors_);
    for (std::size_t i = 0; i < unmeasured_.size(); ++i) {
      if (graph.forest().factors.contains(unmeasured_[i])) suspectFactors_.push_back(unmeasured_[i]);
    }
    unmeasured_.clear(graph.journal());
  }

  bool hasLeftItsWatch(LiveGraph& graph, const SolvedVariable& solved, double scale) {
    const bayestree::Variable& variable = graph.forest().variables[solved.id];
    Watch& watch = watches_[solved.id];
    const double floor = kWatchedCost * scale;
    return bayestree::withDimension(variable.dim, [&](auto dim) {
      const int places = std::min<int>(dim, 6);
      std::array<double, 6> step{};
      std::array<double, 6> stiffness{};
      for (int j = 0; j < dim; ++j) {
        step[j % 6] += variable.step[j];
        stiffness[j % 6] = std::max(stiffness[j % 6], solved.stiffness[j]);
      }
      bool hasLeft = false;
      for (int j = 0; j < places; ++j) {
        const double excess = std::abs(step[j] - watch.step[j]) - kWatchedShare * std::abs(watch.step[j]);
        hasLeft |= excess * std::abs(excess) * stiffness[j] > floor;
      }
      if (!hasLeft) return false;
      graph.journal().save(watch);
      double displacement = 0;
      for (int j = 0; j < places; ++j) {
        watch.step[j] = static_cast<float>(step[j]);
        displacement += step[j] * step[j] * stiffness[j];
      }
      watch.displacement = static_cast<float>(std::clamp(displacement, 1e-30, 1e30));
      if (!std::exchange(watch.isListed, true)) displaced_.push_back(graph.journal(), solved.id);
      return true;
    });
  }

  static double measure(const LiveGraph& graph, Probe& probe, FactorId id, double scale) {
    const Term& term = graph.terms()[graph.termOf(id)];
    const double error = term.hasCheapResidual ? probe.squaredModelError(term) : 0.01 * squaredPull(graph, id);
    const double most = std::min(1e12 * scale, 1e30);
    return error < most ? error : most;
  }

  /// The squared size of the steps in the factor's own metric. It stands in where a factor is too costly to ask.
  static double squaredPull(const LiveGraph& graph, FactorId id) {
    const bayestree::Factor& factor = graph.forest().factors[id];
    const double* block = factor.rows();
    double pull = 0;
    for (const Member& member : factor.members()) {
      const double* step = graph.stepOf(member.variable);
      for (std::ptrdiff_t i = 0; i < factor.rowCount; ++i) {
        for (int j = 0; j < member.dim; ++j) pull += std::pow(block[i * factor.columns + j] * step[j], 2);
      }
      block += member.dim;
    }
    return pull;
  }

  void enqueueMembers(LiveGraph& graph, FactorId id) {
    for (const Member& member : graph.forest().factors[id].members()) {
      if (isDisplaced(member.variable)) enqueue(graph.journal(), member.variable);
    }
  }

  /// Relinearizing only the worst part of a map would cost nearly as much, and be due again much sooner.
  void enqueueDisplaced(LiveGraph& graph) {
    for (std::size_t i = 0; i < displaced_.size(); ++i) {
      graph.journal().save(watches_[displaced_[i]].isListed) = false;
      if (isDisplaced(displaced_[i])) enqueue(graph.journal(), displaced_[i]);
    }
    displaced_.clear(graph.journal());
  }

  void setError(LiveGraph& graph, FactorId id, double error) {
    float& stored = errors_[id];
    const auto fresh = static_cast<float>(error);
    if (stored == fresh) return;
    total_.factors = total_.factors + (fresh > 0) - (stored > 0);
    total_.error = total_.factors == 0 ? 0 : total_.error - stored + fresh;
    graph.journal().save(stored) = fresh;
  }

  [[nodiscard]] double urgencyOf(const LiveGraph& /*graph*/, VariableId id) const override {
    return 1e-300 + watches_[id].displacement;
  }

  void archive(StateArchive& archive, LiveGraph& graph) override {
    RelinearizationRule::archive(archive, graph);
    const bayestree::Forest& forest = graph.forest();
    archive.table(watches_, forest.variables);
    archive.idList(displaced_, forest.variables, graph.journal());
    archive.table(errors_, forest.factors);
    archive.idList(unmeasured_, forest.factors, graph.journal());
    archive.fields(total_);
  }

  ChunkedArray<VariableId, Watch> watches_;
  JournaledList<VariableId> displaced_;  // All that are displaced and not queued, and some more.
  ChunkedArray<FactorId, float> errors_;
  JournaledList<FactorId> unmeasured_;
  Total total_;

  Buffer<VariableId> suspects_;
  Buffer<FactorId> suspectFactors_;
};

}  // namespace

std::unique_ptr<RelinearizationRule> makeMeasuredRule() { return std::make_unique<MeasuredRule>(); }

}  // namespace bonsam::nonlinear
