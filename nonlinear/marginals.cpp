#include "bonsam/nonlinear/marginals.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "bayestree/factored_covariance.h"
#include "bonsam/core/errors.h"
#include "nonlinear/linearizer.h"
#include "nonlinear/query.h"
#include "nonlinear/solver_access.h"

namespace bonsam {

using nonlinear::LiveGraph;
using nonlinear::Query;
using nonlinear::SolverAccess;
using nonlinear::VariableId;

std::size_t JointMarginal::indexOf(Key key) const {
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  if (found == keys_.end()) {
    throw UnknownKeyError(key, "JointMarginal::at: " + formatKey(key) + " is not among the keys that were asked for.");
  }
  return found - keys_.begin();
}

const MarginalCovariances::Block& MarginalCovariances::blockOf(Key key) const {
  const auto found = std::lower_bound(keys_.begin(), keys_.end(), key);
  if (found == keys_.end() || *found != key) {
    throw UnknownKeyError(key, "MarginalCovariances::at: there was no variable " + formatKey(key) + ".");
  }
  return blocks_[found - keys_.begin()];
}

Marginals::Marginals(const NonlinearFactorGraph& graph, const Values& solution) {
  const auto batch = std::make_shared<LiveGraph>(bayestree::EngineOptions{});
  batch->wording = {"Marginals", "Marginals", "the solution"};
  // A throw discards the whole, so each piece is committed at once: an undo log would be larger than the factors.
  try {
    for (const auto& [key, value] : solution) {
      batch->addVariable(key, value);
      batch->journal().commit();
    }
    nonlinear::Buffer<nonlinear::FactorId> factors;
    for (std::size_t position = 0; position < graph.size(); ++position) {
      if (!graph[position]) continue;
      batch->lastSerial = static_cast<std::uint32_t>(position);  // So that messages count the null entries too.
      factors.push_back(batch->terms()[batch->addFactor(graph[position], position)].linear);
      batch->journal().commit();
    }
    nonlinear::Linearizer(*batch).linearize(factors, 0);
    batch->journal().commit();
    batch->engine().eliminate();
    batch->journal().commit();
  } catch (...) {
    batch->engine().rollBack({});
    throw;
  }
  batch_ = batch;
}

const LiveGraph& Marginals::graph() const {
  if (solver_ != nullptr) return SolverAccess::solverOf(*solver_).graph();
  if (!batch_) throw InvalidArgumentError("This Marginals was moved from. Assign to it before using it.");
  return *batch_;
}

int Marginals::dimensionOf(Key key) const { return graph().forest().variables[graph().require(key, "Marginals")].dim; }

void Marginals::writeCovariance(Key key, double* covariance) const {
  const VariableId id = graph().require(key, "Marginals");
  graph().covariances().marginal(id, covariance);
  nonlinear::zeroFixedAxes(graph(), id, covariance);
}

MarginalCovariances Marginals::allMarginalCovariances() const {
  const LiveGraph& live = graph();
  const auto& variables = live.forest().variables;
  std::vector<VariableId> ids;
  ids.reserve(variables.size());
  variables.forEach([&](VariableId id) { ids.push_back(id); });
  const auto byKey = [&](VariableId a, VariableId b) { return live.keyOf(a) < live.keyOf(b); };
  if (!std::is_sorted(ids.begin(), ids.end(), byKey)) std::sort(ids.begin(), ids.end(), byKey);

  MarginalCovariances all;
  all.keys_.reserve(ids.size());
  all.blocks_.reserve(ids.size());
  std::size_t size = 0;
  for (const VariableId id : ids) {
    all.keys_.push_back(live.keyOf(id));
    all.blocks_.push_back({size, variables[id].dim});
    size += static_cast<std::size_t>(variables[id].dim) * variables[id].dim;
  }
  all.entries_.resize(size);
  live.covariances().marginals(ids, all.entries_);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    nonlinear::zeroFixedAxes(live, ids[i], &all.entries_[all.blocks_[i].offset]);
  }
  return all;
}

JointMarginal Marginals::layOut(const KeyVector& keys) const {
  KeyVector sorted = keys;
  std::sort(sorted.begin(), sorted.end());
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end()) {
    throw DuplicateKeyError(*twice, "Marginals: a joint marginal's keys list " + formatKey(*twice) + " twice.");
  }
  JointMarginal joint;
  joint.keys_ = keys;
  for (const Key key : keys) joint.starts_.push_back(joint.starts_.back() + dimensionOf(key));
  joint.entries_.resize(static_cast<std::size_t>(joint.starts_.back()) * joint.starts_.back());
  return joint;
}

JointMarginal Marginals::jointMarginalCovariance(const KeyVector& keys) const {
  JointMarginal joint = layOut(keys);
  Query::ofVariables(graph(), keys).writeCovariance(joint.entries_.data());
  return joint;
}

JointMarginal Marginals::jointMarginalInformation(const KeyVector& keys) const {
  JointMarginal joint = layOut(keys);
  const Query query = Query::ofVariables(graph(), keys);
  bayestree::FactoredCovariance(graph().forest(), query.function()).writeInformation(joint.entries_.data());
  return joint;
}

void Marginals::writeRelativeCovariance(Key origin, Key other, double* covariance) const {
  Query::ofRelativePose(graph(), origin, other).writeCovariance(covariance);
}

JointMarginal Marginals::predict(const NonlinearFactor& factor) const {
  const Query query = Query::ofFactor(graph(), factor);
  const int size = query.function().rowCount;
  JointMarginal predicted;
  predicted.starts_.push_back(size);
  predicted.entries_.resize(static_cast<std::size_t>(size) * size);
  query.writeCovariance(predicted.entries_.data());
  return predicted;
}

Innovation Marginals::innovation(const NonlinearFactor& candidate) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Query query = Query::ofFactor(graph(), candidate);
  std::optional<Values> estimate;
  if (solver_ != nullptr) estimate = solver_->calculateEstimate();
  std::vector<double> residual = query.residual(candidate, estimate ? &*estimate : nullptr);
  const int size = static_cast<int>(residual.size());

  bayestree::FactoredCovariance covariance(graph().forest(), query.function());
  for (int i = query.exactRows(); i < size; ++i) covariance.addUnitNoise(i);
  covariance.decorrelate(residual.data());

  Innovation innovation;
  for (int i = 0; i < size; ++i) {
    const double variance = covariance.variance(i);
    if (variance == 0) {  // A constraint on what is exact already holds or does not.
      constexpr double kRounding = 1e-9;
      if (std::abs(residual[i]) > kRounding) innovation.squaredMahalanobisDistance = kInfinity;
      continue;
    }
    innovation.squaredMahalanobisDistance += residual[i] * residual[i] / variance;
    innovation.degreesOfFreedom += std::isinf(variance) ? 0 : 1;
    innovation.informationGain += i < query.exactRows() ? kInfinity : std::log(variance) / 2;
  }
  return innovation;
}

}  // namespace bonsam
