#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "bayestree/forest.h"

namespace bonsam::bayestree {

/// The marginals of many variables, by the sparse-inverse recursion: the joint covariance of a clique's variables
/// follows from its parent's and its own conditional. All of them cost about as much as eliminating the forest twice.
///
/// Any number of threads may read at once. No result depends on what was asked before, not even in its last bit.
class CovarianceCache {
 public:
  /// @param births The count of variables ever added, which tells the newest.
  CovarianceCache(const Forest& forest, const Kernels& kernels, const std::uint64_t& births)
      : forest_(&forest), kernels_(&kernels), births_(&births) {}

  /// Call when any conditional has changed. Not during a read.
  void forget() noexcept {
    if (isUsed_) clear();
  }

  /// As `marginalCovariance` in covariance.h, but asking for every variable in turn is linear in their number.
  void marginal(VariableId variable, double* covariance);
  /// Writes the marginals of `variables` one after the other. It works through the whole forest, in an order that keeps
  /// few joints at a time.
  void marginals(Span<const VariableId> variables, Span<double> covariances);

 private:
  /// The covariance of a clique's variables, kept until its children have theirs. Directions that would swamp the
  /// others are kept out of it, as extra columns: two random mixes of the free ones, then one sigma of each weak one.
  struct Joint {
    Buffer<double> storage;
    Front matrix{};
    int extras = 0;
    int waitingChildren = 0;
  };
  struct Entry {
    std::uint64_t generation = 0;
    std::size_t offset = 0;  ///< Into `blocks_`.
  };

  void clear() noexcept;
  [[nodiscard]] bool isDone(CliqueId id);
  void solve(CliqueId id);
  Joint gather(const Clique& clique, const Clique* parent, const Joint* above);
  void seedExtras(const Clique& clique, int firstWeak, const Joint& joint);
  void keepMarginals(const Clique& clique, const Joint& joint);
  double* copyMarginal(VariableId variable, double* covariance) const;

  const Forest* forest_;
  const Kernels* kernels_;
  const std::uint64_t* births_;

  std::mutex mutex_;
  bool isUsed_ = false;
  std::uint64_t generation_ = 1;
  ChunkedArray<VariableId, Entry> entries_;
  Buffer<double> blocks_;
  std::unordered_map<CliqueId, Joint> joints_;

  // Workspace.
  Buffer<CliqueId> stack_;
  Buffer<Run> runs_;
  Buffer<int> weakRows_;
  Buffer<double> variances_;
};

}  // namespace bonsam::bayestree
