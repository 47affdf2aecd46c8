#include "bayestree/covariance_cache.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "bayestree/covariance.h"
#include "bayestree/free_directions.h"

namespace bonsam::bayestree {
namespace {

constexpr int kFreeMixes = 2;
constexpr int kMostExtras = 16;
/// A row is weak if its variance is this many times what its own factors would give. In a sum with it, half of the
/// others' digits would be lost.
constexpr double kWeak = 1e8;
/// Front ends ask for this many variables after each update, when the cache is empty and one path is cheaper.
constexpr std::uint64_t kNewest = 16;

}  // namespace

void CovarianceCache::clear() noexcept {
  ++generation_;
  blocks_.clear();
  // Unlike `clear`, this does not cost the buckets that a wide forest once needed.
  joints_.erase(joints_.begin(), joints_.end());
  isUsed_ = false;
}

void CovarianceCache::marginal(VariableId variable, double* covariance) {
  const Variable& record = forest_->variables[variable];
  if (forest_->nodes[record.clique].parent == CliqueId::None || record.birth + kNewest >= *births_) {
    marginalCovariance(*forest_, variable, covariance);
    return;
  }
  const std::lock_guard lock(mutex_);
  stack_.clear();
  for (CliqueId id = record.clique; id != CliqueId::None && !isDone(id); id = forest_->nodes[id].parent) {
    stack_.push_back(id);
  }
  while (!stack_.empty()) solve(stack_.pop());
  copyMarginal(variable, covariance);
}

void CovarianceCache::marginals(Span<const VariableId> variables, Span<double> covariances) {
  const std::lock_guard lock(mutex_);
  blocks_.reserve(covariances.size());
  stack_.clear();
  for (CliqueId id = forest_->firstRoot(); id != CliqueId::None; id = forest_->nodes[id].nextRoot) stack_.push_back(id);
  while (!stack_.empty()) {
    const CliqueId id = stack_.pop();
    if (!isDone(id)) solve(id);
    const Span<CliqueId> children = forest_->clique(id).children();
    CliqueId* first = stack_.extend(children.size());
    std::copy(children.begin(), children.end(), first);
    // A joint is dropped as its last child begins, so the heaviest goes last.
    const auto isLighter = [&](CliqueId a, CliqueId b) {
      return forest_->clique(a).subtree.work < forest_->clique(b).subtree.work;
    };
    if (children.size() > 1) std::iter_swap(first, std::max_element(first, stack_.end(), isLighter));
  }
  double* next = covariances.data();
  for (const VariableId variable : variables) next = copyMarginal(variable, next);
}

bool CovarianceCache::isDone(CliqueId id) {
  return entries_.reach(forest_->clique(id).frontals().back().variable).generation == generation_;
}

/// The parent must be done. After a throw the clique can be solved again.
void CovarianceCache::solve(CliqueId id) {
  isUsed_ = true;
  const Clique& clique = forest_->clique(id);
  const CliqueId parent = forest_->nodes[id].parent;
  Joint* above = parent == CliqueId::None ? nullptr : &joints_.at(parent);
  Joint leaf;
  Joint& joint = clique.childCount > 0 ? joints_[id] : leaf;
  joint = gather(clique, above == nullptr ? nullptr : &forest_->clique(parent), above);
  kernels_->extendCovariance(joint.matrix, joint.extras, clique.conditional(), variances_.data());
  keepMarginals(clique, joint);
  if (above != nullptr && --above->waitingChildren == 0) joints_.erase(parent);
}

/// A joint with its separator's part filled in. Sets `variances_`, with zeros for the rows that go to extra columns.
CovarianceCache::Joint CovarianceCache::gather(const Clique& clique, const Clique* parent, const Joint* above) {
  const int inherited = above == nullptr ? 0 : above->extras;
  const int firstWeak = std::max(inherited, kFreeMixes);
  double* variances = variances_.resize(clique.frontalDim);
  const double* stiffness = clique.stiffness();
  const double* conditional = clique.conditional();
  weakRows_.clear();
  for (int k = clique.frontalDim - 1; k >= 0; --k) {
    variances[k] = std::max(conditional[packedOffset(k, clique.dim + 1)], 0.0);
    if (variances[k] * stiffness[k] > kWeak && firstWeak + weakRows_.size() < kMostExtras) {
      weakRows_.push_back(k);
      variances[k] = 0;
    }
  }
  const bool addsExtras = clique.ownFreeDirections > 0 || !weakRows_.empty();

  Joint joint;
  joint.extras = addsExtras ? firstWeak + static_cast<int>(weakRows_.size()) : inherited;
  joint.waitingChildren = clique.childCount;
  const int stride = strideFor(clique.dim + joint.extras);
  const std::size_t size = static_cast<std::size_t>(clique.dim) * stride;
  joint.matrix = {joint.storage.resize(size + kVectorSlack), stride, clique.frontalDim, clique.dim};
  std::fill_n(joint.matrix.data + size, kVectorSlack, 0.0);

  runs_.clear();
  const auto append = [&](const Run& run) {
    if (!runs_.empty() && runs_.back().target + runs_.back().length == run.target) {
      runs_.back().length += run.length;
    } else {
      runs_.push_back(run);
    }
  };
  if (parent != nullptr) forEachSeparatorBlock(clique, *parent, append);
  if (inherited > 0) append({clique.separatorDim(), parent->dim, inherited});
  kernels_->gatherCovariance(joint.matrix, joint.extras, above == nullptr ? Front{} : above->matrix, runs_);
  if (addsExtras) seedExtras(clique, firstWeak, joint);
  return joint;
}

void CovarianceCache::seedExtras(const Clique& clique, int firstWeak, const Joint& joint) {
  int column = clique.dim + firstWeak;
  for (const int k : weakRows_) joint.matrix.row(k)[column++] = std::sqrt(clique.conditionalRow(k)[k]);
  if (clique.ownFreeDirections == 0) return;
  std::mt19937_64 random(forest_->variables[clique.frontals().front().variable].birth);
  std::uniform_real_distribution<double> weight(1, 2);
  for (int k = 0; k < clique.frontalDim; ++k) {
    if (clique.conditionalRow(k)[k] != kFreeVariance) continue;
    for (int mix = 0; mix < kFreeMixes; ++mix) joint.matrix.row(k)[clique.dim + mix] = weight(random);
  }
}

void CovarianceCache::keepMarginals(const Clique& clique, const Joint& joint) {
  int first = 0;
  for (const Member& frontal : clique.frontals()) {
    const std::ptrdiff_t dim = frontal.dim;
    const std::size_t offset = blocks_.size();
    double* block = blocks_.extend(dim * dim);
    const auto extrasOf = [&](int axis) { return joint.matrix.row(first + axis) + clique.dim; };
    for (int a = 0; a < dim; ++a) {
      for (int b = 0; b < dim; ++b) {
        double sum = joint.matrix.row(first + a)[first + b];
        for (int weak = kFreeMixes; weak < joint.extras; ++weak) sum += extrasOf(a)[weak] * extrasOf(b)[weak];
        block[a * dim + b] = sum;
      }
    }
    const auto moves = [](double motion) { return std::abs(motion) > kNegligibleMotion; };
    for (int a = 0; a < dim && joint.extras > 0; ++a) {
      if (std::any_of(extrasOf(a), extrasOf(a) + kFreeMixes, moves)) {
        fillCross(block, dim, a, std::numeric_limits<double>::infinity());
      }
    }
    entries_.reach(frontal.variable) = {generation_, offset};
    first += frontal.dim;
  }
}

double* CovarianceCache::copyMarginal(VariableId variable, double* covariance) const {
  const std::size_t dim = forest_->variables[variable].dim;
  return std::copy_n(&blocks_[entries_[variable].offset], dim * dim, covariance);
}

}  // namespace bonsam::bayestree
