#include <gtest/gtest.h>

#include <type_traits>

#include "bonsam/factors/pose3.h"
#include "tests/support/numerics.h"

namespace bonsam::test {
namespace {

template <class Group>
class LieLaws : public testing::Test {};
using Groups = testing::Types<Rot2, Pose2, Rot3, Pose3>;
TYPED_TEST_SUITE(LieLaws, Groups);

TYPED_TEST(LieLaws, OperationsAgreeWithMatricesAndEachOther) {
  using G = TypeParam;
  static_assert(std::is_trivially_copyable_v<G> && alignof(G) == 8);
  for (const G& g : sampleElements<G>()) {
    EXPECT_TRUE(isNear((g * g.inverse()).matrix(), G().matrix(), 1e-14));
    for (const auto& xi : sampleTangents<G>()) {
      const G h = G::Expmap(xi);
      EXPECT_TRUE(isNear((g * h).matrix(), Matrix(g.matrix()) * Matrix(h.matrix()), 2e-14));
      EXPECT_TRUE(isNear(g.between(g * h).matrix(), h.matrix(), 2e-14));
      EXPECT_TRUE(isNear((G::Expmap(xi / 2) * G::Expmap(xi / 2)).matrix(), h.matrix(), 1e-14));
      EXPECT_TRUE(isNear(G::Logmap(h), xi, 1e-14));
      EXPECT_TRUE(isNear(g.localCoordinates(g.retract(xi)), xi, 2e-14));
      EXPECT_TRUE(isNear((g * h).matrix(), (G::Expmap(g.AdjointMap() * xi) * g).matrix(), 1e-13));
    }
  }
}

TYPED_TEST(LieLaws, JacobiansMatchDifferences) {
  using G = TypeParam;
  using Tangent = TangentOf<G>;
  typename G::Jacobian H1;
  typename G::Jacobian H2;
  const auto expect = [](const Matrix& H, const auto& x, auto function) {
    EXPECT_TRUE(isNear(H, numericalJacobian(x, function), 1e-7));
  };
  const G g = sampleElements<G>()[6];
  for (const Tangent& xi : sampleTangents<G>()) {
    const G h = G::Expmap(xi, H1);
    expect(H1, xi, [](const Tangent& x) { return G::Expmap(x); });
    G::Logmap(h, H2);
    EXPECT_TRUE(isNear(Matrix(H1) * Matrix(H2), G::Jacobian::Identity(), 1e-13));
    h.inverse(H1);
    expect(H1, h, [](const G& x) { return x.inverse(); });
    g.retract(xi, H1, H2);
    expect(H1, g, [&](const G& x) { return x.retract(xi); });
    expect(H2, xi, [&](const Tangent& x) { return g.retract(x); });
    g.between(h, H1, H2);
    expect(H1, g, [&](const G& x) { return x.between(h); });
    expect(H2, h, [&](const G& x) { return g.between(x); });
  }
}

TYPED_TEST(LieLaws, AMillionProductsStayOrthonormal) {
  const TypeParam step = sampleElements<TypeParam>()[6];
  TypeParam g;
  for (int i = 0; i < 1'000'000; ++i) g = g * step;
  EXPECT_NEAR(g.matrix().col(0).squaredNorm(), 1, 1e-14);
}

TEST(Rot3, LogarithmIsAccurateNearZeroAndPi) {
  for (const double angle : {0.0, 1e-12, M_PI - 1e-3, M_PI - 1e-9, M_PI}) {
    const Vector3 w = Vector3(2, 3, 6) / 7 * angle;
    Matrix3 H;
    const Vector3 back = Rot3::Logmap(Rot3(Eigen::AngleAxisd(angle, Vector3(2, 3, 6) / 7).matrix()), H);
    EXPECT_TRUE(isNear(angle == M_PI ? back.cwiseAbs() : back, w, 1e-12 * angle));
    EXPECT_TRUE(H.allFinite());
  }
}

TEST(Rot3, RefusesWhatIsNoRotationAndAcceptsRounding) {
  EXPECT_THROW(Rot3(1, 0, 0, 0, 1, 0, 0, 0, -1), InvalidArgumentError);
  EXPECT_THROW(Rot3(2 * Matrix3::Identity()), InvalidArgumentError);
  EXPECT_THROW(Rot3(0, 0, 0, 0), InvalidArgumentError);
  EXPECT_THROW(Rot3(NAN, 0, 0, 0), NotFiniteError);
  EXPECT_THROW(Pose3(Matrix::Identity(3, 3)), DimensionError);
  const Matrix3 rounded = (Rot3::AxisAngle(Point3(2, 3, 6), 3.14).matrix() * 1e6).array().round() / 1e6;
  EXPECT_NEAR(Rot3(rounded).axisAngle().second, 3.14, 1e-5);
}

TEST(Geometry, ConventionsArePinned) {
  static_assert(sizeof(Pose2) == 32 && sizeof(Pose3) == 56);
  EXPECT_TRUE(isNear(Rot3(1, 0, 0, 1) * Point3(1, 0, 0), Point3(0, 1, 0), 1e-15));
  EXPECT_TRUE(Pose2(1, 0, M_PI / 2).retract({2, 0, 1}).equals(Pose2(1, 2, M_PI / 2 + 1)));
  const Pose3 halfTurn = Pose3().retract((Vector6() << 0, 0, M_PI, M_PI, 0, 0).finished());
  EXPECT_TRUE(isNear(halfTurn.translation(), Point3(0, 2, 0), 1e-15));
  EXPECT_TRUE(isNear(Rot3::Ypr(0.3, 0.2, 0.1).rpy(), Vector3(0.1, 0.2, 0.3), 1e-15));
  const Rot3 locked = Rot3::RzRyRx(0.4, M_PI / 2, -1);
  EXPECT_TRUE(Rot3::RzRyRx(locked.rpy()).equals(locked, 1e-14));
  EXPECT_TRUE(isNear(Unit3(0, 0, 1).basis(), (Matrix32() << 0, -1, 1, 0, 0, 0).finished(), 0));
}

TEST(Geometry, RunsOnFloats) {
  const Pose3 a = sampleElements<Pose3>()[6];
  const Pose3 b = sampleElements<Pose3>()[3];
  EXPECT_TRUE(isNear(a.cast<float>().localCoordinates(b.cast<float>()).cast<double>(), a.localCoordinates(b), 1e-5));
}

}  // namespace
}  // namespace bonsam::test
