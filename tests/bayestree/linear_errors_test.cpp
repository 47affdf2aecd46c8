#include <gmock/gmock.h>

#include <limits>

#include "bonsam/bayestree.h"
#include "tests/bayestree/random.h"

namespace bonsam::test {
namespace {

template <class Kind>
auto throwsAbout(Key key) {
  return testing::Throws<Kind>(testing::AllOf(testing::Property(&Error::key, std::optional(key)),
                                              testing::Property(&Error::what, testing::HasSubstr(formatKey(key)))));
}

class BadLinearInput : public testing::Test {
 protected:
  BadLinearInput() {
    graph.add(101, I, b);
    graph.add(101, -I, 102, I, b);
  }

  const Matrix I = Matrix::Identity(2, 2);
  const Vector b = Vector::Ones(2);
  const double nan = std::numeric_limits<double>::quiet_NaN();
  GaussianFactorGraph graph;
};

TEST_F(BadLinearInput, AJacobianFactorIsRefusedAndNothingIsAdded) {
  const auto adding = [this](auto... arguments) { return [=] { graph.add(arguments...); }; };
  const Matrix wide = Matrix::Ones(2, 3);
  EXPECT_THAT(adding(103, I, 102, wide, b), throwsAbout<DimensionError>(102));
  EXPECT_THAT(adding(103, I, 104, Matrix(wide.transpose()), b), throwsAbout<DimensionError>(104));
  EXPECT_THAT(adding(103, Matrix(2, 0), b), throwsAbout<DimensionError>(103));
  EXPECT_THAT(adding(103, I, b, Vector(Vector::Ones(3))), throwsAbout<DimensionError>(103));
  EXPECT_THAT(adding(103, I, 104, I, 103, I, b), throwsAbout<DuplicateKeyError>(103));
  EXPECT_THAT(adding(103, I, 104, Matrix(nan * I), b), throwsAbout<NotFiniteError>(104));
  EXPECT_THAT(adding(103, Matrix(1e200 * I), b), throwsAbout<NotFiniteError>(103));
  EXPECT_THAT(adding(103, I, Vector(nan * b)), throwsAbout<NotFiniteError>(103));
  EXPECT_THAT(adding(103, I, b, Vector(-b)), throwsAbout<InvalidNoiseModelError>(103));
  EXPECT_THROW(JacobianFactor({}, b), InvalidArgumentError);
  EXPECT_EQ(graph.size(), 2U);
  EXPECT_THAT(graph.keys(), testing::ElementsAre(101, 102));
}

TEST_F(BadLinearInput, AHessianFactorIsRefused) {
  EXPECT_THAT([&] { return HessianFactor({103}, {3}, I, b, 0); }, throwsAbout<DimensionError>(103));
  EXPECT_THAT([&] { return HessianFactor({103, 104}, {2}, I, b, 0); }, throwsAbout<DimensionError>(103));
  EXPECT_THAT([&] { return HessianFactor(103, -I, b, 0); }, throwsAbout<InvalidArgumentError>(103));
  EXPECT_THAT([&] { return HessianFactor(103, I, b, nan); }, throwsAbout<NotFiniteError>(103));
}

TEST_F(BadLinearInput, AnOrderingMustListEachKeyOnce) {
  const auto ordered = [this](const Ordering& ordering) { return [=] { return graph.optimize(ordering); }; };
  EXPECT_THAT(ordered({101}), throwsAbout<InvalidArgumentError>(102));
  EXPECT_THAT(ordered({101, 102, 101}), throwsAbout<DuplicateKeyError>(101));
  EXPECT_THAT(ordered({101, 102, 103}), throwsAbout<UnknownKeyError>(103));
  EXPECT_THAT([&] { return graph.jacobian({102}); }, throwsAbout<InvalidArgumentError>(101));
  EXPECT_THAT([&] { return Ordering::ColamdConstrainedLast(graph, {103}); }, throwsAbout<UnknownKeyError>(103));
}

TEST_F(BadLinearInput, ValuesMustFit) {
  VectorValues values;
  values.insert(101, b);
  EXPECT_THAT([&] { values.insert(101, b); }, throwsAbout<DuplicateKeyError>(101));
  EXPECT_THAT([&] { values.insert(102, nan * b); }, throwsAbout<NotFiniteError>(102));
  EXPECT_THAT([&] { return graph.error(values); }, throwsAbout<UnknownKeyError>(102));
  values.insert(102, Vector::Ones(3));
  EXPECT_THAT([&] { return graph.error(values); }, throwsAbout<DimensionError>(102));
}

TEST_F(BadLinearInput, LookUpsAreChecked) {
  const GaussianBayesTree tree = graph.eliminateMultifrontal();
  EXPECT_THAT([&] { return tree.marginalCovariance(103); }, throwsAbout<UnknownKeyError>(103));
  EXPECT_THAT([&] { return graph.at(0).getA(102); }, throwsAbout<UnknownKeyError>(102));
  EXPECT_THROW((void)tree.conditional(tree.size()), InvalidArgumentError);
  EXPECT_THROW((void)graph.eliminateSequential().at(2), InvalidArgumentError);
}

TEST_F(BadLinearInput, AnOverflowingSolutionNamesItsVariable) {
  // Variable k is 1e5 to the power of k.
  GaussianFactorGraph chain;
  chain.add(0, I, b, Vector::Zero(2));
  for (Key key = 0; key < 70; ++key) chain.add(key, -1e5 * I, key + 1, I, Vector::Zero(2), Vector::Zero(2));
  const KeyVector keys = chain.keys();
  EXPECT_THAT([&] { return chain.optimize({keys.rbegin(), keys.rend()}); }, throwsAbout<NotFiniteError>(62));
}

TEST_F(BadLinearInput, AFreeVariableHasASolutionButNoDensity) {
  graph.add(103, Matrix::Ones(1, 2), Vector::Constant(1, 6));
  const GaussianBayesTree tree = graph.eliminateMultifrontal();
  EXPECT_TRUE(isClose(graph.optimize().vector(), (Vector(6) << 1, 1, 2, 2, 3, 3).finished(), 1e-14));
  EXPECT_THAT(tree.undeterminedKeys(), testing::ElementsAre(103));
  EXPECT_TRUE(tree.marginalCovariance(103).array().isInf().all());
  EXPECT_TRUE(isClose(tree.marginalCovariance(102), 2 * I, 1e-14));
  EXPECT_THAT([&] { return graph.eliminateSequential(); }, throwsAbout<UndeterminedError>(103));
  EXPECT_THAT([&] { return tree.conditional(tree.cliqueOf(103)); }, throwsAbout<UndeterminedError>(103));
}

}  // namespace
}  // namespace bonsam::test
