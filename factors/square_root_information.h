#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>

/// From what a user says about noise to the upper triangular R that whitens it.
///
/// These do without Eigen: its templates, instantiated here, could be merged with a caller's that were built for
/// another instruction set.
namespace bonsam::noiseModel {

/// A square matrix by rows, on the stack at the usual sizes.
class Square {
 public:
  explicit Square(int order) : order_(order), entries_(static_cast<std::size_t>(order) * order, 0.0) {}

  // Never moved: GCC 12 sees an overread, which is not there, in moving the vector.
  Square(const Square&) = default;

  [[nodiscard]] int order() const { return order_; }
  double& operator()(int row, int column) { return entries_[static_cast<std::size_t>(row) * order_ + column]; }
  double operator()(int row, int column) const { return entries_[static_cast<std::size_t>(row) * order_ + column]; }

 private:
  int order_;
  boost::container::small_vector<double, 81> entries_;
};

// Each overwrites its argument, whose entries are finite, and throws InvalidNoiseModelError with the cause. Where R has
// a zero on its diagonal, that whole row is zero.
Square rootOfCovariance(Square& covariance);
Square rootOfInformation(Square& information);
/// The R with R'R = rows' rows.
Square triangularize(Square& rows);

}  // namespace bonsam::noiseModel
