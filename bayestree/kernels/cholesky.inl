// Partial Cholesky in the form U' D U. The front keeps the pivot rows as D U, aligned, for vector loads; the
// conditional gets them as U, which supplies the scalars. Rows are taken a tile's height at a time.

/// Subtracts from `Rows` rows, from `row` on, what the pivots from `firstPivot` to `endPivot` contribute.
template <int Rows>
HWY_NOINLINE void subtractPivots(const Front& front, const double* conditional, int row, int firstPivot, int endPivot) {
  const std::ptrdiff_t stride = front.stride;
  const int size = front.size;
  const double* multipliers = conditional + packedOffset(firstPivot, size + 1) + row - firstPivot;
  forEachTile(roundDown(row), size + kExtraColumns, [&](auto width, int column) HWY_ATTR {
    constexpr int kWidth = decltype(width)::value;
    double* target = front.row(row) + column;
    Vec tile[Rows][kWidth];
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < kWidth; ++v) tile[i][v] = hn::Load(kTag, target + i * stride + v * kLanes);
    }
    const double* pivotRow = front.row(firstPivot) + column;
    const double* multiplier = multipliers;
    for (int k = firstPivot; k < endPivot; multiplier += size - k, pivotRow += stride, ++k) {
      Vec pivot[kWidth];
      for (int v = 0; v < kWidth; ++v) pivot[v] = hn::Load(kTag, pivotRow + v * kLanes);
      for (int i = 0; i < Rows; ++i) {
        const Vec scale = hn::Set(kTag, multiplier[i]);
        for (int v = 0; v < kWidth; ++v) tile[i][v] = hn::NegMulAdd(scale, pivot[v], tile[i][v]);
      }
    }
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < kWidth; ++v) hn::Store(tile[i][v], kTag, target + i * stride + v * kLanes);
    }
  });
}

/// Eliminates `Rows` pivots, whose rows have had all earlier pivots subtracted.
template <int Rows>
HWY_NOINLINE bool eliminateBlock(const Front& front, double* conditional, int row) {
  const std::ptrdiff_t stride = front.stride;
  const int size = front.size;
  double* rows = front.row(row);
  double block[Rows][Rows];
  double variance[Rows];
  for (int i = 0; i < Rows; ++i) {
    for (int j = i; j < Rows; ++j) block[i][j] = rows[i * stride + row + j];
  }
  bool isPositive = true;
  for (int k = 0; k < Rows; ++k) {
    isPositive &= block[k][k] > 0;
    variance[k] = 1 / block[k][k];
    for (int i = k + 1; i < Rows; ++i) {
      const double multiplier = block[k][i] * variance[k];
      for (int j = i; j < Rows; ++j) block[i][j] -= multiplier * block[k][j];
      block[k][i] = multiplier;
    }
  }
  if (!isPositive) return false;

  for (int column = roundDown(row); column < size + kExtraColumns; column += kLanes) {
    Vec part[Rows];
    part[0] = hn::Load(kTag, rows + column);
    for (int i = 1; i < Rows; ++i) {
      part[i] = hn::Load(kTag, rows + i * stride + column);
      for (int k = 0; k < i; ++k) part[i] = hn::NegMulAdd(hn::Set(kTag, block[k][i]), part[k], part[i]);
      hn::Store(part[i], kTag, rows + i * stride + column);
    }
  }
  double* packed = conditional + packedOffset(row, size + 1);
  for (int i = 0; i < Rows; ++i) {
    const double* from = rows + i * stride + row + i;
    const int length = size + 1 - row - i;
    const Vec scale = hn::Set(kTag, variance[i]);
    for (int j = 1; j < length; j += kLanes) hn::StoreU(hn::Mul(scale, hn::LoadU(kTag, from + j)), kTag, packed + j);
    packed[0] = variance[i];
    packed += length;
  }
  return true;
}

/// Copies rows into the marginal. Each row's last vector spills into the next, but nothing spills past the last row.
HWY_INLINE void packRows(const Front& front, double* marginal, int row, int count) {
  const int end = front.size + kExtraColumns;
  double* packed = marginal + packedOffset(row - front.frontal, end - front.frontal);
  const double* limit = marginal + packedOffset(row + count - front.frontal, end - front.frontal);
  for (int i = row; i < row + count; ++i) {
    const double* from = front.row(i) + i;
    const int length = end - i;
    int j = 0;
    for (; j < length && packed + j + kLanes <= limit; j += kLanes) {
      hn::StoreU(hn::LoadU(kTag, from + j), kTag, packed + j);
    }
    if (j < length) {
      constexpr hn::CappedTag<double, kExtraColumns> kNarrow;  // No row is shorter than this.
      constexpr int kStep = static_cast<int>(hn::MaxLanes(kNarrow));
      for (; j + kStep < length; j += kStep) hn::StoreU(hn::LoadU(kNarrow, from + j), kNarrow, packed + j);
      hn::StoreU(hn::LoadU(kNarrow, from + length - kStep), kNarrow, packed + length - kStep);
    }
    packed += length;
  }
}

bool eliminate(const Front& front, double* conditional, double* marginal, ParallelFor parallel) {
  constexpr int kPanel = 16 * kTileRows;  // Pivot rows that stay in the second-level cache together.
  const auto subtract = [&](int row, int count, int firstPivot, int endPivot) HWY_ATTR {
    withConstant<kTileRows>(
        count, [&](auto rows) HWY_ATTR { subtractPivots<rows>(front, conditional, row, firstPivot, endPivot); });
  };
  int first = 0;
  do {
    const int end = std::min(first + kPanel, front.frontal);
    for (int row = first; row < end; row += kTileRows) {
      if (row > first) subtract(row, end - row, first, row);
      const auto block = [&](auto rows) HWY_ATTR { return eliminateBlock<rows>(front, conditional, row); };
      if (!withConstant<kTileRows>(end - row, block)) return false;
    }
    const int rest = front.size - end;
    forEachShare(parallel, 0.5 * rest * rest * (end - first), (rest + kTileRows - 1) / kTileRows, [&](int i) HWY_ATTR {
      const int row = end + i * kTileRows;
      const int count = std::min(kTileRows, front.size - row);
      subtract(row, count, first, end);
      if (end == front.frontal) packRows(front, marginal, row, count);
    });
    first = end;
  } while (first < front.frontal);
  return true;
}
