#include "bonsam/factors/check_jacobians.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <vector>

#include "bonsam/core/errors.h"

namespace bonsam {
namespace {

using Numbers = std::vector<double>;

/// The function that is differentiated: the factor's whitened residual or, failing that, its error.
Numbers evaluate(const NonlinearFactor& factor, FactorArguments arguments) {
  if (!factor.policy().hasCheapResidual) return {factor.errorAt(arguments)};
  Numbers residual(factor.dim());
  residual.resize(static_cast<std::size_t>(factor.whitenedResidual(arguments, residual.data())));
  return residual;
}

[[noreturn]] void refuseInactive(const NonlinearFactor& factor) {
  throw InvalidArgumentError("checkJacobians: " + factor.describe() +
                             " is inactive, or changes its rows, at or next to these values. Check it at others.");
}

/// The columns of that function's derivative, as the factor gives them.
std::vector<Numbers> claimedColumns(const NonlinearFactor& factor, FactorArguments arguments, int width) {
  Numbers data(factor.dim() * static_cast<std::size_t>(width + 1));
  Linearization rows{data.data(), width + 1, static_cast<int>(factor.dim())};
  const FactorPolicy policy = factor.policy();
  if (policy.hasCheapResidual) rows.lossWeight = 1;  // A robust weight is part of an error's derivative only.
  factor.linearizeAlone(arguments, rows);
  if (rows.rows == 0) refuseInactive(factor);

  std::vector<Numbers> columns(static_cast<std::size_t>(width), Numbers(policy.hasCheapResidual ? 0 : 1));
  for (int i = 0; i < rows.rows; ++i) {
    const double* const row = rows.row(i);
    for (int j = 0; j < width; ++j) {
      if (policy.hasCheapResidual) {
        columns[j].push_back(row[j]);
      } else {
        columns[j][0] -= row[j] * row[width];
      }
    }
  }
  return columns;
}

/// One column of the derivative, by differences.
struct MeasuredColumn {
  std::size_t slot;
  std::size_t axis;
  Numbers slope;
  Numbers noise;  ///< What rounding the two values leaves uncertain.
};

MeasuredColumn measureColumn(const NonlinearFactor& factor, const Values& values, std::size_t slot, std::size_t axis,
                             double step) {
  const Key key = factor.keys()[slot];
  const Value& origin = values.at(key);
  const auto evaluateAt = [&](double distance) {
    Numbers delta(origin.dim());
    delta[axis] = distance;
    Values moved;
    moved.insert(key, origin);
    origin.type().retract(origin.payload(), delta.data(), Values::Writer(moved).payload(key));
    auto arguments = detail::gatherArguments(factor, values);
    arguments[slot] = moved.at(key).payload();
    return evaluate(factor, FactorArguments(arguments.data()));
  };
  const Numbers ahead = evaluateAt(step);
  const Numbers behind = evaluateAt(-step);
  if (ahead.size() != behind.size()) refuseInactive(factor);
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  MeasuredColumn column{slot, axis, {}, {}};
  for (std::size_t i = 0; i < ahead.size(); ++i) {
    column.slope.push_back((ahead[i] - behind[i]) / (2 * step));
    column.noise.push_back(kRounding * std::abs(ahead[i]) / step);
  }
  return column;
}

/// The largest finite derivative in a row, on either side.
double rowScale(const std::vector<Numbers>& claimed, const std::vector<MeasuredColumn>& measured, std::size_t row) {
  double scale = std::numeric_limits<double>::min();
  for (std::size_t j = 0; j < claimed.size(); ++j) {
    for (const double entry : {claimed[j][row], measured[j].slope[row]}) {
      if (std::isfinite(entry)) scale = std::max(scale, std::abs(entry));
    }
  }
  return scale;
}

std::string describeMismatch(const NonlinearFactor& factor, const MeasuredColumn& column, std::size_t row,
                             double claimed) {
  std::ostringstream message;
  message.precision(9);
  message << factor.describe() << ": the " << (factor.policy().hasCheapResidual ? "whitened Jacobian" : "gradient")
          << " for " << formatKey(factor.keys()[column.slot]) << " is wrong. Its entry (" << row << ", " << column.axis
          << ") is " << claimed << ", where central differences give " << column.slope[row] << ".";
  return message.str();
}

}  // namespace

JacobianCheck checkJacobians(const NonlinearFactor& factor, const Values& values, const JacobianCheckParams& params) {
  if (!(params.step > 0) || !(params.tolerance >= 0)) {
    throw InvalidArgumentError("checkJacobians: the step must be positive and the tolerance must not be negative.");
  }
  const auto arguments = detail::gatherArguments(factor, values);
  int width = 0;
  for (const Key key : factor.keys()) width += static_cast<int>(values.at(key).dim());
  const std::vector<Numbers> claimed = claimedColumns(factor, FactorArguments(arguments.data()), width);

  std::vector<MeasuredColumn> measured;
  for (std::size_t slot = 0; slot < factor.size(); ++slot) {
    for (std::size_t axis = 0; axis < values.at(factor.keys()[slot]).dim(); ++axis) {
      measured.push_back(measureColumn(factor, values, slot, axis, params.step));
      if (measured.back().slope.size() != claimed.front().size()) refuseInactive(factor);
    }
  }

  JacobianCheck check;
  for (std::size_t row = 0; width > 0 && row < claimed.front().size(); ++row) {
    const double scale = rowScale(claimed, measured, row);
    for (std::size_t j = 0; j < claimed.size(); ++j) {
      const double excess = std::abs(claimed[j][row] - measured[j].slope[row]) - measured[j].noise[row];
      const double error = std::isnan(excess) ? std::numeric_limits<double>::infinity() : excess / scale;
      if (error <= check.largestError) continue;
      check.largestError = error;
      if (error <= params.tolerance) continue;
      check.wrongKey = factor.keys()[measured[j].slot];
      check.message = describeMismatch(factor, measured[j], row, claimed[j][row]);
    }
  }
  return check;
}

}  // namespace bonsam
