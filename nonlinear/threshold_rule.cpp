#include <algorithm>
#include <cmath>
#include <limits>

#include "bayestree/fixed_dimension.h"
#include "bonsam/core/errors.h"
#include "nonlinear/relinearization_rule.h"

namespace bonsam::nonlinear {
namespace {

class ThresholdRule : public RelinearizationRule {
 public:
  explicit ThresholdRule(const ISAM2Params& params)
      : threshold_(*params.relinearizeThreshold),
        byType_(params.relinearizeThresholdByType.begin(), params.relinearizeThresholdByType.end()) {}

  [[nodiscard]] std::unique_ptr<RelinearizationRule> clone() const override {
    return std::make_unique<ThresholdRule>(*this);
  }

  void noteRestart(LiveGraph& graph, VariableId id) override {
    const std::vector<double>* thresholds = thresholdsOf(graph, id);
    const auto dim = static_cast<std::size_t>(graph.forest().variables[id].dim);
    if (thresholds == nullptr || thresholds->size() == dim) return;
    throw DimensionError(graph.keyOf(id), "ISAM2Params::relinearizeThresholdByType has " +
                                              std::to_string(thresholds->size()) + " thresholds for " +
                                              graph.variable(id).type->name + ", but " + formatKey(graph.keyOf(id)) +
                                              " has " + std::to_string(dim) + " axes.");
  }

  Assessment assess(LiveGraph& graph, Probe& /*probe*/, Span<const bayestree::SolvedVariable> solved) override {
    for (const bayestree::SolvedVariable& variable : solved) {
      if (urgencyOf(graph, variable.id) > 0) enqueue(graph.journal(), variable.id);
    }
    return {};
  }

 private:
  [[nodiscard]] const std::vector<double>* thresholdsOf(const LiveGraph& graph, VariableId id) const {
    for (const auto& [name, thresholds] : byType_) {
      if (name == graph.variable(id).type->name) return &thresholds;
    }
    return nullptr;
  }

  /// How many times its threshold the step is, on the worst axis, if that is at least once.
  [[nodiscard]] double urgencyOf(const LiveGraph& graph, VariableId id) const final {
    const bayestree::Variable& variable = graph.forest().variables[id];
    const auto ratio = [](double step, double threshold) {
      return step < threshold ? 0 : step / std::max(threshold, std::numeric_limits<double>::epsilon());
    };
    double largest = 0;
    if (const std::vector<double>* thresholds = thresholdsOf(graph, id)) {
      for (int j = 0; j < variable.dim; ++j) {
        largest = std::max(largest, ratio(std::abs(variable.step[j]), (*thresholds)[j]));
      }
      return largest;
    }
    bayestree::withDimension(variable.dim, [&](auto dim) {
      for (int j = 0; j < dim; ++j) largest = std::max(largest, std::abs(variable.step[j]));
    });
    return ratio(largest, threshold_);
  }

  double threshold_;
  std::vector<std::pair<std::string, std::vector<double>>> byType_;
};

}  // namespace

std::unique_ptr<RelinearizationRule> makeThresholdRule(const ISAM2Params& params) {
  return std::make_unique<ThresholdRule>(params);
}

}  // namespace bonsam::nonlinear
