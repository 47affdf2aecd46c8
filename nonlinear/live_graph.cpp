#include "nonlinear/live_graph.h"

#include <algorithm>
#include <memory>

#include "bonsam/core/errors.h"
#include "bonsam/factors/marginal_factor.h"

namespace bonsam::nonlinear {
namespace {

using bayestree::BlockArena;

void destroyOwner(void* owner) noexcept { std::destroy_at(static_cast<Term::Owner*>(owner)); }

/// An over-aligned value sits inside its block, behind a pointer to the block's start.
void*& blockBefore(void* value) { return static_cast<void**>(value)[-1]; }

void checkFinite(const char* call, Key key, const Value& value) {
  if (value.type().isFinite(value.payload())) return;
  throw NotFiniteError(key, call + (": the value given for " + formatKey(key) + " is not finite."));
}

}  // namespace

LiveGraph::LiveGraph(const LiveGraph& other)
    : lastSerial(other.lastSerial),
      wording(other.wording),
      engine_(other.engine_),
      keys_(other.keys_),
      variables_(other.variables_),
      terms_(other.terms_),
      termOf_(other.termOf_),
      reweightedTerms_(other.reweightedTerms_),
      hasHeldVariables_(other.hasHeldVariables_) {
  const Journal::Savepoint start = journal().savepoint();
  try {
    forest().variables.forEach([&](VariableId id) {
      VariableRecord& record = variables_[id];
      record.point = copyValue(*record.type, record.point);
      if (record.frozen != nullptr) record.frozen = copyValue(*record.type, record.frozen);
    });
    terms_.forEach([&](TermId id) { terms_[id].owner = own(*terms_[id].owner); });
  } catch (...) {
    journal().rollBack(start);
    throw;
  }
  journal().commit();
}

LiveGraph::~LiveGraph() {
  terms_.forEach([&](TermId id) { destroyOwner(terms_[id].owner); });
  forest().variables.forEach([&](VariableId id) {
    const VariableRecord& record = variables_[id];
    if (record.type->destroy == nullptr) return;
    record.type->destroy(record.point);
    if (record.frozen != nullptr) record.type->destroy(record.frozen);
  });
}

VariableId LiveGraph::require(Key key, const char* use) const {
  const VariableId id = find(key);
  if (id == VariableId::None) {
    throw UnknownKeyError(key, std::string(use) + ": the solver has no variable " + formatKey(key) + ".");
  }
  return id;
}

void* LiveGraph::copyValue(const VariableType& type, const void* value) {
  const bool isOverAligned = type.alignment > BlockArena::kAlignment;
  void* copy = journal().allocate(type.size + (isOverAligned ? type.alignment : 0));
  if (isOverAligned) {
    void* block = copy;
    copy = static_cast<std::byte*>(block) + type.alignment - reinterpret_cast<std::uintptr_t>(block) % type.alignment;
    blockBefore(copy) = block;
  }
  journal().construct(copy, type.destroy, [&] { type.copyConstruct(value, copy); });
  return copy;
}

void LiveGraph::releaseValue(const VariableType& type, void* value) {
  if (value == nullptr) return;
  journal().abandon(value, type.destroy);
  journal().retire(type.alignment > BlockArena::kAlignment ? blockBefore(value) : value);
}

VariableId LiveGraph::addVariable(Key key, const Value& value) {
  if (find(key) != VariableId::None) {
    throw DuplicateKeyError(key, "ISAM2::update: newValues holds " + formatKey(key) +
                                     ", which the solver has already. Give each variable one first guess; to restart "
                                     "it from another, use ISAM2Edit::overwriteValues.");
  }
  checkFinite(wording.call, key, value);
  const VariableType& type = value.type();
  const int dim = type.dimension(value.payload());
  if (dim < 1)
    throw DimensionError(key, wording.call + (": the value given for " + formatKey(key) + " has no dimensions."));
  const VariableId id = engine_.addVariable(dim);
  keys_.insert(journal(), key, id);
  VariableRecord& record = journal().save(variables_.reach(id));
  record = {&type, copyValue(type, value.payload())};
  return id;
}

void LiveGraph::removeVariable(VariableId id) {
  setFixedAxes(id, {});
  releaseValue(*variables_[id].type, variables_[id].point);
  releaseValue(*variables_[id].type, variables_[id].frozen);
  keys_.erase(journal(), id);
  engine_.removeVariable(id);
}

void LiveGraph::setPoint(VariableId id, void* point) {
  VariableRecord& record = variables_[id];
  releaseValue(*record.type, record.point);
  journal().save(record.point) = point;
  engine_.overwriteStep(id, nullptr);
}

void LiveGraph::relinearize(VariableId id) {
  const VariableRecord& record = variables_[id];
  void* point = copyValue(*record.type, record.point);
  record.type->retract(record.point, stepOf(id), point);
  setPoint(id, point);
}

void LiveGraph::overwrite(VariableId id, const Value& value) {
  const Key key = keyOf(id);
  const VariableType& type = *variables_[id].type;
  if (!isSameType(type, value.type())) {
    throw WrongTypeError(key, "ISAM2::update: overwriteValues gives a " + std::string(value.type().name) + " for " +
                                  formatKey(key) + ", which is a " + type.name + ".");
  }
  const int dim = forest().variables[id].dim;
  if (const int given = type.dimension(value.payload()); given != dim) {
    throw DimensionError(key, "ISAM2::update: overwriteValues gives " + std::to_string(given) + " dimensions for " +
                                  formatKey(key) + ", which has " + std::to_string(dim) + ".");
  }
  checkFinite(wording.call, key, value);
  setPoint(id, copyValue(type, value.payload()));
}

FactorId LiveGraph::addBareFactor(VariableId id) {
  const FactorId factor = engine_.addFactor({&id, 1});
  journal().save(termOf_.reach(factor)) = TermId::None;
  return factor;
}

void LiveGraph::setFixedAxes(VariableId id, const std::vector<int>& axes) {
  VariableRecord& record = variables_[id];
  if (record.pin != FactorId::None) engine_.removeFactor(std::exchange(journal().save(record.pin), FactorId::None));
  if (axes.empty()) return;
  hasHeldVariables_ = true;
  const FactorId pin = addBareFactor(id);
  journal().save(record.pin) = pin;
  Linearization rows = engine_.replaceRows(pin, static_cast<int>(axes.size()));
  std::fill_n(rows.data, rows.capacity * rows.columns, 0.0);
  for (const int axis : axes) rows.row(rows.rows++)[axis] = 1;
  engine_.setRows(pin, rows);
}

void LiveGraph::zeroFixedColumns(VariableId id, const Linearization& rows, int first) const {
  forEachFixedAxis(id, [&](int axis) {
    for (int i = 0; i < rows.rows; ++i) rows.row(i)[first + axis] = 0;
  });
}

void LiveGraph::freezeJacobians(VariableId id, const void* at) {
  VariableRecord& record = variables_[id];
  hasHeldVariables_ = true;
  if (record.frozen != nullptr) return;
  journal().save(record).frozen = copyValue(*record.type, at != nullptr ? at : record.point);
}

FactorHandle LiveGraph::handleOf(TermId id) const {
  return FactorHandle{std::uint64_t{terms_[id].serial} << 32U | bayestree::indexOf(id)};
}

TermId LiveGraph::find(FactorHandle handle) const {
  const TermId id = slotOf(handle);
  return terms_.contains(id) && handleOf(id) == handle ? id : TermId::None;
}

TermId LiveGraph::require(FactorHandle handle, const char* use) const {
  const TermId id = find(handle);
  if (id == TermId::None) {
    throw UnknownHandleError(handle, std::string(use) + ": handle " + std::to_string(bayestree::indexOf(handle)) +
                                         " names no factor. It is listed twice, its factor was removed or taken "
                                         "back, or it belongs to another solver.");
  }
  return id;
}

Term::Owner* LiveGraph::own(const Term::Owner& owner) {
  void* storage = journal().allocate(sizeof(Term::Owner));
  journal().construct(storage, destroyOwner, [&] { new (storage) Term::Owner(owner); });
  return static_cast<Term::Owner*>(storage);
}

/// Checks a factor's keys, and gives it a linear factor. `name()` says which of the update's factors it is.
template <class Name>
Term LiveGraph::attach(const NonlinearFactor::shared_ptr& factor, const Name& name) {
  if (!factor) throw InvalidArgumentError("ISAM2::update: " + name() + " is a null pointer.");
  const auto about = [&] { return wording.call + (": " + name() + ", " + factor->describe() + ", "); };
  if (factor->keys().empty()) throw InvalidArgumentError(about() + "has no keys.");
  arguments_.clear();
  for (const Key key : factor->keys()) {
    const VariableId id = find(key);
    if (id == VariableId::None) {
      throw UnknownKeyError(key, about() + "uses " + formatKey(key) +
                                     ", which has no initial estimate. Insert one into " + wording.guesses + ".");
    }
    if (std::find(arguments_.begin(), arguments_.end(), id) != arguments_.end()) {
      throw DuplicateKeyError(key, about() + "lists " + formatKey(key) + " twice. A factor's keys must differ.");
    }
    const VariableType& expected = factor->argumentType(arguments_.size());
    if (!isSameType(expected, *variables_[id].type)) {
      throw WrongTypeError(key, about() + "needs " + formatKey(key) + " to be a " + expected.name + ", but it is a " +
                                    variables_[id].type->name + ".");
    }
    arguments_.push_back(id);
  }
  const FactorPolicy policy = factor->policy();
  const NonlinearFactor& object = *factor;
  const bool isMarginal = typeid(object) == typeid(MarginalFactor);
  const bool isAnchor = isMarginal ? static_cast<const MarginalFactor&>(object).isAnchor() : arguments_.size() == 1;
  Term term{factor.get(), own({factor, policy.batch}), engine_.addFactor(arguments_, isAnchor)};
  term.isMarginal = isMarginal;
  term.allowsWorkerThreads = policy.allowsWorkerThreads;
  term.hasCheapResidual = policy.hasCheapResidual;
  term.isBatched = policy.batch != nullptr;
  term.isReweighted = policy.isRobust && policy.hasCheapResidual;
  if (term.isReweighted) ++journal().save(reweightedTerms_);
  return term;
}

void LiveGraph::detach(const Term& term) {
  if (term.isReweighted) --journal().save(reweightedTerms_);
  engine_.removeFactor(term.linear);
  journal().abandon(term.owner, destroyOwner);
  journal().retire(term.owner);
}

TermId LiveGraph::addFactor(const NonlinearFactor::shared_ptr& factor, std::size_t position) {
  Term term = attach(factor, [&] { return "new factor " + std::to_string(position); });
  term.serial = ++lastSerial;
  const TermId id = terms_.add(journal(), term);
  journal().save(termOf_.reach(term.linear)) = id;
  return id;
}

void LiveGraph::replaceFactor(TermId id, const NonlinearFactor::shared_ptr& factor) {
  Term term = attach(factor, [&] { return "the replacement for " + terms_[id].factor->describe(); });
  term.serial = terms_[id].serial;
  detach(terms_[id]);
  journal().save(terms_[id]) = term;
  journal().save(termOf_.reach(term.linear)) = id;
}

void LiveGraph::removeFactor(TermId id) {
  detach(terms_[id]);
  terms_.remove(journal(), id);
}

}  // namespace bonsam::nonlinear
