#include "bayestree/whole_ordering.h"

#include <metis.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <new>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "bayestree/ordering.h"

namespace bonsam::bayestree {
namespace {

/// METIS reseeds and draws from `rand`, and replaces two signal handlers, which it puts back without their flags.
/// While this lives, one thread has METIS to itself; afterwards the process has its own state back.
class MetisTurn {
 public:
  MetisTurn() : lock_(mutex()), callersRandomState_(initstate(1, randomState_.data(), randomState_.size())) {
    sigaction(SIGABRT, nullptr, &onAbort_);
    sigaction(SIGTERM, nullptr, &onTerminate_);
  }
  MetisTurn(const MetisTurn&) = delete;
  MetisTurn& operator=(const MetisTurn&) = delete;
  ~MetisTurn() {
    sigaction(SIGTERM, &onTerminate_, nullptr);
    sigaction(SIGABRT, &onAbort_, nullptr);
    setstate(callersRandomState_);
  }

 private:
  static std::mutex& mutex() {
    static std::mutex instance;
    return instance;
  }

  std::lock_guard<std::mutex> lock_;
  alignas(int) std::array<char, 128> randomState_{};
  char* callersRandomState_;
  struct sigaction onAbort_ {};
  struct sigaction onTerminate_ {};
};

}  // namespace

WholeOrdering::WholeOrdering(const Forest& forest) : setStarts_{0} {
  forest.variables.forEach([&](VariableId id) {
    indexOf_.resize(indexOf(id) + 1, size());
    variables_.push_back({id, forest.variables[id].dim});
  });
  std::vector<std::size_t> ends(size() + 1, 0);
  forest.factors.forEach([&](FactorId id) {
    const Span<const Member> members = forest.factors[id].members();
    if (members.size() < 2) return;
    for (const Member& member : members) {
      setMembers_.push_back(indexOf_[indexOf(member.variable)]);
      ++ends[setMembers_.back() + 1];
    }
    setStarts_.push_back(static_cast<int>(setMembers_.size()));
  });

  // Filling in each variable's sets moves its entry of `ends` from their start to their end.
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<int> sets(setMembers_.size());
  for (int s = 0; s + 1 < static_cast<int>(setStarts_.size()); ++s) {
    for (int i = setStarts_[s]; i < setStarts_[s + 1]; ++i) sets[ends[setMembers_[i]]++] = s;
  }
  std::vector<int> listedFor(size(), -1);
  starts_.push_back(0);
  std::size_t next = 0;
  for (int v = 0; v < size(); ++v) {
    listedFor[v] = v;
    for (; next < ends[v]; ++next) {
      for (int i = setStarts_[sets[next]]; i < setStarts_[sets[next] + 1]; ++i) {
        if (std::exchange(listedFor[setMembers_[i]], v) != v) neighbours_.push_back(setMembers_[i]);
      }
    }
    starts_.push_back(static_cast<int>(neighbours_.size()));
  }
}

WholeOrdering::Order WholeOrdering::named(Span<const int> indices) const {
  Order order;
  order.reserve(indices.size());
  for (const int v : indices) order.push_back(variables_[v].variable);
  return order;
}

WholeOrdering::Order WholeOrdering::byMinimumDegree() const {
  if (variables_.empty()) return {};
  const std::vector<int> groups(size(), 0);
  return named(Orderer(selectKernels()).order({groups, 1, setStarts_, setMembers_}));
}

WholeOrdering::Order WholeOrdering::byNestedDissection() const {
  if (neighbours_.empty()) return byMinimumDegree();
  idx_t count = size();
  std::vector<idx_t> starts(starts_.begin(), starts_.end());
  std::vector<idx_t> neighbours(neighbours_.begin(), neighbours_.end());
  std::vector<idx_t> weights;
  for (const Member& member : variables_) weights.push_back(member.dim);
  std::vector<idx_t> order(count);
  std::vector<idx_t> positions(count);
  const MetisTurn turn;
  const int status =
      METIS_NodeND(&count, starts.data(), neighbours.data(), weights.data(), nullptr, order.data(), positions.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) throw std::runtime_error("METIS failed, or was interrupted by a signal.");
  const std::vector<int> indices(order.begin(), order.end());
  return named(indices);
}

WholeOrdering::Order WholeOrdering::cheapest() const {
  Order byDegree = byMinimumDegree();
  const double work = workOf(byDegree);
  if (work < 5000 * static_cast<double>(variables_.size() + neighbours_.size())) return byDegree;
  Order byDissection = byNestedDissection();
  return workOf(byDissection) < work ? byDissection : byDegree;
}

double WholeOrdering::workOf(const Order& order) const {
  struct Column {
    int parent = -1;
    int seenFrom = -1;
    int frontalDim = 0;
    int separatorDim = 0;
    bool hasAbsorbed = false;
  };
  std::vector<Column> columns(size());
  std::vector<int> positions(size());
  for (int p = 0; p < size(); ++p) positions[indexOf_[indexOf(order[p])]] = p;

  // A variable is in the separators along the elimination tree's paths from its earlier neighbours up to itself.
  for (int p = 0; p < size(); ++p) {
    const int v = indexOf_[indexOf(order[p])];
    columns[p].frontalDim = variables_[v].dim;
    for (int i = starts_[v]; i < starts_[v + 1]; ++i) {
      for (int at = positions[neighbours_[i]]; at < p && columns[at].seenFrom != p; at = columns[at].parent) {
        columns[at].seenFrom = p;
        columns[at].separatorDim += variables_[v].dim;
        if (columns[at].parent < 0) columns[at].parent = p;
      }
    }
  }
  double work = 0;
  for (const Column& column : columns) {
    Column* parent = column.parent < 0 ? nullptr : &columns[column.parent];
    if (parent != nullptr && !parent->hasAbsorbed && column.separatorDim == parent->frontalDim + parent->separatorDim) {
      parent->frontalDim += column.frontalDim;
      parent->hasAbsorbed = true;
    } else {
      work += eliminationWork(column.frontalDim, column.separatorDim);
    }
  }
  return work;
}

}  // namespace bonsam::bayestree
