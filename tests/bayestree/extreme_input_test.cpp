// Problems that Cholesky alone gets wrong, and a tree too deep for recursion.

#include <boost/multiprecision/cpp_bin_float.hpp>

#include "tests/bayestree/mirrored_engine.h"
#include "tests/bayestree/small_stack.h"

namespace bonsam::test {
namespace {

using namespace bayestree;

/// [inverse(A'A) | x] for the rows [A | b], by Gauss-Jordan elimination with 50 digits.
MatrixXd solveWithFiftyDigits(const MatrixXd& rows) {
  using Real = boost::multiprecision::cpp_bin_float_50;
  const Eigen::Index n = rows.cols() - 1;
  std::vector<std::vector<Real>> table(n, std::vector<Real>(2 * n + 1));
  for (int i = 0; i < n; ++i) {
    for (int r = 0; r < rows.rows(); ++r) {
      for (int j = 0; j <= n && rows(r, i) != 0; ++j)
        table[i][j < n ? j : 2 * n] += Real(rows(r, i)) * Real(rows(r, j));
    }
    table[i][n + i] = 1;
  }
  for (int k = 0; k < n; ++k) {
    const Real pivot = table[k][k];
    for (Real& entry : table[k]) entry /= pivot;
    for (int i = 0; i < n; ++i) {
      const Real multiplier = table[i][k];
      for (int j = k; j <= 2 * n && i != k; ++j) table[i][j] -= multiplier * table[k][j];
    }
  }
  return MatrixXd::NullaryExpr(n, n + 1, [&](Eigen::Index i, Eigen::Index j) { return double(table[i][n + j]); });
}

/// Steps right to 1e-4 of their standard deviations, and covariances to 1e-4 of their own size.
void expectFourDigits(const MirroredEngine& model) {
  const MatrixXd expected = solveWithFiftyDigits(model.plain.dense());
  ASSERT_EQ(model.engine.forest().freeDirections(), 0);
  const VectorXd sigmas = expected.diagonal().cwiseSqrt();
  EXPECT_LE((model.steps() - expected.rightCols(1)).cwiseQuotient(sigmas).cwiseAbs().maxCoeff(), 1e-4);
  for (const VariableId id : model.plain.variables) {
    const MatrixXd block = model.blockOf(expected, id);
    const MatrixXd scale = model.blockOf(sigmas * sigmas.transpose(), id);
    EXPECT_TRUE(isClose(model.covariance(id).cwiseQuotient(scale), block.cwiseQuotient(scale), 1e-4));
  }
}

/// A step of one metre straight ahead in the plane, on (x, y, heading) of both poses.
MatrixXd odometryRows(double positionSigma, double headingSigma) {
  MatrixXd rows = differenceRows(MatrixXd::Zero(3, 1));
  rows(1, 2) = -1;
  rows.topRows(2) /= positionSigma;
  rows.bottomRows(1) /= headingSigma;
  return rows;
}

TEST(ExtremeInput, VariancesMaySpanTwentyOrdersOfMagnitude) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Random random(seed);
    MirroredEngine model;
    const auto addWeighted = [&](const std::vector<VariableId>& variables) {
      constexpr double kSigmas[] = {1e-6, 1e-6, 1e-3, 1, 1e2, 1e4, 1e4};
      MatrixXd rows = supportRows(random, model.plain, variables);
      for (int i = 0; i < rows.rows(); ++i)
        rows.row(i).head(rows.cols() - 1) /= kSigmas[random.below(std::size(kSigmas))];
      model.addFactor(variables, rows);
    };
    for (int step = 0; step < 12; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      std::vector<VariableId> variables = someVariables(random, model.plain, 1);
      variables.push_back(model.addVariable(random.between(1, 3)));
      addWeighted(variables);
      if (random.chance(0.3)) addWeighted(someVariables(random, model.plain, 2));
      model.update();
      if (step % 4 == 3) expectFourDigits(model);
    }
  }
}

TEST(ExtremeInput, AWeakAnchorIsSolvedByQr) {
  Random random(5);
  MirroredEngine model;
  VariableId last = model.addVariable(3);
  model.addFactor({last}, priorRows(random.matrix(3, 1), 1e-4));
  model.update();
  for (int step = 0; step < 15; ++step) {
    const VariableId next = model.addVariable(3);
    MatrixXd rows = odometryRows(1e-2, 1e-3);
    rows.rightCols(1) = random.matrix(3, 1);
    model.addFactor({std::exchange(last, next), next}, rows);
    EXPECT_TRUE(model.update().usedQr) << "step " << step;
  }
  expectFourDigits(model);
}

TEST(ExtremeInput, ALongChainMovesToQrBeforeItsCovarianceIsOff) {
  constexpr double kPositionSigma = 0.1;
  constexpr double kHeadingSigma = 0.01;
  Engine engine;
  VariableId last = engine.addVariable(3);
  writeRows(engine, engine.addFactor({&last, 1}), odometryRows(kPositionSigma, kHeadingSigma).rightCols(4));
  const MatrixXd rows = odometryRows(kPositionSigma, kHeadingSigma);
  for (int step = 1; step <= 100'000; ++step) {
    const std::array<VariableId, 2> pair{last, engine.addVariable(3)};
    last = pair[1];
    writeRows(engine, engine.addFactor(pair), rows);
    const bool usedQr = engine.eliminate().usedQr;
    engine.journal().commit();
    ASSERT_TRUE(step > 100 || !usedQr) << "step " << step;

    // Each heading's error moves all later poses sideways.
    const double n = step;
    const double lateral =
        (n + 1) * kPositionSigma * kPositionSigma + n * (n + 1) * (2 * n + 1) / 6 * kHeadingSigma * kHeadingSigma;
    Eigen::Matrix3d covariance;
    marginalCovariance(engine.forest(), last, covariance.data());
    ASSERT_NEAR(covariance(1, 1) / lateral, 1, 1e-4) << "step " << step;
  }
}

TEST(ExtremeInput, AChainOfAMillionCliquesNeedsLittleStack) {
  runOnSmallStack([] {
    constexpr int kCliques = 1'000'000;
    auto engine = std::make_unique<Engine>(EngineOptions{false, Merging::Maximal, 1});
    const MatrixXd unitStep = differenceRows(MatrixXd::Ones(1, 1));
    std::vector<VariableId> chain{engine->addVariable(1)};
    writeRows(*engine, engine->addFactor(chain), priorRows(MatrixXd::Zero(1, 1)));
    for (int i = 0; i < kCliques; ++i) {
      chain.push_back(engine->addVariable(1));
      writeRows(*engine, engine->addFactor({&chain[i], 2}), unitStep);
      engine->journal().commit();
    }
    engine->eliminate(chain);
    engine->journal().commit();
    ASSERT_EQ(engine->forest().nodes.size(), std::size_t{kCliques});

    engine = std::make_unique<Engine>(*engine);
    double variance = 0;
    marginalCovariance(engine->forest(), chain[0], &variance);
    EXPECT_NEAR(variance, 1, 1e-4);

    // The loop's own measurement of 0 takes an equal share of the disagreement with each of the others.
    const std::array<VariableId, 2> ends{chain.front(), chain.back()};
    writeRows(*engine, engine->addFactor(ends), differenceRows(MatrixXd::Zero(1, 1)));
    engine->eliminate();
    engine->backSubstitution().begin({});
    engine->backSubstitution().solveAll();
    EXPECT_NEAR(*engine->forest().variables[chain[kCliques / 2]].step, kCliques / 2.0 / (kCliques + 1), 1e-4);
  });
}

}  // namespace
}  // namespace bonsam::test
