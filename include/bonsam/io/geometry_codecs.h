#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "bonsam/core/bytes.h"
#include "bonsam/factors/pose2.h"
#include "bonsam/factors/pose3.h"
#include "bonsam/factors/unit3.h"

// Codecs for Eigen's matrices and the geometry. All give back the very bits that they were given.
namespace bonsam {

/// The sizes that are not fixed, then the entries by columns.
template <class Scalar, int Rows, int Columns, int Options>
struct Codec<Eigen::Matrix<Scalar, Rows, Columns, Options>> {
  using Type = Eigen::Matrix<Scalar, Rows, Columns, Options>;

  static void write(ByteWriter& out, const Type& matrix) {
    if (Rows == Eigen::Dynamic) out.writeNumber(matrix.rows());
    if (Columns == Eigen::Dynamic) out.writeNumber(matrix.cols());
    for (Eigen::Index i = 0; i < matrix.size(); ++i) out.write(matrix(i % matrix.rows(), i / matrix.rows()));
  }
  static Type read(ByteReader& in) {
    constexpr std::uint64_t kLargest = INT32_MAX;
    const std::uint64_t rows = Rows == Eigen::Dynamic ? in.readNumber(kLargest) : Rows;
    const std::uint64_t columns = Columns == Eigen::Dynamic ? in.readNumber(kLargest) : Columns;
    ByteReader::require(rows * columns <= in.remaining(), "a matrix is larger than the bytes that hold it");
    Type matrix;
    matrix.resize(rows, columns);
    for (Eigen::Index i = 0; i < matrix.size(); ++i) matrix(i % matrix.rows(), i / matrix.rows()) = in.read<Scalar>();
    return matrix;
  }
};

namespace detail {

/// For a type that is a unit vector and nothing else. Its constructors would normalize, which can change the last bit.
template <class T, std::size_t Size>
struct UnitVectorCodec {
  using Entries = std::array<double, Size>;
  static_assert(std::is_trivially_copyable_v<T> && sizeof(T) == sizeof(Entries));

  static void write(ByteWriter& out, const T& value) {
    Entries entries;
    std::memcpy(entries.data(), &value, sizeof(T));
    for (const double entry : entries) out.write(entry);
  }
  static T read(ByteReader& in) {
    constexpr double kTolerance = 1e-9;
    Entries entries;
    double squaredLength = 0;
    for (double& entry : entries) {
      in.readInto(entry);
      squaredLength += entry * entry;
    }
    ByteReader::require(std::abs(squaredLength - 1) <= kTolerance, "a rotation or direction is not of unit length");
    T value;
    std::memcpy(static_cast<void*>(&value), entries.data(), sizeof(T));
    return value;
  }
};

template <class Pose>
struct PoseCodec {
  static void write(ByteWriter& out, const Pose& pose) { out.write(pose.rotation(), pose.translation()); }
  static Pose read(ByteReader& in) {
    const auto rotation = in.read<typename Pose::Rotation>();
    return {rotation, in.read<typename Pose::Translation>()};
  }
};

}  // namespace detail

template <>
struct Codec<Rot2> : detail::UnitVectorCodec<Rot2, 2> {};
template <>
struct Codec<Unit3> : detail::UnitVectorCodec<Unit3, 3> {};
template <>
struct Codec<Rot3> : detail::UnitVectorCodec<Rot3, 4> {};
template <>
struct Codec<Pose2> : detail::PoseCodec<Pose2> {};
template <>
struct Codec<Pose3> : detail::PoseCodec<Pose3> {};

}  // namespace bonsam
