// Passes across the library's boundary all that compiler flags could break: types that vector instructions would like
// aligned, matrices on the heap, a user's variable and factor, and exceptions.

#include <bonsam/factors.h>
#include <bonsam/nonlinear/isam2.h>

#include <cmath>
#include <cstdio>

using namespace bonsam;

namespace {

using Wide = Eigen::Matrix<double, 8, 1>;

struct WidePrior : ResidualFactor<WidePrior, 8, Wide> {
  WidePrior(Key key, const Wide& mean) : ResidualFactor(noiseModel::Unit::Create(8), key), mean(mean) {}
  Wide evaluateError(const Wide& value, OptionalJacobian<8, 8> H) const {
    if (H) H->setIdentity();
    return value - mean;
  }
  Wide mean;
};

bool check(const char* what, double actual, double expected) {
  if (std::abs(actual - expected) < 1e-6) return true;
  std::printf("%s is %.9g, not %.9g\n", what, actual, expected);
  return false;
}

}  // namespace

int main() {
  const auto noise = noiseModel::Gaussian::Covariance(Matrix::Identity(6, 6), false);
  const auto along = [](double x) { return Pose3(Rot3(), Point3(x, 0, 0)); };
  constexpr Key kWide = 9;
  NonlinearFactorGraph factors;
  Values guesses;
  for (Key i = 0; i <= 3; ++i) guesses.insert(i, along(1.25 * static_cast<double>(i)));
  for (Key i = 1; i <= 3; ++i) factors.emplace_shared<BetweenFactor<Pose3>>(i - 1, i, along(1), noise);
  factors.emplace_shared<PriorFactor<Pose3>>(0, Pose3(), noise);
  factors.emplace_shared<BetweenFactor<Pose3>>(0, 3, along(3.4), noise);
  guesses.insert(kWide, Wide(Wide::Zero()));
  factors.emplace_shared<WidePrior>(kWide, Wide::Constant(7));

  ISAM2 original;
  original.update(factors, guesses);
  ISAM2 isam = original;
  isam.converge();
  const Values estimate = isam.calculateEstimate();
  bool refused = false;
  try {
    isam.update({}, guesses);
  } catch (const DuplicateKeyError&) {
    refused = true;
  }
  const bool isRight = check("x3", estimate.at<Pose3>(3).x(), 3.3) &&
                       check("the variance of x3", isam.marginalCovariance(3)(3, 3), 1.75) &&
                       check("the wide vector", isam.calculateEstimate<Wide>(kWide).mean(), 7) &&
                       check("the count of refusals", refused ? 1 : 0, 1);
  return isRight ? 0 : 1;
}
