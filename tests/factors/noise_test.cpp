#include <gmock/gmock.h>

#include <Eigen/QR>
#include <sstream>

#include "bonsam/factors/noise_model.h"
#include "tests/support/numerics.h"

namespace bonsam::test {
namespace {

using noiseModel::Diagonal;
using noiseModel::Gaussian;

TEST(NoiseModel, AgreesWithDenseAlgebra) {
  std::mt19937 random(1);
  for (int n = 1; n <= 12; ++n) {
    const Matrix root = uniformMatrix(random, n, n) + 3 * Matrix::Identity(n, n);
    const Matrix information = root.transpose() * root;
    const Matrix covariance = information.inverse();
    for (const auto& model :
         {Gaussian::SqrtInformation(root), Gaussian::Information(information), Gaussian::Covariance(covariance)}) {
      EXPECT_TRUE(isNear(model->information(), information, 1e-11));
      EXPECT_TRUE(isNear(model->covariance(), covariance, 1e-11));
    }
  }
}

TEST(NoiseModel, AcceptsSingularInformationEvenWhenPrinted) {
  const auto printed = [](double x) { return std::stod((std::ostringstream() << x).str()); };
  std::mt19937 random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    const Matrix rows = uniformMatrix(random, 1 + trial % 5, 6);
    const Matrix information = rows.transpose() * rows;
    ASSERT_TRUE(isNear(Gaussian::Information(information)->information(), information, 1e-12)) << trial;
    ASSERT_TRUE(isNear(Gaussian::Information(information.unaryExpr(printed))->information(), information, 5e-4));
  }
  EXPECT_TRUE(isNear(Diagonal::Precisions(Vector3(4, 4, 0))->whiten(Vector3(1, 2, 3)), Vector3(2, 4, 0), 0));
}

TEST(NoiseModel, NamesWhatIsImpossible) {
  const auto refused = [](const char* cause) {
    return testing::ThrowsMessage<InvalidNoiseModelError>(testing::HasSubstr(cause));
  };
  const Matrix indefinite = (Matrix2() << 1, 2, 2, 1).finished();
  EXPECT_THAT([] { Diagonal::Sigmas(Vector1(-2.0)); }, refused("negative"));
  EXPECT_THAT([] { noiseModel::Isotropic::Sigma(2, NAN); }, refused("not finite"));
  EXPECT_THAT([] { Gaussian::Covariance(Matrix3::Zero()); }, refused("zero variance"));
  EXPECT_THAT([&] { Gaussian::Covariance(indefinite); }, refused("indefinite"));
  EXPECT_THAT([&] { Gaussian::Information(indefinite); }, refused("indefinite"));
}

TEST(NoiseModel, PutsExactRowsFirstAndUnweighted) {
  Vector4 rows(1, 2, 3, 4);
  EXPECT_EQ(noiseModel::Constrained::MixedSigmas(Vector4(0.5, 0, 2, 0))->whitenRows(rows.data(), 1), 2);
  EXPECT_TRUE(isNear(rows, Vector4(2, 4, 2, 1.5), 0));
}

TEST(SetHessian, InventsNoInformationFromSinglePrecision) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const int rank = 1 + trial % 12;
    const Vector units = (6 * uniformMatrix(random, 12)).array().exp();
    const Matrix orthonormal = uniformMatrix(random, 12, 12).householderQr().householderQ();
    const Matrix jacobian = uniformMatrix(random, 100, rank) * orthonormal.topRows(rank) * units.asDiagonal();
    const Vector residual = uniformMatrix(random, 100);
    const Matrix hessian = (jacobian.cast<float>().transpose() * jacobian.cast<float>()).cast<double>();
    const Vector gradient = jacobian.transpose() * residual;
    MatrixRowMajor rows(13, 13);
    Linearization result{rows.data(), 13, 13};
    result.setHessian(hessian.data(), gradient.data(), residual.squaredNorm() / 2, Precision::Single);
    ASSERT_EQ(result.rows, rank + 1) << trial;
    const Vector step = uniformMatrix(random, 12).cwiseQuotient(units);
    const Vector model = rows.topLeftCorner(result.rows, 12) * step - rows.col(12).head(result.rows);
    EXPECT_NEAR(model.squaredNorm(), (jacobian * step + residual).squaredNorm(), 1e-3) << trial;
  }
}

}  // namespace
}  // namespace bonsam::test
