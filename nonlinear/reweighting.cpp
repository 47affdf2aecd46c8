#include "nonlinear/reweighting.h"

#include <algorithm>
#include <cmath>

namespace bonsam::nonlinear {
namespace {

bool isStale(double used, double present) {
  constexpr double kShare = 0.1;
  constexpr double kNegligibleWeight = 1e-3;
  return !(std::abs(present - used) <= kShare * std::max({used, present, kNegligibleWeight}));
}

/// The factor's variable that is cheapest to relinearize: never a calibration that thousands of factors share.
VariableId leastShared(const bayestree::Forest& forest, FactorId id) {
  const Span<const Member> members = forest.factors[id].members();
  const auto hasFewerFactors = [&](Member a, Member b) {
    return forest.variables[a.variable].factorCount < forest.variables[b.variable].factorCount;
  };
  return std::min_element(members.begin(), members.end(), hasFewerFactors)->variable;
}

}  // namespace

template <class Visit>
void Reweighting::forEachWeight(Span<const FactorId> factors, const Visit& visit) {
  probe_->forget();
  for (const FactorId id : factors) {
    const TermId term = graph_->termOf(id);
    const bayestree::Factor& factor = graph_->forest().factors[id];
    if (term == TermId::None || factor.isRemoved || !graph_->terms()[term].isReweighted) continue;
    visit(term, graph_->terms()[term].factor->weightAt(probe_->argumentsOf(factor)));
  }
}

void Reweighting::weigh(Span<const FactorId> factors) {
  if (!graph_->hasReweightedTerms()) return;
  forEachWeight(factors, [&](TermId id, double weight) { graph_->setWeight(id, weight); });
}

bool Reweighting::enqueueStale(Span<const bayestree::SolvedVariable> solved, RelinearizationRule& rule) {
  if (!graph_->hasReweightedTerms()) return false;
  moved_.clear();
  for (const bayestree::SolvedVariable& variable : solved) {
    if (variable.isPublished) moved_.push_back(variable.id);
  }
  factors_.clear();
  graph_->engine().collectFactors(moved_, factors_);

  bool isAnyStale = false;
  forEachWeight(factors_, [&](TermId id, double weight) {
    const Term& term = graph_->terms()[id];
    if (term.weight && !isStale(*term.weight, weight)) return;
    rule.enqueue(graph_->journal(), leastShared(graph_->forest(), term.linear));
    isAnyStale = true;
  });
  return isAnyStale;
}

}  // namespace bonsam::nonlinear
