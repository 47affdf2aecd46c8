#include "src/io/dialect.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <bitset>
#include <initializer_list>
#include <string>

#include "src/io/information_matrix.h"

namespace bonsam {
namespace {

constexpr std::array<std::string_view, 4> kDialectNames{"g2o", "gtsam", "isam", "toro"};

}  // namespace

std::string_view dialectName(Dialect dialect) { return kDialectNames.at(static_cast<std::size_t>(dialect)); }

std::optional<Dialect> dialectNamed(std::string_view name) {
  const auto* found = std::find(kDialectNames.begin(), kDialectNames.end(), name);
  if (found == kDialectNames.end()) return std::nullopt;
  return static_cast<Dialect>(found - kDialectNames.begin());
}

namespace io {
namespace {

using DialectSet = std::bitset<kDialectNames.size()>;

/// Diagonal entries up to this size can only be variances, and from its inverse upward only weights.
constexpr double kLargestEvidentVariance = 0.25;

DialectSet setOf(std::initializer_list<Dialect> dialects) {
  DialectSet set;
  for (const Dialect dialect : dialects) set.set(static_cast<std::size_t>(dialect));
  return set;
}

/// TORO writes xx xy yy tt xt yt.
GraphFile::Information fromToroOrder(const GraphFile::Information& m) { return {m[0], m[1], m[4], m[2], m[5], m[3]}; }

/// Each axis is judged on its own scale, with room for rounding errors in a singular matrix.
bool isSemidefinite(SmallMatrix matrix) {
  constexpr double kSlack = 1e-12;
  for (int axis = 0; axis < matrix.rows(); ++axis) {
    const bool unmeasured = (matrix.row(axis).array() == 0).all();
    matrix(axis, axis) = unmeasured ? 1 : matrix(axis, axis) * (1 + kSlack);
  }
  const Eigen::LLT<SmallMatrix> cholesky(matrix);
  return cholesky.info() == Eigen::Success && cholesky.matrixLLT().allFinite();
}

bool isUsualInformation(const SmallMatrix& matrix) {
  return matrix.diagonal().minCoeff() > 0 && isSemidefinite(matrix);
}

/// The wrong order puts a zero on the diagonal, or makes the matrix indefinite. iSAM writes no vertices.
DialectSet dialectsOfEdge2(const GraphFile::Information& entries, bool hasVertices) {
  DialectSet allowed;
  if (isUsualInformation(symmetricMatrix(fromToroOrder(entries), 3))) allowed |= setOf({Dialect::Toro});
  const SmallMatrix rowByRow = symmetricMatrix(entries, 3);
  if (hasVertices && isUsualInformation(rowByRow)) allowed |= setOf({Dialect::Gtsam});
  if (!hasVertices && rowByRow.diagonal().minCoeff() > 0) allowed |= setOf({Dialect::Isam});
  return allowed;
}

DialectSet dialectsAllowedBy(const WrittenMatrix& matrix, bool hasVertices) {
  switch (matrix.type->origin) {
    case Origin::G2o:
      return setOf({Dialect::G2o, Dialect::Gtsam});
    case Origin::Toro:
      if (matrix.type->kind == GraphFile::Kind::Pose2) return dialectsOfEdge2(matrix.entries, hasVertices);
      return setOf({hasVertices ? Dialect::Toro : Dialect::Isam});
    case Origin::Isam:
      return setOf({Dialect::Gtsam, Dialect::Isam});
  }
  return {};
}

/// Whether planar pose edges from this origin exist, and `holds` is true of the diagonal of each, read in `dialect`.
template <class Predicate>
bool allDiagonals(const std::vector<WrittenMatrix>& matrices, Origin origin, Dialect dialect, Predicate holds) {
  bool any = false;
  for (const auto& [type, entries, line] : matrices) {
    if (type->origin != origin || type->kind != GraphFile::Kind::Pose2) continue;
    const SmallMatrix matrix = upperTriangle(dialect == Dialect::Toro ? fromToroOrder(entries) : entries, 3);
    if (!holds(matrix(0, 0)) || !holds(matrix(1, 1)) || !holds(matrix(2, 2))) return false;
    any = true;
  }
  return any;
}

std::string remedyAmong(DialectSet candidates) {
  constexpr std::array<std::string_view, kDialectNames.size()> kMeanings{
      "information, row by row", "information, row by row, but covariance for ODOMETRY and LANDMARK",
      "the square root of information", "information, in the order xx xy yy tt xt yt"};
  std::string remedy;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!candidates[i]) continue;
    remedy.append(remedy.empty() ? "Pass" : " or").append(" --dialect ").append(kDialectNames[i]);
    remedy.append(" (").append(kMeanings[i]).append(")");
  }
  return remedy + ".";
}

}  // namespace

