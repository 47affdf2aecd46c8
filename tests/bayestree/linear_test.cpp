#include <gmock/gmock.h>

#include "bonsam/bayestree.h"
#include "bonsam/core/symbol.h"
#include "tests/bayestree/dense_reference.h"
#include "tests/bayestree/small_stack.h"

namespace bonsam::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

const Matrix kOne = Matrix::Ones(1, 1);
Vector scalar(double value) { return Vector::Constant(1, value); }

/// The example of Kaess et al., IJRR 2012.
class PapersExample : public testing::Test {
 protected:
  PapersExample() {
    graph.add(x1, kOne, scalar(0));
    graph.add(x1, -kOne, x2, kOne, scalar(1));
    graph.add(x2, -kOne, x3, kOne, scalar(1));
    graph.add(x1, -kOne, l1, kOne, scalar(5));
    graph.add(x2, -kOne, l1, kOne, scalar(4));
    graph.add(x3, -kOne, l2, kOne, scalar(7));
  }

  const Key x1 = Symbol('x', 1), x2 = Symbol('x', 2), x3 = Symbol('x', 3), l1 = Symbol('l', 1), l2 = Symbol('l', 2);
  const Ordering ordering{l1, l2, x1, x2, x3};
  GaussianFactorGraph graph;
};

TEST_F(PapersExample, HasItsBayesNet) {
  const GaussianBayesNet net = graph.eliminateSequential(ordering);
  const std::vector<KeyVector> parents{{x1, x2}, {x3}, {x2}, {x3}, {}};
  ASSERT_EQ(net.size(), 5U);
  for (std::size_t i = 0; i < 5; ++i) {
    EXPECT_THAT(net.at(i).frontals(), ElementsAre(ordering[i]));
    EXPECT_EQ(net.at(i).parents(), parents[i]);
  }
  EXPECT_TRUE(isClose(net.optimize().vector(ordering), (Vector(5) << 5, 9, 0, 1, 2).finished(), 1e-14));
}

TEST_F(PapersExample, HasItsCliques) {
  const GaussianBayesTree tree = graph.eliminateMultifrontal(ordering);
  ASSERT_EQ(tree.size(), 3U);
  const GaussianBayesTree::Clique& root = tree.cliques()[0];
  const GaussianBayesTree::Clique& left = tree.cliques()[tree.cliqueOf(l1)];
  const GaussianBayesTree::Clique& right = tree.cliques()[tree.cliqueOf(l2)];
  EXPECT_THAT(root.frontals, ElementsAre(x2, x3));
  EXPECT_THAT(root.separator, IsEmpty());
  EXPECT_FALSE(root.parent.has_value());
  EXPECT_THAT(root.children, UnorderedElementsAre(tree.cliqueOf(l1), tree.cliqueOf(l2)));
  EXPECT_THAT(left.frontals, ElementsAre(l1, x1));
  EXPECT_THAT(left.separator, ElementsAre(x2));
  EXPECT_THAT(right.frontals, ElementsAre(l2));
  EXPECT_THAT(right.separator, ElementsAre(x3));
  EXPECT_TRUE(left.parent == 0U && right.parent == 0U);

  EliminationOptions merged;
  merged.mergeForSpeed = true;
  EXPECT_LT(graph.eliminateMultifrontal(ordering, merged).size(), 3U);
}

TEST_F(PapersExample, IsDrawn) {
  const auto node = [](Key key) { return "v" + std::to_string(key); };
  EXPECT_THAT(toDot(graph),
              HasSubstr("  f5 [shape=point];\n  f5 -- " + node(x3) + ";\n  f5 -- " + node(l2) + ";\n}\n"));
  EXPECT_THAT(toDot(graph.eliminateSequential(ordering)),
              HasSubstr(node(l2) + " [label=\"l2\"];\n  " + node(x3) + " -> " + node(l2) + ";\n"));
  const GaussianBayesTree tree = graph.eliminateMultifrontal(ordering);
  EXPECT_THAT(toDot(tree), HasSubstr("c0 [label=\"x2, x3\"]"));
  EXPECT_THAT(toDot(tree), HasSubstr("[label=\"l1, x1 : x2\"];\n  c0 -> c" + std::to_string(tree.cliqueOf(l1))));
}

TEST(Graphviz, EscapesLabels) {
  GaussianFactorGraph graph;
  graph.add(7, kOne, scalar(0));
  EXPECT_EQ(toDot(graph.eliminateSequential(), [](Key) { return "a\"b\nc&lt;\\"; }),
            "digraph {\n  v7 [label=\"a\\\"b\\nc&amp;lt;\\\\\"];\n}\n");
}

