#include "nonlinear/marginalizer.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

namespace bonsam::nonlinear {
namespace {

/// How many of `count` numbers are zero before one is not. It tests eight at a time, by their bits.
int leadingZeros(const double* numbers, int count) {
  constexpr int kBatch = 8;
  int zeros = 0;
  for (; zeros + kBatch <= count; zeros += kBatch) {
    std::uint64_t any = 0;
    for (int i = 0; i < kBatch; ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, numbers + zeros + i, sizeof(bits));
      any |= bits;
    }
    if (any != 0) break;
  }
  while (zeros < count && numbers[zeros] == 0) ++zeros;
  return zeros;
}

/// The first member in whose columns a row is not zero; the number of members if there is none.
std::size_t leadingMember(const bayestree::Factor& factor, int row) {
  int zeros = leadingZeros(factor.rows() + static_cast<std::ptrdiff_t>(row) * factor.columns, factor.columns - 1);
  std::size_t leading = 0;
  for (const Member& member : factor.members()) {
    zeros -= member.dim;
    if (zeros < 0) break;
    ++leading;
  }
  return leading;
}

}  // namespace

std::shared_ptr<MarginalFactor> Marginalizer::marginalOf(const DepartingSet& set) {
  if (set.separator.empty()) return nullptr;
  engine_.rollBack(empty_);
  addVariables(set);
  bool isAnchor = false;
  for (const VariableId id : set.variables) {
    if (graph_->variable(id).pin == FactorId::None) continue;
    addPin(id);
    isAnchor = true;
  }
  for (const FactorId id : set.factors) {
    const bayestree::Factor& factor = graph_->forest().factors[id];
    addFactor(factor);
    isAnchor |= factor.isAnchor && factor.rowCount > 0;
  }
  orderDeparting(set);
  engine_.eliminate(order_);

  std::vector<double> rows;
  rows.reserve(static_cast<std::size_t>(columns_ - 1) * columns_);
  appendConditionals(set, true, rows);
  const std::size_t exactRows = rows.size() / columns_;
  appendConditionals(set, false, rows);
  if (rows.empty()) return nullptr;

  NonlinearFactor::Keys keys;
  keys.reserve(set.separator.size());
  Values point;
  for (const VariableId id : set.separator) {
    keys.push_back(graph_->keyOf(id));
    point.insert(keys.back(), *graph_->variable(id).type, graph_->variable(id).point);
  }
  return std::make_shared<MarginalFactor>(std::move(keys), std::move(point), std::move(rows), exactRows, isAnchor);
}

void Marginalizer::addVariables(const DepartingSet& set) {
  idAt_.clear();
  const auto add = [&](VariableId id) {
    placeOf_.reach(id) = static_cast<int>(idAt_.size());
    idAt_.push_back(engine_.addVariable(graph_->forest().variables[id].dim));
  };
  for (const VariableId id : set.variables) add(id);
  departingCount_ = static_cast<int>(idAt_.size());
  columns_ = 0;
  for (const VariableId id : set.separator) {
    add(id);
    columnOf_.reach(idAt_.back()) = columns_;
    columns_ += graph_->forest().variables[id].dim;
  }
  ++columns_;
}

void Marginalizer::addPin(VariableId id) {
  const bayestree::Factor& pin = graph_->forest().factors[graph_->variable(id).pin];
  const FactorId copy = engine_.addFactor({&idAt_[placeOf_[id]], 1});
  Linearization rows = engine_.replaceRows(copy, pin.rowCount);
  std::copy_n(pin.rows(), pin.rowCount * pin.columns, rows.data);
  rows.rows = pin.rowCount;
  engine_.setRows(copy, rows);
}

/// An earlier marginal is triangular. Cut into steps that omit its zeros, it costs QR the square of its size, where
/// as one block it would cost the cube.
void Marginalizer::addFactor(const bayestree::Factor& factor) {
  const Span<const Member> members = factor.members();
  for (int first = 0, end = 0; first < factor.rowCount; first = end) {
    const std::size_t leading = leadingMember(factor, first);
    for (end = first + 1; end < factor.rowCount && leadingMember(factor, end) == leading;) ++end;
    if (leading < members.size()) addRows({&members[leading], members.size() - leading}, factor, first, end);
  }
}

