#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "bonsam/io/graph_file.h"
#include "src/io/record_types.h"

namespace bonsam::io {

/// A matrix as a file has it, before a dialect gives it a meaning.
struct WrittenMatrix {
  const RecordType* type;
  GraphFile::Information entries;
  std::size_t line;
};

/// The one dialect that all of a file's records allow.
/// @throws FileError if they allow several, or none.
Dialect inferDialect(const std::filesystem::path& file, const std::vector<WrittenMatrix>& matrices, bool hasVertices);

/// @throws FileError if no Gaussian has this matrix in this dialect.
GraphFile::Information informationOf(const std::filesystem::path& file, const WrittenMatrix& matrix, Dialect dialect);

}  // namespace bonsam::io
