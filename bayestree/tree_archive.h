#pragma once

#include <cstdint>

#include "bayestree/forest.h"
#include "bayestree/numeric.h"
#include "bonsam/core/bytes.h"

// The cliques of a forest as bytes. Only their lists and forms are saved: the same kernels give the same numbers again.
namespace bonsam::bayestree {

void writeTrees(ByteWriter& out, const Forest& forest);

/// Grows the saved cliques over the variables and factors of a forest that has none yet, and eliminates them.
/// @throws FormatError unless they are Bayes trees of those factors, whose numbers come out as they were.
void readTrees(ByteReader& in, Forest& forest, NumericElimination& numeric);

}  // namespace bonsam::bayestree
