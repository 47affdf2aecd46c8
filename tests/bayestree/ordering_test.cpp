#include "bayestree/ordering.h"

#include <set>

#include "tests/bayestree/random.h"

namespace bonsam::test {
namespace {

using namespace bayestree;

struct Pattern {
  explicit Pattern(int n) : groups(n, 0) {}

  void add(const std::set<int>& set) {
    members.insert(members.end(), set.begin(), set.end());
    starts.push_back(static_cast<int>(members.size()));
  }
  [[nodiscard]] OrderingProblem problem() const { return {groups, groupCount, starts, members}; }

  std::vector<int> groups;
  int groupCount = 1;
  std::vector<int> starts{0};
  std::vector<int> members;
};

/// A trajectory that meets its own past, with some wider sets such as orphans leave.
Pattern trajectoryPattern(Random& random, int n) {
  Pattern pattern(n);
  const int lap = random.between(5, 20);
  for (int v = 1; v < n; ++v) {
    if (random.chance(0.97)) pattern.add({v - 1, v});
    if (v >= lap && random.chance(0.6)) pattern.add({v - lap, v});
    if (random.chance(0.04)) pattern.add({v, random.below(v), random.below(v), random.below(v)});
    if (random.chance(0.1)) pattern.add({v});
  }
  return pattern;
}

class EliminationGraph {
 public:
  explicit EliminationGraph(const OrderingProblem& problem) : neighbours_(problem.variableCount()) {
    for (int s = 0; s < problem.setCount(); ++s) {
      for (const int v : problem.set(s)) neighbours_[v].insert(problem.set(s).begin(), problem.set(s).end());
    }
    for (int v = 0; v < problem.variableCount(); ++v) neighbours_[v].insert(v);
  }

  [[nodiscard]] std::size_t degree(int v) const { return neighbours_[v].size(); }

  /// Returns the entries of the variable's row of R.
  std::size_t eliminate(int v) {
    std::set<int> separator = neighbours_[v];
    separator.erase(v);
    for (const int u : separator) {
      neighbours_[u].insert(separator.begin(), separator.end());
      neighbours_[u].erase(v);
    }
    return degree(v);
  }

 private:
  std::vector<std::set<int>> neighbours_;
};

std::size_t entriesByMinimumDegree(const OrderingProblem& problem) {
  EliminationGraph graph(problem);
  std::vector<int> left(problem.variableCount());
  std::iota(left.begin(), left.end(), 0);
  const auto rank = [&](int v) { return std::pair(problem.groups[v], graph.degree(v)); };
  std::size_t entries = 0;
  while (!left.empty()) {
    const auto best = std::min_element(left.begin(), left.end(), [&](int a, int b) { return rank(a) < rank(b); });
    entries += graph.eliminate(*best);
    left.erase(best);
  }
  return entries;
}

struct OrderingMethod {
  const char* name;
  Span<const int> (Orderer::*order)(const OrderingProblem&);
  double mostFill;  ///< Relative to exact minimum degree.
};

std::ostream& operator<<(std::ostream& stream, const OrderingMethod& method) { return stream << method.name; }

class Orderings : public testing::TestWithParam<OrderingMethod> {
 protected:
  std::vector<int> order(const Pattern& pattern) {
    const Span<const int> result = (orderer_.*GetParam().order)(pattern.problem());
    return {result.begin(), result.end()};
  }

 private:
  Orderer orderer_{selectKernels()};
};

// CCOLAMD's degrees are looser bounds than the other method's are.
INSTANTIATE_TEST_SUITE_P(, Orderings,
                         testing::Values(OrderingMethod{"ByFill", &Orderer::orderByFill, 1.1},
                                         OrderingMethod{"Ccolamd", &Orderer::orderByCcolamd, 1.4},
                                         OrderingMethod{"Chosen", &Orderer::order, 1.4}),
                         testing::PrintToStringParamName());

TEST_P(Orderings, ListEachVariableOnceGroupByGroup) {
  Random random(2);
  for (const int n : {1, 2, 3, 5, 17, 64, 65, 130, 700}) {
    for (const int groupCount : {1, std::min(2, n), std::min(5, n), std::max(n - 1, 1), n}) {
      SCOPED_TRACE(testing::Message() << n << " variables in " << groupCount << " groups");
      Pattern pattern = random.chance(0.8) ? trajectoryPattern(random, n) : Pattern(n);
      const std::vector<int> all = random.permutation(n);
      pattern.groupCount = groupCount;
      for (int i = 0; i < n; ++i) pattern.groups[all[i]] = i < groupCount ? i : random.below(groupCount);

      const std::vector<int> result = order(pattern);
      ASSERT_TRUE(std::is_permutation(result.begin(), result.end(), all.begin(), all.end()));
      EXPECT_TRUE(std::is_sorted(result.begin(), result.end(),
                                 [&](int a, int b) { return pattern.groups[a] < pattern.groups[b]; }));
    }
  }
}

TEST_P(Orderings, FillLittleMoreThanMinimumDegree) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    Random random(seed);
    Pattern pattern = trajectoryPattern(random, random.between(40, 400));
    if (seed % 2 == 1) {
      pattern.groupCount = 2;
      std::fill(pattern.groups.end() - 5, pattern.groups.end(), 1);
    }
    EliminationGraph graph(pattern.problem());
    std::size_t entries = 0;
    for (const int v : order(pattern)) entries += graph.eliminate(v);
    EXPECT_LE(entries, GetParam().mostFill * entriesByMinimumDegree(pattern.problem())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace bonsam::test
