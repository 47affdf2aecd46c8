#include "bonsam/bayestree/gaussian_bayes_net.h"

#include <numeric>

#include "bayestree/linear/checks.h"

namespace bonsam {

void GaussianConditional::solveInPlace(VectorValues& values) const {
  std::vector<double> x(rows());
  for (std::size_t i = frontalCount_; i < keys_.size(); ++i) {
    const Span<const double> parent = values.entries(keys_[i], dims_[i]);
    x.insert(x.end(), parent.begin(), parent.end());
  }
  for (int k = rows() - 1; k >= 0; --k) {
    const double* row = &entries_[static_cast<std::size_t>(k) * width()];
    x[k] = (row[x.size()] - std::inner_product(x.begin() + k + 1, x.end(), row + k + 1, 0.0)) / row[k];
  }
  const double* solved = x.data();
  for (int i = 0; i < frontalCount_; solved += dims_[i++]) {
    values.insertEntries(keys_[i], {solved, static_cast<std::size_t>(dims_[i])});
  }
}

const GaussianConditional& GaussianBayesNet::at(std::size_t index) const {
  return bayestree::checkedAt(conditionals_, index, "conditional");
}

VectorValues GaussianBayesNet::optimize() const {
  VectorValues values;
  for (auto conditional = conditionals_.rbegin(); conditional != conditionals_.rend(); ++conditional) {
    conditional->solveInPlace(values);
  }
  return values;
}

}  // namespace bonsam