/// A graph on the keys from 0 up, and its dense rows [A | b], built side by side.
struct RandomLinearGraph {
  explicit RandomLinearGraph(Random& random) {
    const int n = random.between(1, 15);
    for (int v = 0; v < n; ++v) starts.push_back(starts.back() + random.between(1, 5));
    rows.resize(0, starts.back() + 1);
    for (int v = 0; v < n; ++v) {
      add(random, v > 0 && random.chance(0.9) ? std::vector<int>{v, random.below(v)} : std::vector<int>{v});
      std::vector<int> some = random.permutation(n);
      some.resize(std::min(n, 3));
      if (random.chance(0.3)) add(random, some);
    }
  }

  [[nodiscard]] int dim(Key key) const { return starts[key + 1] - starts[key]; }

  void add(Random& random, const std::vector<int>& variables) {
    const int height = dim(variables[0]) + 1;
    Matrix dense = Matrix::Zero(height, rows.cols());
    std::vector<std::pair<Key, Matrix>> terms;
    for (const int v : variables) {
      const double boost = terms.empty() ? 4 : 0;
      terms.emplace_back(v, random.matrix(height, dim(v)) + boost * Matrix::Identity(height, dim(v)));
      dense.middleCols(starts[v], dim(v)) = terms.back().second;
    }
    dense.rightCols(1) = random.matrix(height, 1);
    const Vector sigmas = random.matrix(height, 1).array() + 2;
    graph.add(JacobianFactor(terms, dense.rightCols(1), sigmas));
    rows.conservativeResize(rows.rows() + height, Eigen::NoChange);
    rows.bottomRows(height) = sigmas.cwiseInverse().asDiagonal() * dense;
  }

  /// A conditional's rows [R S d], over all the graph's columns.
  [[nodiscard]] Matrix spread(const GaussianConditional& conditional) const {
    Matrix result = Matrix::Zero(conditional.d().size(), rows.cols());
    const auto place = [&](const KeyVector& keys, const Matrix& blocks) {
      int column = 0;
      for (const Key key : keys) {
        result.middleCols(starts[key], dim(key)) = blocks.middleCols(column, dim(key));
        column += dim(key);
      }
      EXPECT_EQ(column, blocks.cols());
    };
    place(conditional.frontals(), conditional.R());
    place(conditional.parents(), conditional.S());
    result.rightCols(1) = conditional.d();
    EXPECT_TRUE(conditional.R().isUpperTriangular(0) && conditional.R().diagonal().minCoeff() > 0);
    return result;
  }

  std::vector<int> starts{0};
  GaussianFactorGraph graph;
  Matrix rows;
};

TEST(GaussianFactorGraph, MatchesDenseAlgebraInAnyOrder) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    const RandomLinearGraph model(random);
    const GaussianFactorGraph& graph = model.graph;
    const std::vector<int> shuffled = random.permutation(graph.keys().size());
    const Ordering ordering = seed % 3 == 0 ? Ordering() : Ordering(shuffled.begin(), shuffled.end());
    const EliminationOptions options{seed % 2 == 0, seed % 5 == 0};
    const DenseSolution expected(model.rows);
    const Eigen::Index n = expected.x.size();
    const Matrix normal = (model.rows.transpose() * model.rows).topRows(n);

    EXPECT_TRUE(isClose(graph.jacobian().first, model.rows.leftCols(n), 1e-15));
    EXPECT_TRUE(isClose(graph.jacobian().second, model.rows.rightCols(1), 1e-15));
    EXPECT_TRUE(isClose(graph.hessian().first, normal.leftCols(n), 1e-14));
    EXPECT_TRUE(isClose(graph.hessian().second, normal.rightCols(1), 1e-14));
    const VectorValues x = graph.optimize(ordering, options);
    EXPECT_TRUE(isClose(x.vector(), expected.x, 1e-11));
    EXPECT_NEAR(graph.error(x), expected.cost / 2, 1e-11);
    if (!ordering.empty()) {
      EXPECT_TRUE(
          isClose(graph.jacobian(ordering).first * x.vector(ordering), model.rows.leftCols(n) * expected.x, 1e-11));
    }

    const GaussianBayesNet net = graph.eliminateSequential(ordering, options);
    const GaussianBayesTree tree = graph.eliminateMultifrontal(ordering, options);
    EXPECT_TRUE(isClose(net.optimize().vector(), expected.x, 1e-11));
    EXPECT_TRUE(isClose(tree.optimize().vector(), expected.x, 1e-11));
    Matrix ofNet = Matrix::Zero(n + 1, n + 1);
    Matrix ofTree = ofNet;
    for (const GaussianConditional& conditional : net) {
      ofNet += model.spread(conditional).transpose() * model.spread(conditional);
    }
    VectorValues byCliques;
    for (std::size_t i = 0; i < tree.size(); ++i) {
      ofTree += model.spread(tree.conditional(i)).transpose() * model.spread(tree.conditional(i));
      tree.conditional(i).solveInPlace(byCliques);
    }
    EXPECT_TRUE(isClose(ofNet.topRows(n), normal, 1e-12));
    EXPECT_TRUE(isClose(ofTree.topRows(n), normal, 1e-12));
    EXPECT_TRUE(isClose(byCliques.vector(), expected.x, 1e-11));
    for (const Key key : graph.keys()) {
      const int first = model.starts[key];
      const Matrix block = expected.covariance.block(first, first, model.dim(key), model.dim(key));
      EXPECT_TRUE(isClose(tree.marginalCovariance(key), block, 1e-11));
    }
  }
}

