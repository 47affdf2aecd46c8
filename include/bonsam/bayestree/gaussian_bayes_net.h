#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "bonsam/bayestree/gaussian_conditional.h"
#include "bonsam/bayestree/vector_values.h"
#include "bonsam/core/export.h"

namespace bonsam {

/// One conditional for each variable, in the order of elimination, so that parents come after their children.
class BONSAM_EXPORT GaussianBayesNet {
 public:
  [[nodiscard]] std::size_t size() const { return conditionals_.size(); }
  /// @throws InvalidArgumentError if there is no such conditional.
  [[nodiscard]] const GaussianConditional& at(std::size_t index) const;
  [[nodiscard]] auto begin() const { return conditionals_.begin(); }
  [[nodiscard]] auto end() const { return conditionals_.end(); }

  /// The most likely values, by back-substitution.
  [[nodiscard]] VectorValues optimize() const;

 private:
  friend class GaussianFactorGraph;
  explicit GaussianBayesNet(std::vector<GaussianConditional> conditionals) : conditionals_(std::move(conditionals)) {}

  std::vector<GaussianConditional> conditionals_;
};

}  // namespace bonsam
