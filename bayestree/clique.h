#pragma once

#include <cstddef>
#include <cstdint>

#include "bayestree/ids.h"
#include "bayestree/kernels/kernels.h"
#include "bonsam/core/span.h"

namespace bonsam::bayestree {

/// A variable as a factor or clique lists it.
struct Member {
  VariableId variable;
  int dim;
};

/// For the hottest loops, where `std::any_of` would be unrolled for long ranges and then not inlined.
template <class Test>
bool anyMember(Span<const Member> members, const Test& test) {
  for (const Member& member : members) {
    if (test(member.variable)) return true;
  }
  return false;
}

/// The form of a clique's cached marginal, which tells the kernel that made it. Below a square root there are only
/// square roots, since digits that a Hessian has lost do not come back.
enum class Form : std::uint8_t { Pending, Hessian, SquareRoot };

/// In a conditional, the variance of a direction that no factor determines. That of an exact constraint is 0.
inline constexpr double kFreeVariance = -1;

/// What holds for a clique and all below it.
struct SubtreeSummary {
  /// At a root, the least |A delta - b|^2. Below, the constant term of the marginal.
  double cost = 0;
  /// An estimate of trace(diag(H) inverse(H)) over the eliminated variables. Times the rounding unit, it bounds the
  /// relative error of the covariances that Cholesky gives.
  double amplification = 0;
  double work = 0;  ///< Of eliminating it all again, by `eliminationWork`.
  VariableId oldest = VariableId::None;
  int freeDirections = 0;
  bool anchored = false;            ///< Some factor is an anchor.
  bool hasSinglePrecision = false;  ///< Some factor was computed in floats.
};

/// The head of one block of memory that holds a clique's lists and its conditional. Once eliminated they never change.
struct Clique {
  int frontalCount = 0;
  int memberCount = 0;
  int factorCount = 0;
  int childCount = 0;
  int frontalDim = 0;
  int dim = 0;
  int ownFreeDirections = 0;
  Form form = Form::Pending;
  bool passesExactRows = false;
  Stamp version = 0;  ///< No two blocks share one.
  SubtreeSummary subtree;
  /// A cache in a block of its own, which goes as soon as the clique is replaced, so that a wide update does not hold
  /// two sets of marginals. It is null at a root, and after a rollback until the clique is next needed as a child.
  /// In square-root form, row i is either absent and zero, or has a nonzero diagonal.
  double* marginal = nullptr;

  [[nodiscard]] int separatorDim() const { return dim - frontalDim; }

  /// The frontal variables in their order of elimination, then the separator.
  [[nodiscard]] Span<Member> members() const { return {at<Member>(sizeof(Clique)), count(memberCount)}; }
  [[nodiscard]] Span<Member> frontals() const { return {members().data(), count(frontalCount)}; }
  [[nodiscard]] Span<Member> separator() const { return {frontals().end(), count(memberCount - frontalCount)}; }
  [[nodiscard]] Span<CliqueId> children() const { return {at<CliqueId>(childrenOffset()), count(childCount)}; }
  /// The factors whose first eliminated variable is frontal here.
  [[nodiscard]] Span<FactorId> factors() const { return {at<FactorId>(factorsOffset()), count(factorCount)}; }

  /// The Hessian's diagonal for each frontal scalar.
  [[nodiscard]] double* stiffness() const { return at<double>(listBytes()); }
  [[nodiscard]] double* conditional() const { return stiffness() + frontalDim; }
  /// Row `k` of the conditional, indexed by column.
  [[nodiscard]] double* conditionalRow(int k) const { return conditional() + packedOffset(k, dim + 1) - k; }
  /// Row `i` of the marginal, indexed by the separator's columns.
  [[nodiscard]] double* marginalRow(int i) const {
    return marginal + packedOffset(i, separatorDim() + kExtraColumns) - i;
  }
  /// Which rows of the marginal are constraints; valid if `passesExactRows`.
  [[nodiscard]] bool* exactRows() const { return reinterpret_cast<bool*>(marginal + marginalEntries()); }

  [[nodiscard]] std::size_t listBytes() const {
    return (factorsOffset() + count(factorCount) * sizeof(FactorId) + sizeof(double) - 1) & ~(sizeof(double) - 1);
  }
  [[nodiscard]] std::size_t bytes() const {
    return listBytes() + (frontalDim + packedOffset(frontalDim, dim + 1) + kVectorSlack - 1) * sizeof(double);
  }
  [[nodiscard]] std::size_t marginalBytes() const { return marginalEntries() * sizeof(double) + count(separatorDim()); }

 private:
  static std::size_t count(int n) { return static_cast<std::size_t>(n); }
  [[nodiscard]] std::size_t childrenOffset() const { return sizeof(Clique) + count(memberCount) * sizeof(Member); }
  [[nodiscard]] std::size_t factorsOffset() const { return childrenOffset() + count(childCount) * sizeof(CliqueId); }
  [[nodiscard]] std::size_t marginalEntries() const {
    return packedOffset(separatorDim(), separatorDim() + kExtraColumns);
  }
  template <class T>
  [[nodiscard]] T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(const_cast<Clique*>(this)) + offset);
  }
};

/// Calls `visit(run)` for each variable of the child's separator, with its columns there and in the parent.
template <class Visit>
void forEachSeparatorBlock(const Clique& child, const Clique& parent, Visit&& visit) {
  const Span<Member> candidates = parent.members();
  std::size_t at = 0;
  int target = 0;
  int source = 0;
  for (const Member& member : child.separator()) {
    // The two mostly list their variables in the same order, so the search goes on from the last find.
    while (candidates[at].variable != member.variable) {
      target += candidates[at].dim;
      if (++at == candidates.size()) at = target = 0;
    }
    visit(Run{source, target, member.dim});
    source += member.dim;
  }
}

/// Roughly the processor cycles that a clique costs: its upkeep, the passes over its marginal and its conditional,
/// and the arithmetic. It decides what to merge and when to reorder.
inline double eliminationWork(double frontal, double separator) {
  const double size = frontal + separator;
  const double multiplications = (size * size * size - separator * separator * separator) / 6;
  const double marginal = separator * (separator / 2 + kExtraColumns);
  const double conditional = frontal * (frontal / 2 + separator);
  return 500 + 0.8 * marginal + 1.5 * conditional + multiplications / 12;
}

}  // namespace bonsam::bayestree