TEST(GaussianFactorGraph, MayBeEmpty) {
  const GaussianFactorGraph graph;
  EXPECT_EQ(graph.optimize().size(), 0U);
  EXPECT_EQ(graph.eliminateSequential().size(), 0U);
  EXPECT_EQ(graph.eliminateMultifrontal().size(), 0U);
  EXPECT_EQ(graph.jacobian().first.size(), 0);
}

TEST(HessianFactor, HasTheQuadraticsErrorAndMinimum) {
  Random random(6);
  for (const int rank : {2, 5}) {
    const Matrix A = random.matrix(rank, 5);
    const Matrix G = A.transpose() * A;
    const Vector g = A.transpose() * random.matrix(rank, 1);
    for (const double f : {-3.0, 40.0}) {
      GaussianFactorGraph graph;
      graph.add(HessianFactor({1, 2}, {2, 3}, G.triangularView<Eigen::Upper>(), g, f));
      const Vector x = random.matrix(5, 1);
      VectorValues values;
      values.insert(1, x.head(2));
      values.insert(2, x.tail(3));
      EXPECT_NEAR(graph.error(values), (x.dot(G * x) - 2 * g.dot(x) + f) / 2, 1e-11);
      EXPECT_TRUE(isClose(graph.optimize().vector(), pseudoInverse(G) * g, 1e-9));
    }
  }
}

TEST(JacobianFactor, ASigmaOfZeroIsMetExactly) {
  GaussianFactorGraph graph;
  graph.add(0, Matrix::Identity(2, 2), Vector2(1, 2), Vector2(0.5, 0));
  graph.add(0, Matrix::Identity(2, 2), Vector2(6, 6));
  EXPECT_EQ(graph.at(0).exactRows(), 1);
  EXPECT_TRUE(isClose(graph.at(0).getA(0), (Matrix(2, 2) << 0, 1, 2, 0).finished(), 0));
  EXPECT_TRUE(isClose(graph.at(0).getb(), Vector2(2, 2), 0));
  const GaussianBayesNet net = graph.eliminateSequential();
  EXPECT_TRUE(isClose(net.optimize().at(0), Vector2(2, 2), 1e-15));
  EXPECT_TRUE(isClose(net.at(0).sigmas(), Vector2(1, 0), 0));
}

TEST(Ordering, KeepsGroupsAndAvoidsFill) {
  GaussianFactorGraph star;
  star.add(0, kOne, scalar(0));
  for (Key leaf = 1; leaf < 10; ++leaf) star.add(0, -kOne, leaf, kOne, scalar(1));
  for (const GaussianConditional& conditional : star.eliminateSequential(Ordering::Colamd(star))) {
    EXPECT_LE(conditional.parents().size(), 1U);
  }
  const Ordering last = Ordering::ColamdConstrainedLast(star, {3, 4});
  EXPECT_THAT(KeyVector(last.end() - 2, last.end()), UnorderedElementsAre(3, 4));
  EXPECT_THAT(Ordering::ColamdConstrainedLast(star, star.keys()), testing::UnorderedElementsAreArray(star.keys()));
  const Ordering grouped = Ordering::ColamdConstrained(star, {{0, -5}, {2, 1000}, {7, 10}});
  EXPECT_THAT((KeyVector{grouped[0], grouped[8], grouped[9]}), ElementsAre(0, 7, 2));
}

TEST(GaussianBayesTree, ADeepTreeNeedsLittleStack) {
  runOnSmallStack([] {
    constexpr Key kLast = 100'000;
    GaussianFactorGraph chain;
    chain.add(0, kOne, scalar(0));
    for (Key key = 0; key < kLast; ++key) chain.add(key, -kOne, key + 1, kOne, scalar(1));
    std::optional<GaussianBayesTree> original = chain.eliminateMultifrontal(chain.keys());
    const GaussianBayesTree copy = *original;
    original.reset();
    EXPECT_EQ(copy.size(), kLast);
    EXPECT_NEAR(copy.optimize().at(kLast)[0] / kLast, 1, 1e-6);
    EXPECT_NEAR(copy.marginalCovariance(0)(0, 0), 1, 1e-4);
  });
}

}  // namespace
}  // namespace bonsam::test
