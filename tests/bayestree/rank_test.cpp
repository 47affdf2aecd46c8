// Exact constraints and free directions.

#include <set>

#include "bayestree/free_directions.h"
#include "tests/bayestree/dense_reference.h"
#include "tests/bayestree/mirrored_engine.h"

namespace bonsam::test {
namespace {

using namespace bayestree;

/// Adds a variable that hangs on an older one, or on a prior, by the first `rowCount(dim)` rows of a full support.
template <class RowCount>
void hangVariable(MirroredEngine& model, Random& random, const RowCount& rowCount, bool isPartlyExact = false) {
  std::vector<VariableId> variables = someVariables(random, model.plain, 1);
  const int dim = random.between(1, 4);
  variables.push_back(model.addVariable(dim));
  const MatrixXd rows = supportRows(random, model.plain, variables).topRows(rowCount(dim));
  model.addFactor(variables, rows, isPartlyExact ? random.between(1, static_cast<int>(rows.rows())) : 0);
}

void addLoop(MirroredEngine& model, Random& random, int mostRows) {
  const std::vector<VariableId> variables = someVariables(random, model.plain, 3);
  model.addFactor(variables, random.matrix(random.between(1, mostRows), model.plain.widthOf(variables) + 1));
}

TEST(ExactRows, MatchTheKktSystem) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    Random random(seed);
    MirroredEngine model;
    for (int step = 0; step < 20; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      hangVariable(
          model, random, [](int dim) { return dim; }, random.chance(0.4));
      if (random.chance(0.6)) addLoop(model, random, 4);
      model.update();

      const int n = model.plain.width();
      const MatrixXd measured = model.plain.dense();
      const MatrixXd exact = model.plain.dense(true);
      const MatrixXd normal = measured.transpose() * measured;
      const Eigen::Index m = exact.rows();
      MatrixXd kkt = MatrixXd::Zero(n + m, n + m + 1);
      kkt.topLeftCorner(n, n) = normal.topLeftCorner(n, n);
      kkt.block(0, n, n, m) = exact.leftCols(n).transpose();
      kkt.bottomLeftCorner(m, n) = exact.leftCols(n);
      kkt.rightCols(1) << normal.topRightCorner(n, 1), exact.rightCols(1);
      const MatrixXd inverse = pseudoInverse(kkt.leftCols(n + m));
      const MatrixXd x = inverse.topRows(n) * kkt.rightCols(1);

      ASSERT_TRUE(isClose(model.steps(), x, 1e-9));
      ASSERT_TRUE(isClose(exact.leftCols(n) * model.steps(), exact.rightCols(1), 1e-12));
      ASSERT_NEAR(model.engine.forest().cost(), (measured.leftCols(n) * x - measured.rightCols(1)).squaredNorm(), 1e-8);
      for (const VariableId id : model.plain.variables) {
        ASSERT_TRUE(isClose(model.covariance(id), model.blockOf(inverse, id), 1e-9));
      }
    }
  }
}

TEST(ExactRows, MayRepeatEachOther) {
  Random random(4);
  MirroredEngine model;
  const std::vector<VariableId> ids{model.addVariable(2), model.addVariable(2), model.addVariable(2)};
  const MatrixXd first = random.matrix(2, 1);
  const MatrixXd second = random.matrix(2, 1);
  model.addFactor({ids[0]}, priorRows(MatrixXd::Zero(2, 1)));
  model.addFactor({ids[0], ids[1]}, differenceRows(first), 2);
  model.addFactor({ids[1], ids[2]}, differenceRows(second), 2);
  model.addFactor({ids[0], ids[2]}, 0.7 * differenceRows(first + second), 2);
  model.update();
  EXPECT_TRUE(isClose(model.step(ids[2]), first + second, 1e-13));
  EXPECT_TRUE(isClose(model.covariance(ids[2]), MatrixXd::Identity(2, 2), 1e-13));
}

TEST(ExactRows, ATinyCoefficientCostsNoDigits) {
  // A constraint on one axis of a frame that is turned by nearly a right angle.
  for (const double cosine : {6e-17, 1e-14, 1e-12, 1e-10, 2e-9, 1e-8, 1e-6, 1e-3}) {
    const Eigen::Vector2d normal(cosine, std::sqrt(1 - cosine * cosine));
    const Eigen::Vector2d measured(0.7, 0.3);
    MirroredEngine model;
    const VariableId id = model.addVariable(2);
    model.addFactor({id}, priorRows(measured));
    model.addFactor({id}, (MatrixXd(1, 3) << normal.transpose(), 1.1).finished(), 1);
    model.update();
    EXPECT_TRUE(isClose(model.step(id), measured + normal * (1.1 - normal.dot(measured)), 1e-6)) << cosine;
    EXPECT_TRUE(isClose(model.covariance(id), MatrixXd::Identity(2, 2) - normal * normal.transpose(), 1e-6)) << cosine;
  }
}

