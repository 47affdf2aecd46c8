#include "src/cli/covariance_file.h"

#include <array>
#include <charconv>
#include <cstdint>

#include "bonsam/io/file_writer.h"
#include "bonsam/nonlinear/marginals.h"

namespace bonsam::cli {

void writeCovariances(const std::string& file, const ISAM2& solver, const Values& wanted, const ReplayPlan& plan) {
  const MarginalCovariances covariances = Marginals(solver).allMarginalCovariances();
  FileWriter output(file);
  const auto write = [&](const char* tag, std::uint64_t id, Key key) {
    if (!wanted.exists(key)) return;
    const Matrix covariance = covariances.at(key);
    std::string line = tag + std::to_string(id);
    std::array<char, 32> digits{};
    for (Eigen::Index i = 0; i < covariance.rows(); ++i) {
      for (Eigen::Index j = i; j < covariance.cols(); ++j) {
        line += ' ';
        line.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), covariance(i, j)).ptr);
      }
    }
    output.write(line + '\n');
  };
  for (const ReplayPlan::Step& step : plan.steps) write(plan.spatial ? "POSE3 " : "POSE2 ", step.pose, step.pose);
  for (const auto& [id, key] : plan.landmarks) write("POINT2 ", id, key);
  output.commit();
}

}  // namespace bonsam::cli