Dialect inferDialect(const std::filesystem::path& file, const std::vector<WrittenMatrix>& matrices, bool hasVertices) {
  const auto hasOlderTag = [](const WrittenMatrix& matrix) { return matrix.type->origin != Origin::G2o; };
  if (std::none_of(matrices.begin(), matrices.end(), hasOlderTag)) return Dialect::G2o;

  DialectSet allowed = DialectSet().set();
  for (const WrittenMatrix& matrix : matrices) {
    allowed &= dialectsAllowedBy(matrix, hasVertices);
    if (allowed.none())
      throw FileError(file, matrix.line,
                      "no dialect fits both this matrix and the rest of the file. " + remedyAmong(DialectSet().set()));
  }

  const auto isVariance = [](double entry) { return entry <= kLargestEvidentVariance; };
  const auto isWeight = [](double entry) { return entry >= 1 / kLargestEvidentVariance; };
  if (allDiagonals(matrices, Origin::Isam, Dialect::Gtsam, isVariance)) allowed &= setOf({Dialect::Gtsam});
  if (allDiagonals(matrices, Origin::Isam, Dialect::Isam, isWeight)) allowed &= setOf({Dialect::Isam});
  if (allowed.count() != 1)
    throw FileError(
        file, 0, "the file does not show what its matrices mean. " + remedyAmong(allowed.any() ? allowed : ~allowed));

  std::size_t index = 0;
  while (!allowed[index]) ++index;
  const auto dialect = static_cast<Dialect>(index);
  if (allDiagonals(matrices, Origin::Toro, dialect, isVariance))
    throw FileError(file, 0,
                    "the matrices are small enough to be covariances, which no dialect reads under this tag; if they "
                    "are, invert them. " +
                        remedyAmong(allowed));
  return dialect;
}

GraphFile::Information informationOf(const std::filesystem::path& file, const WrittenMatrix& matrix, Dialect dialect) {
  const RecordType& type = *matrix.type;
  const auto refuse = [&](const std::string& cause) {
    return FileError(file, matrix.line,
                     cause + " in the dialect " + std::string(dialectName(dialect)) +
                         ". Correct it, or pass the --dialect of the program that wrote the file.");
  };
  const int size = tangentDimension(type.kind);
  const bool inToroOrder = dialect == Dialect::Toro && type.kind == GraphFile::Kind::Pose2;
  SmallMatrix information = symmetricMatrix(inToroOrder ? fromToroOrder(matrix.entries) : matrix.entries, size);

  if (dialect == Dialect::Isam) {
    const SmallMatrix root = upperTriangle(matrix.entries, size);
    information = root.transpose().lazyProduct(root);
  } else if (dialect == Dialect::Gtsam && type.origin == Origin::Isam) {
    const Eigen::LLT<SmallMatrix> covariance(information);
    if (covariance.info() != Eigen::Success) throw refuse("the covariance matrix is not positive definite");
    information = covariance.solve(SmallMatrix::Identity(size, size));
  } else if (dialect == Dialect::G2o && type.origin == Origin::G2o && type.kind == GraphFile::Kind::Pose3) {
    information = withRotationScaled(information, 0.5);
  }

  if (!information.allFinite()) throw refuse("the information matrix overflows");
  if (!isSemidefinite(information)) throw refuse("the information matrix is indefinite");
  return packUpperTriangle(information);
}

}  // namespace io
}  // namespace bonsam
