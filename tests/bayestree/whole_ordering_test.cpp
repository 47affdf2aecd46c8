#include "bayestree/whole_ordering.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "bayestree/engine.h"

namespace bonsam::bayestree {
namespace {

class WholeOrderings : public testing::Test {
 protected:
  void addVariables(int count, int dim) {
    for (int i = 0; i < count; ++i) variables_.push_back(engine_.addVariable(dim));
  }
  void link(int a, int b) { engine_.addFactor(std::vector{variables_[a], variables_[b]}); }

  [[nodiscard]] const WholeOrdering::Order& all() const { return variables_; }
  [[nodiscard]] WholeOrdering ordering() const { return WholeOrdering(engine_.forest()); }

 private:
  Engine engine_;
  WholeOrdering::Order variables_;
};

TEST_F(WholeOrderings, CountTheWorkOfAStarFromEitherEnd) {
  addVariables(1, 6);
  addVariables(4, 2);
  for (int leaf = 1; leaf <= 4; ++leaf) link(0, leaf);
  link(1, 0);
  EXPECT_DOUBLE_EQ(ordering().workOf(all()), eliminationWork(14, 0));  // The hub goes first and fills all in.
  EXPECT_DOUBLE_EQ(ordering().workOf({all().rbegin(), all().rend()}),
                   3 * eliminationWork(2, 6) + eliminationWork(8, 0));
}

TEST_F(WholeOrderings, DissectALatticeWhereThatBeatsMinimumDegree) {
  constexpr int kSide = 22;
  constexpr int kCount = kSide * kSide * kSide;
  addVariables(kCount + 1, 6);  // The last has no factor.
  for (int v = 0; v < kCount; ++v) {
    for (const int stride : {1, kSide, kSide * kSide}) {
      if (v / stride % kSide > 0) link(v - stride, v);
    }
  }
  const WholeOrdering whole = ordering();
  WholeOrdering::Order chosen = whole.cheapest();
  EXPECT_EQ(chosen, whole.byNestedDissection());
  EXPECT_LT(whole.workOf(chosen), whole.workOf(whole.byMinimumDegree()));
  std::sort(chosen.begin(), chosen.end());
  EXPECT_EQ(chosen, all());
}

TEST_F(WholeOrderings, KeepMinimumDegreeForAChain) {
  addVariables(500, 3);
  for (int v = 1; v < 500; ++v) link(v - 1, v);
  EXPECT_EQ(ordering().cheapest(), ordering().byMinimumDegree());
}

}  // namespace
}  // namespace bonsam::bayestree
