// Back-substitution through one conditional.

/// Solves `Rows` rows, from `row` on. With x[size] = -1, a row's product with x takes in its right-hand side.
template <int Rows>
HWY_INLINE void solveBlock(const double* conditional, int row, int size, double* x) {
  const double* rows[Rows];  // Each is indexed by column.
  rows[0] = conditional + packedOffset(row, size + 1) - row;
  for (int i = 1; i < Rows; ++i) rows[i] = rows[i - 1] + size + 1 - row - i;

  // From the right, so that the entries of x that were solved last are needed last.
  const int begin = row + Rows;
  int column = begin + roundDown(size - begin);
  Vec sums[Rows];
  const Vec tail = loadFirst(kTag, x + column, size + 1 - column);
  for (int i = 0; i < Rows; ++i) sums[i] = hn::Mul(loadFirst(kTag, rows[i] + column, size + 1 - column), tail);
  for (column -= kLanes; column >= begin; column -= kLanes) {
    const Vec known = hn::LoadU(kTag, x + column);
    for (int i = 0; i < Rows; ++i) sums[i] = hn::MulAdd(hn::LoadU(kTag, rows[i] + column), known, sums[i]);
  }
  double solved[Rows];
  for (int i = Rows - 1; i >= 0; --i) {
    solved[i] = -sumOf(sums[i]);
    for (int j = Rows - 1; j > i; --j) solved[i] -= rows[i][row + j] * solved[j];
    x[row + i] = solved[i];
  }
}

void backSubstitute(const double* conditional, int frontal, int size, double* x) {
  x[size] = -1;
  int row = frontal;
  for (; row >= kTileRows; row -= kTileRows) solveBlock<kTileRows>(conditional, row - kTileRows, size, x);
  if (row > 0) withConstant<kTileRows - 1>(row, [&](auto rows) HWY_ATTR { solveBlock<rows>(conditional, 0, size, x); });
}
