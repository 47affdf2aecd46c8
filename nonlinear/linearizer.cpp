#include "nonlinear/linearizer.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <vector>

#include "bonsam/core/errors.h"

namespace bonsam::nonlinear {
namespace {

/// Whether all are finite and below 2^480, so that sums of their squares are finite too. Adding to the exponents
/// carries into the sign bit exactly where one is not, and the loop vectorizes.
bool canBeSquared(const double* numbers, int count) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  constexpr std::uint64_t kHeadroom = std::uint64_t{2048 - 1023 - 480} << 52U;
  std::uint64_t carries = 0;
  for (int i = 0; i < count; ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, numbers + i, sizeof(bits));
    carries |= (bits & ~kSign) + kHeadroom;
  }
  return (carries & kSign) == 0;
}

/// Whether no row of the frozen Jacobian is off by more than twice its length. Drift turns rows, which stays within
/// that. Past it, as when a first position fix moves a whole window, steps would no longer lead to the optimum.
bool resembles(const Linearization& frozen, const Linearization& present) {
  if (frozen.rows != present.rows) return false;
  for (int i = 0; i < present.rows; ++i) {
    double squaredError = 0;
    double squaredLength = 0;
    for (int j = 0; j < present.columns - 1; ++j) {
      const double entry = present.row(i)[j];
      squaredError += (frozen.row(i)[j] - entry) * (frozen.row(i)[j] - entry);
      squaredLength += entry * entry;
    }
    if (!(squaredError <= 4 * squaredLength)) return false;
  }
  return true;
}

}  // namespace

std::size_t Linearizer::linearize(Span<const FactorId> factors, std::uint32_t lastKnownSerial,
                                  FixedColumns fixedColumns) {
  prepare(factors);
  run();
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    check(i, lastKnownSerial);
    if (graph_->hasHeldVariables()) {
      if (takeJacobiansAtFrozenPoints(i)) check(i, lastKnownSerial);
      if (fixedColumns == FixedColumns::Zeroed) zeroFixedColumns(i);
    }
    graph_->engine().setRows(graph_->terms()[terms_[i]].linear, tasks_[i].result);
  }
  return tasks_.size();
}

void Linearizer::prepare(Span<const FactorId> factors) {
  const bayestree::Forest& forest = graph_->forest();
  std::size_t argumentCount = 0;
  for (const FactorId id : factors) argumentCount += forest.factors[id].memberCount;
  const void** arguments = arguments_.resize(argumentCount);
  terms_.clear();
  tasks_.clear();
  tasks_.reserve(factors.size());
  for (const FactorId id : factors) {
    const TermId term = graph_->termOf(id);
    if (term == TermId::None || forest.factors[id].isRemoved) continue;
    const NonlinearFactor* factor = graph_->terms()[term].factor;
    const std::size_t rows = factor->dim();
    constexpr std::size_t kMostEntries = std::size_t{1} << 30U;
    if (rows > kMostEntries || rows * forest.factors[id].columns > kMostEntries) {
      throw DimensionError(graph_->wording.solver + (": " + factor->describe()) + " asks for " + std::to_string(rows) +
                           " rows. A factor's Jacobian may have 2^30 entries at most.");
    }
    terms_.push_back(term);
    tasks_.push_back({factor, FactorArguments(arguments), graph_->engine().replaceRows(id, static_cast<int>(rows))});
    tasks_.back().result.lossWeight = graph_->terms()[term].weight;
    for (const Member& member : forest.factors[id].members()) *arguments++ = graph_->variable(member.variable).point;
  }
}

