#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "bayestree/fixed_dimension.h"
#include "nonlinear/relinearization_rule.h"

namespace bonsam::nonlinear {
namespace {

using bayestree::ChunkedArray;
using bayestree::SolvedVariable;

class MeasuredRule : public RelinearizationRule {
 public:
  MeasuredRule() = default;
  MeasuredRule(const MeasuredRule& other)
      : RelinearizationRule(other), watches_(other.watches_), errors_(other.errors_), totalError_(other.totalError_) {}

  [[nodiscard]] std::unique_ptr<RelinearizationRule> clone() const override {
    return std::make_unique<MeasuredRule>(*this);
  }

  void noteRestart(LiveGraph& graph, VariableId id) override { graph.journal().save(watches_.reach(id)) = {}; }

  void noteLinearized(LiveGraph& graph, Span<const FactorId> factors) override {
    graph.journal().save(totalError_);
    for (const FactorId id : factors) {
      errors_.reach(id);
      setError(graph, id, 0);
    }
  }

  bool assess(LiveGraph& graph, Probe& probe, Span<const SolvedVariable> solved) override {
    const double scale = residualScale(graph);
    suspects_.clear();
    for (const SolvedVariable& variable : solved) {
      if (variable.isPublished && hasLeftItsWatch(graph, variable, scale)) suspects_.push_back(variable.id);
    }
    if (suspects_.empty()) return false;

    factors_.clear();
    graph.engine().collectFactors(suspects_, factors_);
    graph.journal().save(totalError_);
    probe.forget();
    double worst = 0;
    double urgentError = 0;
    std::size_t urgent = 0;
    for (const FactorId id : factors_) {
      if (graph.termOf(id) == TermId::None) continue;
      const double error = measure(graph, probe, id, scale);
      setError(graph, id, error);
      worst = std::max(worst, error);
      if (error > TUNE("LOCAL", 1) * scale) {
        factors_[urgent++] = id;
        urgentError += error;
      }
    }
    const auto factorCount = static_cast<double>(graph.terms().size());
    if (totalError_ - urgentError > TUNE("GLOBAL", 0.003) * scale * factorCount ||
        urgent > TUNE("MANY", 0.002) * factorCount + 8) {
      enqueueDisplaced(graph, scale);
    } else {
      for (std::size_t i = 0; i < urgent; ++i) enqueueCauses(graph, factors_[i]);
    }
    return worst > TUNE("WILD", 1000) * scale;
  }

 private:
  /// A variable's step when its factors were last measured. Axes past these share a place.
  struct Watch {
    std::array<float, 6> step{};
    float displacement = 0;
  };

  bool hasLeftItsWatch(LiveGraph& graph, const SolvedVariable& solved, double scale) {
    const bayestree::Variable& variable = graph.forest().variables[solved.id];
    Watch& watch = watches_[solved.id];
    return bayestree::withDimension(variable.dim, [&](auto dim) {
      const int places = std::min<int>(dim, 6);
      std::array<double, 6> step{}, stiffness{};
      for (int j = 0; j < dim; ++j) {
        step[j % 6] += variable.step[j];
        stiffness[j % 6] = std::max(stiffness[j % 6], solved.stiffness[j]);
      }
      bool hasLeft = false;
      for (int j = 0; j < places; ++j) {
        const double excess = std::abs(step[j] - watch.step[j]) - TUNE("KAPPA", 0.3) * std::abs(watch.step[j]);
        hasLeft |= excess * std::abs(excess) * stiffness[j] > TUNE("FLOOR", 4) * scale;
      }
      if (!hasLeft) return false;
      graph.journal().save(watch);
      double displacement = 0;
      for (int j = 0; j < places; ++j) {
        watch.step[j] = static_cast<float>(step[j]);
        displacement += step[j] * step[j] * stiffness[j];
      }
      watch.displacement = static_cast<float>(std::min(displacement, 1e30));
      return true;
    });
  }

  static double measure(const LiveGraph& graph, Probe& probe, FactorId id, double scale) {
    const Term& term = graph.terms()[graph.termOf(id)];
    double error = 0;
    if (term.hasCheapResidual) {
      error = probe.squaredModelError(term);
    } else {
      forEachPull(graph, id, [&](VariableId, double pull) { error += 0.01 * pull; });
    }
    return error < 1e12 * scale ? std::min(error, 1e30) : std::min(1e12 * scale, 1e30);
  }

  /// Calls `visit(variable, pull)` with the squared size of each variable's step in the factor's own metric.
  template <class Visit>
  static void forEachPull(const LiveGraph& graph, FactorId id, const Visit& visit) {
    const bayestree::Factor& factor = graph.forest().factors[id];
    const double* block = factor.rows();
    for (const Member& member : factor.members()) {
      const double* step = graph.stepOf(member.variable);
      double pull = 0;
      for (std::ptrdiff_t i = 0; i < factor.rowCount; ++i) {
        for (int j = 0; j < member.dim; ++j) pull += std::pow(block[i * factor.columns + j] * step[j], 2);
      }
      visit(member.variable, pull);
      block += member.dim;
    }
  }

  void enqueueCauses(LiveGraph& graph, FactorId id) {
    double largest = 0;
    forEachPull(graph, id, [&](VariableId, double pull) { largest = std::max(largest, pull); });
    forEachPull(graph, id, [&](VariableId variable, double pull) {
      if (pull >= TUNE("CAUSE", 0.1) * largest) enqueue(graph.journal(), variable);
    });
  }

  void enqueueDisplaced(LiveGraph& graph, double scale) {
    // The displacement that is typical of where the error is.
    double total = 0, weighted = 0;
    graph.forest().factors.forEach([&](FactorId id) {
      if (graph.termOf(id) == TermId::None || errors_[id] == 0) return;
      float displacement = 0;
      for (const Member& member : graph.forest().factors[id].members()) {
        displacement = std::max(displacement, watches_[member.variable].displacement);
      }
      const double weight = std::min<double>(errors_[id], TUNE("LOCAL", 1) * scale);
      total += errors_[id];
      weighted += weight / std::max<double>(displacement, scale);
      if (errors_[id] > TUNE("PICK", 0.02) * scale) enqueueCauses(graph, id);
    });
    totalError_ = total;
    double sum = 0;
    graph.forest().factors.forEach([&](FactorId id) {
      if (graph.termOf(id) != TermId::None) sum += std::min<double>(errors_[id], TUNE("LOCAL", 1) * scale);
    });
    const double level = TUNE("LEVEL", 0.03) * sum / weighted;
    graph.forest().variables.forEach([&](VariableId id) {
      if (watches_[id].displacement > level) enqueue(graph.journal(), id);
    });
  }

  void setError(LiveGraph& graph, FactorId id, double error) {
    float& stored = errors_[id];
    if (stored == error) return;
    totalError_ -= graph.journal().save(stored);
    stored = static_cast<float>(error);
    totalError_ += stored;
  }

  [[nodiscard]] double urgencyOf(const LiveGraph& /*graph*/, VariableId id) const override {
    return 1e-300 + watches_[id].displacement;
  }

  ChunkedArray<VariableId, Watch> watches_;
  ChunkedArray<FactorId, float> errors_;
  double totalError_ = 0;
  Buffer<VariableId> suspects_;
  Buffer<FactorId> factors_;
};

}  // namespace

std::unique_ptr<RelinearizationRule> makeMeasuredRule() { return std::make_unique<MeasuredRule>(); }

}  // namespace bonsam::nonlinear
