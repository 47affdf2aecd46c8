#include "bayestree/numeric.h"

#include <algorithm>
#include <atomic>

namespace bonsam::bayestree {
namespace {

// The work, by `eliminationWork`, below which waking a thread costs more than it gains.
constexpr double kLeastThreadedWork = 3e5;
constexpr double kLeastThreadedSubtreeWork = 1e5;

}  // namespace

NumericElimination::NumericElimination(Forest& forest, const Kernels& kernels)
    : forest_(&forest), kernels_(&kernels), eliminator_(forest, kernels), tiered_(forest) {}

bool NumericElimination::eliminate(Span<const CliqueId> roots, bool startWithQr, Threads& threads) {
  jobs_.clear();
  double work = 0;
  for (const CliqueId root : roots) {
    schedule(root, startWithQr, jobs_);
    work += jobs_.back().work;
  }
  if (work < kLeastThreadedWork || threads.count() == 1) return finish(startWithQr, nullptr);

  bool usedQr = false;
  threads.run([&] {
    eliminateSubtreesInParallel(startWithQr, threads.count());
    usedQr = finish(startWithQr, parallelFor);
  });
  return usedQr;
}

/// Appends the pending cliques from `root` down. For QR, every Hessian below becomes pending too.
void NumericElimination::schedule(CliqueId root, bool byQr, Buffer<Job>& jobs) {
  stack_.assign(1, {{root, static_cast<int>(jobs.size()), 0}, 0});
  while (!stack_.empty()) {
    Visit& visit = stack_.back();
    const Clique& clique = forest_->clique(visit.job.id);
    if (visit.nextChild < clique.childCount) {
      const CliqueId child = clique.children()[visit.nextChild++];
      if (byQr && forest_->clique(child).form == Form::Hessian) forest_->renew(child);
      if (forest_->clique(child).form == Form::Pending) {
        stack_.push_back({{child, static_cast<int>(jobs.size()), 0}, 0});
      } else if (forest_->clique(child).marginal == nullptr) {
        restoreMarginals(child);
      }
      continue;
    }
    Job job = stack_.pop().job;
    job.work += eliminationWork(clique.frontalDim, clique.separatorDim());
    if (!stack_.empty()) stack_.back().job.work += job.work;
    jobs.push_back(job);
  }
}

/// Makes the marginals that a rollback has lost, from `top` down. The same kernels give the same bits again.
void NumericElimination::restoreMarginals(CliqueId top) {
  lost_.assign(1, top);
  for (std::size_t i = 0; i < lost_.size(); ++i) {
    for (const CliqueId child : forest_->clique(lost_[i]).children()) {
      if (forest_->clique(child).marginal == nullptr) lost_.push_back(child);
    }
  }
  while (!lost_.empty()) {
    const CliqueId id = lost_.pop();
    const Form form = forest_->clique(id).form;
    forest_->reallocate(id);
    eliminateAs(id, form);
  }
}

bool NumericElimination::eliminateAs(CliqueId id, Form form) {
  if (form == Form::Hessian) return eliminator_.eliminateByCholesky(*forest_->nodes[id].clique, nullptr);
  eliminateInSquareRootForm(id, nullptr);
  return true;
}

/// Does what the fast kernels can of the lower subtrees, largest first. A subtree stops at its first refusal.
void NumericElimination::eliminateSubtreesInParallel(bool byQr, int threadCount) {
  const auto isLighter = [&](int a, int b) { return jobs_[a].work < jobs_[b].work; };
  const auto pushSiblings = [&](int first, int last) {
    for (int j = last; j >= first; j = jobs_[j].first - 1) {
      subtrees_.push_back(j);
      std::push_heap(subtrees_.begin(), subtrees_.end(), isLighter);
    }
  };
  subtrees_.clear();
  pushSiblings(0, static_cast<int>(jobs_.size()) - 1);
  double total = 0;
  for (const int j : subtrees_) total += jobs_[j].work;
  // Split the heaviest subtree until it is about one thread's share of what is left.
  while (!subtrees_.empty() && jobs_[subtrees_[0]].work * threadCount > 1.05 * total) {
    std::pop_heap(subtrees_.begin(), subtrees_.end(), isLighter);
    const int split = subtrees_.pop();
    const Clique& clique = forest_->clique(jobs_[split].id);
    total -= eliminationWork(clique.frontalDim, clique.separatorDim());
    pushSiblings(jobs_[split].first, split - 1);
  }
  if (total < kLeastThreadedSubtreeWork) return;
  std::sort_heap(subtrees_.begin(), subtrees_.end(), isLighter);

  while (static_cast<int>(workers_.size()) < threadCount) workers_.emplace_back(*forest_, *kernels_);
  std::atomic<int> unclaimed{static_cast<int>(subtrees_.size())};
  parallelFor(threadCount, [&](int worker) {
    FrontEliminator& eliminator = workers_[worker];
    for (int i = --unclaimed; i >= 0; i = --unclaimed) {
      for (int last = subtrees_[i], j = jobs_[last].first; j <= last; ++j) {
        Clique& clique = *forest_->nodes[jobs_[j].id].clique;
        if (!(byQr ? eliminator.eliminateByQr(clique, nullptr) : eliminator.eliminateByCholesky(clique, nullptr)))
          break;
      }
    }
  });
}

/// Does all that is still pending, in order.
bool NumericElimination::finish(bool byQr, ParallelFor parallel) {
  bool usedQr = byQr;
  for (const Job& job : jobs_) {
    Clique& clique = *forest_->nodes[job.id].clique;
    if (clique.form != Form::Pending) continue;
    if (byQr) {
      eliminateInSquareRootForm(job.id, parallel);
    } else if (!eliminator_.eliminateByCholesky(clique, parallel)) {
      usedQr = true;
      conversions_.clear();
      schedule(job.id, true, conversions_);
      for (const Job& conversion : conversions_) eliminateInSquareRootForm(conversion.id, parallel);
    }
  }
  return usedQr;
}

void NumericElimination::eliminateInSquareRootForm(CliqueId id, ParallelFor parallel) {
  Clique& clique = *forest_->nodes[id].clique;
  if (!eliminator_.eliminateByQr(clique, parallel)) tiered_.eliminate(clique, eliminator_);
}

}  // namespace bonsam::bayestree