void Linearizer::run() {
  constexpr std::size_t kShare = 64;
  constexpr std::size_t kWorthSharing = 512;
  const bool isParallel = tasks_.size() >= kWorthSharing && graph_->engine().threads().count() > 1;
  const auto isForWorkers = [&](const Term& term) { return isParallel && term.allowsWorkerThreads && !term.isBatched; };
  const auto perform = [](LinearizationTask& task) { task.factor->linearize(task.arguments, task.result); };

  batched_.clear();
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    const Term& term = graph_->terms()[terms_[i]];
    if (term.isBatched) {
      batched_.push_back(i);
    } else if (!isForWorkers(term)) {
      perform(tasks_[i]);
    }
  }
  if (!batched_.empty()) runBatches();
  if (!isParallel) return;

  // Which error comes out must not depend on the threads' timing.
  std::vector<std::exception_ptr> errors((tasks_.size() + kShare - 1) / kShare);
  graph_->engine().threads().run([&] {
    bayestree::parallelFor(static_cast<int>(errors.size()), [&](std::size_t share) {
      try {
        for (std::size_t i = share * kShare; i < std::min((share + 1) * kShare, tasks_.size()); ++i) {
          if (isForWorkers(graph_->terms()[terms_[i]])) perform(tasks_[i]);
        }
      } catch (...) {
        errors[share] = std::current_exception();
      }
    });
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Linearizer::runBatches() {
  const auto batchOf = [&](std::size_t i) { return graph_->terms()[terms_[i]].owner->batch; };
  for (std::size_t* first = batched_.begin(); first != batched_.end();) {
    BatchLinearizer* batch = batchOf(*first);
    std::size_t* last = std::partition(first, batched_.end(), [&](std::size_t i) { return batchOf(i) == batch; });
    batch_.clear();
    std::for_each(first, last, [&](std::size_t i) { batch_.push_back(tasks_[i]); });
    batch->linearize(batch_);
    for (const LinearizationTask& done : batch_) tasks_[*first++].result = done.result;
  }
}

/// First-estimate Jacobians. They need rows that mean the same at both points, which only residuals do.
bool Linearizer::takeJacobiansAtFrozenPoints(std::size_t index) {
  const Term& term = graph_->terms()[terms_[index]];
  if (!term.hasCheapResidual || term.isMarginal) return false;
  bool anyFrozen = false;
  frozenArguments_.clear();
  for (const Member& member : graph_->forest().factors[term.linear].members()) {
    const VariableRecord& record = graph_->variable(member.variable);
    anyFrozen |= record.frozen != nullptr;
    frozenArguments_.push_back(record.frozen != nullptr ? record.frozen : record.point);
  }
  if (!anyFrozen) return false;
  const Linearization& rows = tasks_[index].result;
  Linearization frozen{frozenRows_.resize(static_cast<std::size_t>(rows.capacity) * rows.columns), rows.columns,
                       rows.capacity};
  frozen.lossWeight = term.weight;
  term.factor->linearize(FactorArguments(frozenArguments_.data()), frozen);
  if (!resembles(frozen, rows)) return false;
  for (int i = 0; i < rows.rows; ++i) std::copy_n(frozen.row(i), rows.columns - 1, rows.row(i));
  return true;
}

void Linearizer::zeroFixedColumns(std::size_t index) {
  const Linearization& rows = tasks_[index].result;
  int first = 0;
  for (const Member& member : graph_->forest().factors[graph_->terms()[terms_[index]].linear].members()) {
    graph_->zeroFixedColumns(member.variable, rows, first);
    first += member.dim;
  }
}

inline void Linearizer::check(std::size_t index, std::uint32_t lastKnownSerial) const {
  const Linearization& rows = tasks_[index].result;
  const bool fits = 0 <= rows.exactRows && rows.exactRows <= rows.rows && rows.rows <= rows.capacity;
  if (fits && canBeSquared(rows.data, rows.rows * rows.columns)) return;

  const TermId id = terms_[index];
  const Term& term = graph_->terms()[id];
  const bool isKnown = term.serial <= lastKnownSerial;
  const std::optional<FactorHandle> handle = isKnown ? std::optional(graph_->handleOf(id)) : std::nullopt;
  const std::string about = std::string(graph_->wording.solver) + ": " +
                            (isKnown ? "the factor with handle " + std::to_string(bayestree::indexOf(*handle))
                                     : "new factor " + std::to_string(term.serial - lastKnownSerial - 1)) +
                            ", " + term.factor->describe() + ", ";
  if (!fits) {
    throw DimensionError(handle, about + "wrote " + std::to_string(rows.rows) + " rows, " +
                                     std::to_string(rows.exactRows) + " of them exact, where its dim() is " +
                                     std::to_string(rows.capacity) + ".");
  }
  throw NotFiniteError(handle, about + "has a residual or Jacobian that is not finite, or too large to square. " +
                                   (isKnown ? "Remove or replace it." : "Check its measurement and noise."));
}

}  // namespace bonsam::nonlinear
