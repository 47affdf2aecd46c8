#include "bonsam/bayestree/gaussian_factor_graph.h"

#include <memory>
#include <string>
#include <unordered_map>

#include "bayestree/linear/checks.h"
#include "bayestree/linear/eliminated_graph.h"

namespace bonsam {

using bayestree::EliminatedGraph;
using bayestree::Merging;

void GaussianFactorGraph::add(GaussianFactor factor) {
  std::map<Key, int> added;
  for (std::size_t i = 0; i < factor.keys().size(); ++i) {
    const Key key = factor.keys()[i];
    const int dim = factor.dims()[i];
    const auto known = dims_.find(key);
    if (known == dims_.end()) {
      added.emplace(key, dim);
    } else if (known->second != dim) {
      throw DimensionError(key, "Factor " + std::to_string(size()) + " gives " + formatKey(key) + " " +
                                    std::to_string(dim) + " columns, and earlier factors give it " +
                                    std::to_string(known->second) + ". Check its keys and blocks.");
    }
  }
  factors_.push_back(std::move(factor));
  dims_.merge(added);  // Cannot throw.
}

const GaussianFactor& GaussianFactorGraph::at(std::size_t index) const {
  return bayestree::checkedAt(factors_, index, "factor");
}

KeyVector GaussianFactorGraph::keys() const {
  KeyVector keys;
  keys.reserve(dims_.size());
  for (const auto& variable : dims_) keys.push_back(variable.first);
  return keys;
}

double GaussianFactorGraph::error(const VectorValues& x) const {
  double sum = 0;
  for (const GaussianFactor& factor : factors_) sum += factor.error(x);
  return sum;
}

std::pair<std::ptrdiff_t, std::ptrdiff_t> GaussianFactorGraph::denseSize() const {
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t columns = 0;
  for (const GaussianFactor& factor : factors_) rows += factor.rows();
  for (const auto& variable : dims_) columns += variable.second;
  return {rows, columns};
}

void GaussianFactorGraph::writeDense(const Ordering& ordering, double* byColumns) const {
  const Ordering order = ordering.empty() ? Ordering(keys()) : ordering;
  bayestree::checkOrdering(*this, order);
  std::unordered_map<Key, std::ptrdiff_t> firstColumn;
  std::ptrdiff_t width = 0;
  for (const Key key : order) {
    firstColumn[key] = width;
    width += dims_.at(key);
  }
  const std::ptrdiff_t height = denseSize().first;
  double* row = byColumns;
  for (const GaussianFactor& factor : factors_) {
    for (const double* entry = factor.entries().begin(); entry != factor.entries().end(); ++row) {
      for (std::size_t i = 0; i < factor.keys().size(); ++i) {
        double* block = row + firstColumn[factor.keys()[i]] * height;
        for (int j = 0; j < factor.dims()[i]; ++j) block[j * height] = *entry++;
      }
      row[width * height] = *entry++;
    }
  }
}

VectorValues GaussianFactorGraph::optimize(const Ordering& ordering, const EliminationOptions& options) const {
  return EliminatedGraph(*this, ordering, options.forceQr, Merging::ForSpeed).solution();
}

GaussianBayesNet GaussianFactorGraph::eliminateSequential(const Ordering& ordering,
                                                          const EliminationOptions& options) const {
  return GaussianBayesNet(EliminatedGraph(*this, ordering, options.forceQr, Merging::Maximal).conditionals());
}

GaussianBayesTree GaussianFactorGraph::eliminateMultifrontal(const Ordering& ordering,
                                                             const EliminationOptions& options) const {
  const Merging merging = options.mergeForSpeed ? Merging::ForSpeed : Merging::Maximal;
  return GaussianBayesTree(std::make_unique<EliminatedGraph>(*this, ordering, options.forceQr, merging));
}

}  // namespace bonsam
