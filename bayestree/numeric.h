#pragma once

#include <deque>

#include "bayestree/forest.h"
#include "bayestree/front_eliminator.h"
#include "bayestree/parallel.h"
#include "bayestree/storage/buffer.h"
#include "bayestree/tiered_elimination.h"

namespace bonsam::bayestree {

/// Eliminates all pending cliques, children first, and picks the kernel for each.
///
/// A clique that Cholesky cannot do well enough is done by QR, together with every Hessian below it. One that QR finds
/// constrained or rank deficient goes to the tiered kernel. No choice and no sum depends on the number of threads.
class NumericElimination {
 public:
  NumericElimination(Forest& forest, const Kernels& kernels);

  /// Returns whether QR was used.
  bool eliminate(Span<const CliqueId> roots, bool startWithQr, Threads& threads);
  /// Eliminates one pending clique by the kernel of `form`. Returns whether that kernel could.
  bool eliminateAs(CliqueId id, Form form);

 private:
  /// A pending clique, in postorder.
  struct Job {
    CliqueId id;
    int first;    ///< The first job of its subtree.
    double work;  ///< Of the subtree's jobs.
  };

  void schedule(CliqueId root, bool byQr, Buffer<Job>& jobs);
  void restoreMarginals(CliqueId top);
  void eliminateSubtreesInParallel(bool byQr, int threadCount);
  bool finish(bool byQr, ParallelFor parallel);
  void eliminateInSquareRootForm(CliqueId id, ParallelFor parallel);

  struct Visit {
    Job job;
    int nextChild;
  };

  Forest* forest_;
  const Kernels* kernels_;
  FrontEliminator eliminator_;
  std::deque<FrontEliminator> workers_;
  TieredElimination tiered_;
  Buffer<Job> jobs_, conversions_;
  Buffer<Visit> stack_;
  Buffer<CliqueId> lost_;
  Buffer<int> subtrees_;
};

}  // namespace bonsam::bayestree
