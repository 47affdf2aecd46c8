#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bayestree/engine.h"
#include "bonsam/core/factor_handle.h"
#include "bonsam/factors/nonlinear_factor.h"
#include "bonsam/factors/values.h"
#include "nonlinear/key_index.h"

namespace bonsam::nonlinear {

using bayestree::Buffer;
using bayestree::Member;

/// A factor's slot, which outlasts the replacement of its factor.
enum class TermId : std::uint32_t { None = UINT32_MAX };

struct VariableRecord {
  const VariableType* type = nullptr;
  void* point = nullptr;   ///< The linearization point.
  void* frozen = nullptr;  ///< If set, Jacobians are taken here instead.
  /// If some axes are fixed: a row for each, holding its step at zero. Other factors have zeros in those columns.
  FactorId pin = FactorId::None;
};

/// One term of the cost.
struct Term {
  struct Owner {
    NonlinearFactor::shared_ptr factor;
    BatchLinearizer* batch;
  };

  const NonlinearFactor* factor = nullptr;
  Owner* owner = nullptr;
  FactorId linear = FactorId::None;
  std::uint32_t serial = 0;
  bool allowsWorkerThreads = false;
  bool hasCheapResidual = false;
  bool isBatched = false;
  bool isMarginal = false;
  bool isReweighted = false;  ///< It has a robust loss, and a cheap residual to weigh.
  /// The robust weight in its rows. Unset, the factor takes that of its residual at the linearization point.
  std::optional<double> weight = std::nullopt;
};

/// What messages call the solver, the call that adds to it, and where first guesses go.
struct Wording {
  const char* solver = "ISAM2";
  const char* call = "ISAM2::update";
  const char* guesses = "newValues in the same call";
};

/// The nonlinear variables and factors of a solver, each tied to its linear counterpart in the engine. Every change is
/// checked, and goes through the engine's journal.
class LiveGraph {
 public:
  explicit LiveGraph(const bayestree::EngineOptions& options) : engine_(options) {}
  LiveGraph(const LiveGraph& other);
  LiveGraph& operator=(const LiveGraph&) = delete;
  /// The journal must have been committed.
  ~LiveGraph();

  bayestree::Engine& engine() { return engine_; }
  Journal& journal() { return engine_.journal(); }
  [[nodiscard]] const bayestree::Forest& forest() const { return engine_.forest(); }
  [[nodiscard]] bayestree::CovarianceCache& covariances() const { return engine_.covariances(); }

  [[nodiscard]] VariableId find(Key key) const { return keys_.find(key); }
  /// @param use What the caller wanted with the key, to begin the message of the UnknownKeyError.
  [[nodiscard]] VariableId require(Key key, const char* use) const;
  [[nodiscard]] Key keyOf(VariableId id) const { return keys_.keyOf(id); }
  [[nodiscard]] const VariableRecord& variable(VariableId id) const { return variables_[id]; }
  [[nodiscard]] const double* stepOf(VariableId id) const { return forest().variables[id].step; }
  /// Calls `visit(axis)` for each of the variable's fixed axes.
  template <class Visit>
  void forEachFixedAxis(VariableId id, Visit&& visit) const;
  /// Clears the columns of the variable's fixed axes in `rows`, where its own start at `first`.
  void zeroFixedColumns(VariableId id, const Linearization& rows, int first) const;
  /// Whether any variable ever had a fixed axis or frozen Jacobians.
  [[nodiscard]] bool hasHeldVariables() const { return hasHeldVariables_; }

  VariableId addVariable(Key key, const Value& value);
  /// Its factors must have been removed.
  void removeVariable(VariableId id);
  /// Moves the linearization point to the estimate.
  void relinearize(VariableId id);
  void overwrite(VariableId id, const Value& value);
  /// Fixes these axes, and frees the others. The step must be zero.
  void setFixedAxes(VariableId id, const std::vector<int>& axes);
  /// @param at A value of the variable's type and dimension; by default its linearization point.
  void freezeJacobians(VariableId id, const void* at = nullptr);

  [[nodiscard]] const bayestree::Pool<TermId, Term>& terms() const { return terms_; }
  /// None for a pin.
  [[nodiscard]] TermId termOf(FactorId id) const { return termOf_[id]; }
  [[nodiscard]] TermId find(FactorHandle handle) const;
  [[nodiscard]] TermId require(FactorHandle handle, const char* use) const;
  [[nodiscard]] FactorHandle handleOf(TermId id) const;
  static TermId slotOf(FactorHandle handle) { return TermId{static_cast<std::uint32_t>(handle)}; }
  static std::uint32_t serialOf(FactorHandle handle) { return static_cast<std::uint64_t>(handle) >> 32U; }

  /// @param position Among the update's new factors, for messages.
  TermId addFactor(const NonlinearFactor::shared_ptr& factor, std::size_t position);
  void replaceFactor(TermId id, const NonlinearFactor::shared_ptr& factor);
  void removeFactor(TermId id);
  void setWeight(TermId id, double weight) { journal().save(terms_[id].weight) = weight; }
  [[nodiscard]] bool hasReweightedTerms() const { return reweightedTerms_ > 0; }
  /// A linear factor with no term, as a pin is. The caller writes its rows.
  FactorId addBareFactor(VariableId id);

  /// Handles get their serial numbers from here. It is outside the journal, so that handles which a caller has seen
  /// are not given out again after a rollback.
  std::uint32_t lastSerial = 0;
  Wording wording;

 private:
  friend class SolverArchive;

  void* copyValue(const VariableType& type, const void* value);
  void releaseValue(const VariableType& type, void* value);
  void setPoint(VariableId id, void* point);
  Term::Owner* own(const Term::Owner& owner);
  template <class Name>
  Term attach(const NonlinearFactor::shared_ptr& factor, const Name& name);
  void detach(const Term& term);

  bayestree::Engine engine_;
  KeyIndex keys_;
  bayestree::ChunkedArray<VariableId, VariableRecord> variables_;
  bayestree::Pool<TermId, Term> terms_;
  bayestree::ChunkedArray<FactorId, TermId> termOf_;
  std::size_t reweightedTerms_ = 0;
  bool hasHeldVariables_ = false;
  Buffer<VariableId> arguments_;
};

template <class Visit>
void LiveGraph::forEachFixedAxis(VariableId id, Visit&& visit) const {
  if (variables_[id].pin == FactorId::None) return;
  const bayestree::Factor& pin = forest().factors[variables_[id].pin];
  for (int i = 0; i < pin.rowCount * pin.columns; ++i) {
    if (pin.rows()[i] != 0) visit(i % pin.columns);
  }
}

}  // namespace bonsam::nonlinear