/// @param members The factor's last members, before which these rows are zero.
void Marginalizer::addRows(Span<const Member> members, const bayestree::Factor& factor, int firstRow, int endRow) {
  members_.clear();
  for (const Member& member : members) members_.push_back(idAt_[placeOf_[member.variable]]);
  const FactorId copy = engine_.addFactor(members_);
  Linearization rows = engine_.replaceRows(copy, endRow - firstRow);
  for (std::ptrdiff_t i = firstRow; i < endRow; ++i) {
    std::copy_n(factor.rows() + (i + 1) * factor.columns - rows.columns, rows.columns, rows.row(rows.rows++));
  }
  rows.exactRows = std::clamp(factor.exactRows - firstRow, 0, rows.rows);

  // The fixed axes of a departing variable stay where they are. Those of the separator may yet be freed.
  int first = 0;
  for (const Member& member : members) {
    if (placeOf_[member.variable] < departingCount_) graph_->zeroFixedColumns(member.variable, rows, first);
    first += member.dim;
  }
  engine_.setRows(copy, rows);
}

/// The departing variables go in an order that keeps a large set sparse. The separator follows oldest first, which is
/// how it is likely to depart in its turn.
void Marginalizer::orderDeparting(const DepartingSet& set) {
  std::copy(idAt_.begin(), idAt_.end(), order_.resize(idAt_.size()));
  if (departingCount_ < 2) return;
  std::fill_n(groups_.assign(idAt_.size(), 1), departingCount_, 0);
  setStarts_.assign(1, 0);
  setMembers_.clear();
  for (const FactorId id : set.factors) {
    const bayestree::Factor& factor = graph_->forest().factors[id];
    if (factor.rowCount == 0) continue;
    for (const Member& member : factor.members()) setMembers_.push_back(placeOf_[member.variable]);
    setStarts_.push_back(static_cast<int>(setMembers_.size()));
  }
  const Span<const int> places = orderer_.order({groups_, 2, setStarts_, setMembers_});
  for (int i = 0; i < departingCount_; ++i) order_[i] = idAt_[places[i]];
}

/// Where these members' columns, which start at `source` in their clique, land in the marginal.
void Marginalizer::findRuns(Span<const Member> members, int source) {
  runs_.clear();
  for (const Member& member : members) {
    const int target = columnOf_[member.variable];
    if (runs_.empty() || runs_.back().target + runs_.back().length != target) runs_.push_back({source, target, 0});
    runs_.back().length += member.dim;
    source += member.dim;
  }
}

/// Appends the separator's rows that are constraints, or else those that are measurements.
void Marginalizer::appendConditionals(const DepartingSet& set, bool exact, std::vector<double>& rows) {
  const bayestree::Forest& forest = engine_.forest();
  for (std::size_t i = 0; i < set.separator.size(); ++i) {
    const VariableId id = idAt_[departingCount_ + i];
    const bayestree::Clique& clique = forest.clique(forest.variables[id].clique);
    const Member* own = clique.members().begin();
    int firstRow = 0;
    for (; own->variable != id; ++own) firstRow += own->dim;
    findRuns({own, static_cast<std::size_t>(clique.members().end() - own)}, firstRow);

    for (int k = firstRow; k < firstRow + own->dim; ++k) {
      const double* conditional = clique.conditionalRow(k);
      const double variance = conditional[k];
      if (variance == bayestree::kFreeVariance || (variance == 0) != exact) continue;
      const double weight = exact ? 1 : 1 / std::sqrt(variance);
      double* row = &*rows.insert(rows.end(), columns_, 0.0);
      row[columnOf_[id] + k - firstRow] = weight;
      for (const bayestree::Run& run : runs_) {
        const int skipped = std::max(k + 1 - run.source, 0);
        const double* from = conditional + run.source;
        std::transform(from + skipped, from + run.length, row + run.target + skipped,
                       [=](double x) { return weight * x; });
      }
      row[columns_ - 1] = weight * conditional[clique.dim];
    }
  }
}

}  // namespace bonsam::nonlinear
