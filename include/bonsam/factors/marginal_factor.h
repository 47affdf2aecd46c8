#pragma once

#include <cstddef>
#include <vector>

#include "bonsam/core/export.h"
#include "bonsam/core/small_vector.h"
#include "bonsam/core/span.h"
#include "bonsam/factors/nonlinear_factor.h"
#include "bonsam/factors/values.h"

namespace bonsam {

/// What marginalized variables leave behind on their neighbours: a Gaussian in square-root form.
///
/// The whitened residual is A delta - b, where delta stacks each variable's step from the factor's own linearization
/// point, in the order of the keys. The Jacobian is A wherever the variables are, so the factor never tells of a
/// direction that it did not tell of when it was made.
class BONSAM_EXPORT MarginalFactor final : public NonlinearFactor {
 public:
  /// @param linearizationPoint Holds a value for each key.
  /// @param rows The rows [A | b], one after the other.
  /// @param exactRows The first this many rows are constraints.
  /// @param isAnchor Whether the rows tie their variables to the world, as a prior does, and not only to each other.
  /// @throws UnknownKeyError, DimensionError, NotFiniteError
  MarginalFactor(Keys keys, Values linearizationPoint, std::vector<double> rows, std::size_t exactRows, bool isAnchor);

  /// The values under the factor's keys.
  [[nodiscard]] Values linearizationPoint() const;
  /// `dim()` rows of `columns()` entries.
  [[nodiscard]] const std::vector<double>& rows() const { return rows_; }
  /// The variables' dimensions, summed, plus one.
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t exactRows() const { return exactRows_; }
  [[nodiscard]] bool isAnchor() const { return isAnchor_; }

  [[nodiscard]] const VariableType& argumentType(std::size_t slot) const override { return points_[slot]->type(); }
  [[nodiscard]] std::size_t dim() const override { return rows_.size() / columns_; }
  [[nodiscard]] FactorPolicy policy() const override { return {true, true, nullptr}; }
  void linearize(FactorArguments arguments, Linearization& result) const override;
  int whitenedResidual(FactorArguments arguments, double* residual) const override;
  /// A constraint that is not met counts as under `noiseModel::Constrained` with its default mu.
  [[nodiscard]] double errorAt(FactorArguments arguments) const override;
  [[nodiscard]] shared_ptr clone() const override;

 private:
  template <class Visit>
  void forEachResidual(FactorArguments arguments, const Visit& visit) const;

  Values storage_;                       // Never edited, so copies of the factor share its items.
  SmallVector<const Value*, 2> points_;  // By slot, which survives `rekey`.
  std::vector<double> rows_;
  std::size_t columns_ = 1;
  std::size_t exactRows_;
  bool isAnchor_;
};

}  // namespace bonsam