TEST(ExactRows, TheirScaleDoesNotMatter) {
  MirroredEngine model;
  const VariableId id = model.addVariable(2);
  model.addFactor({id}, priorRows(MatrixXd::Zero(2, 1)));
  model.addFactor({id}, 1e-7 * (MatrixXd(1, 3) << 1, -1, 1).finished(), 1);
  model.addFactor({id}, 1e7 * (MatrixXd(1, 3) << 1, 1, 5).finished(), 1);
  model.update();
  EXPECT_TRUE(isClose(model.step(id), Eigen::Vector2d(3, 2), 1e-12));
}

void expectMinimumNorm(const MirroredEngine& model) {
  const DenseSolution expected(model.plain.dense());
  const Forest& forest = model.engine.forest();
  const int freeDirections = model.plain.width() - expected.rank;
  ASSERT_EQ(forest.freeDirections(), freeDirections);
  ASSERT_TRUE(isClose(model.steps(), expected.x, 1e-8));

  std::multiset<VariableId> listed;
  int directions = 0;
  for (const FreeGroup& group : findFreeGroups(forest, 1000)) {
    listed.insert(group.variables.begin(), group.variables.end());
    directions += group.directions;
    EXPECT_EQ(group.held, VariableId::None);
  }
  EXPECT_EQ(directions, freeDirections);
  for (const VariableId id : model.plain.variables) {
    const double freedom = expected.freedom.segment(model.plain.columnOf(id), model.plain.dims.at(id)).maxCoeff();
    if (freedom > 1e-8) {
      EXPECT_EQ(listed.count(id), 1U);
      EXPECT_FALSE(model.covariance(id).allFinite());
    } else if (freedom < 1e-14) {
      EXPECT_EQ(listed.count(id), 0U);
      EXPECT_TRUE(isClose(model.covariance(id), model.blockOf(expected.covariance, id), 1e-7));
    }
  }
}

void addUnderdeterminedPart(MirroredEngine& model, Random& random) {
  hangVariable(model, random, [&](int dim) { return random.chance(0.6) ? dim : random.between(1, dim); });
  if (random.chance(0.25)) addLoop(model, random, 2);
}

TEST(FreeDirections, TakeTheMinimumNormStepAfterEveryUpdate) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Random random(seed);
    MirroredEngine model;
    for (int step = 0; step < 15 && !HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      addUnderdeterminedPart(model, random);
      model.update();
      expectMinimumNorm(model);
    }
  }
}

TEST(FreeDirections, TakeTheMinimumNormStepInAnyOrdering) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    Random random(seed);
    MirroredEngine model({false, seed % 2 == 0 ? Merging::Maximal : Merging::ForSpeed, 1});
    for (int i = 0; i < 12; ++i) addUnderdeterminedPart(model, random);
    for (int trial = 0; trial < 4 && !HasFailure(); ++trial) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", ordering " << trial);
      std::vector<VariableId> order;
      for (const int index : random.permutation(12)) order.push_back(model.plain.variables[index]);
      model.engine.eliminate(order);
      model.solve();
      expectMinimumNorm(model);
    }
  }
}

TEST(FreeDirections, AnUnanchoredComponentHoldsItsOldestVariableStill) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Random random(seed);
    MirroredEngine model;
    const VariableId oldest = model.addVariable(2);
    const std::vector<VariableId>& all = model.plain.variables;
    for (int step = 1; step < 25; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      const VariableId id = model.addVariable(2);
      model.addFactor({all[step - 1], id}, differenceRows(random.matrix(2, 1), random.real(0.5, 2)));
      if (random.chance(0.4)) model.addFactor({all[random.below(step)], id}, differenceRows(random.matrix(2, 1)));
      model.update();

      ASSERT_TRUE(model.step(oldest).isZero(0));
      ASSERT_TRUE(
          isClose(model.steps().tail(2 * step), DenseSolution(model.plain.dense().rightCols(2 * step + 1)).x, 1e-10));
      const std::vector<FreeGroup> groups = findFreeGroups(model.engine.forest(), 1000);
      ASSERT_EQ(groups.size(), 1U);
      EXPECT_EQ(groups[0].held, oldest);
      EXPECT_EQ(groups[0].directions, 2);
      EXPECT_EQ(groups[0].variables.size(), all.size());
    }
    model.addFactor({all.back()}, priorRows(random.matrix(2, 1)));
    model.update();
    expectMinimumNorm(model);
  }
}

TEST(FreeDirections, OnlyTheFreeAxisHasUnboundedVariance) {
  MirroredEngine model;
  const VariableId seen = model.addVariable(2);
  const VariableId unseen = model.addVariable(3);
  model.addFactor({seen}, (MatrixXd(1, 3) << 0, 2, 6).finished());
  model.update();
  EXPECT_TRUE(isClose(model.steps(), 3 * VectorXd::Unit(5, 1), 1e-15));
  EXPECT_EQ(model.covariance(seen)(0, 0), std::numeric_limits<double>::infinity());
  EXPECT_DOUBLE_EQ(model.covariance(seen)(1, 1), 0.25);
  EXPECT_TRUE(model.covariance(unseen).array().isInf().all());
  EXPECT_EQ(model.engine.forest().freeDirections(), 4);
}

}  // namespace
}  // namespace bonsam::test
