#include <Eigen/Core>
#include <random>

#include "tests/bayestree/kernel_harness.h"

namespace bonsam::test {
namespace {

// With x = inverse(U) e, the joint is that of e, whose frontal entries are independent, carried through inverse(U).
TEST(InverseKernels, EveryInstructionSetExtendsAJointAsDenseAlgebraDoes) {
  using bayestree::Front;
  std::mt19937 random(1);
  const auto draw = [&](int rows, int columns) {
    return Eigen::MatrixXd(Eigen::MatrixXd::NullaryExpr(
        rows, columns, [&] { return std::uniform_real_distribution<double>(-0.3, 0.3)(random); }));
  };
  for (const KernelTarget& target : kernelTargets()) {
    for (int trial = 0; trial < 200; ++trial) {
      const int frontal = 1 + trial % 20;
      const int separator = trial % 41;
      const int size = frontal + separator;
      const int inherited = separator > 0 ? trial % 3 : 0;
      const int extras = inherited + trial % 7;

      // The parent has the separator's second half first, and three more scalars in between.
      const int half = separator / 2;
      const int parentSize = separator + 3;
      const int parentStride = bayestree::strideFor(parentSize + inherited);
      Poisoned parentData(static_cast<std::size_t>(parentSize) * parentStride);
      const Front parent{parentData.data(), parentStride, parentSize, parentSize};
      const auto inParent = [&](int i) { return i < half ? parentSize - half + i : i - half; };
      std::vector<bayestree::Run> runs;
      if (half > 0) runs.push_back({0, inParent(0), half});
      if (separator > 0) runs.push_back({half, 0, separator - half});
      if (inherited > 0) runs.push_back({separator, parentSize, inherited});

      Eigen::MatrixXd noise = Eigen::MatrixXd::Zero(size, size + extras);
      const Eigen::MatrixXd root = draw(separator, separator);
      noise.block(frontal, frontal, separator, separator) = root.lazyProduct(root.transpose());
      noise.block(frontal, size, separator, inherited) = draw(separator, inherited);
      for (int i = 0; i < separator; ++i) {
        for (int j = 0; j < separator; ++j) parent.row(inParent(i))[inParent(j)] = noise(frontal + i, frontal + j);
        for (int j = 0; j < inherited; ++j) parent.row(inParent(i))[parentSize + j] = noise(frontal + i, size + j);
      }
      const int stride = bayestree::strideFor(size + extras);
      Poisoned data(static_cast<std::size_t>(size) * stride);
      const Front joint{data.data(), stride, frontal, size};
      target.kernels->gatherCovariance(joint, extras, parent, runs);

      const Eigen::MatrixXd u = draw(frontal, size);
      const Eigen::VectorXd variances = draw(frontal, 1).cwiseAbs();
      Poisoned conditional(bayestree::packedOffset(frontal, size + 1));
      Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(size, size);
      for (int k = frontal - 1; k >= 0; --k) {
        noise(k, k) = variances[k];
        if (extras > 0) joint.row(k)[size + k % extras] = noise(k, size + k % extras) = 1;
        for (int j = k + 1; j < size; ++j) {
          conditional[bayestree::packedOffset(k, size + 1) + j - k] = u(k, j);
          inverse.row(k) -= u(k, j) * inverse.row(j);
        }
      }
      target.kernels->extendCovariance(joint, extras, conditional.data(), variances.data());

      Eigen::MatrixXd expected = inverse.lazyProduct(noise);
      expected.leftCols(size) = expected.leftCols(size).lazyProduct(inverse.transpose()).eval();
      for (int i = 0; i < size; ++i) {
        for (int j = 0; j < size + extras; ++j) {
          ASSERT_NEAR(joint.row(i)[j], expected(i, j), 1e-12) << target << ", trial " << trial;
        }
      }
    }
  }
}

}  // namespace
}  // namespace bonsam::test
