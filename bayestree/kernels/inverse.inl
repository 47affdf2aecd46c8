// One clique's step of the sparse-inverse recursion (Takahashi, Fagan and Chen, 1973). For a column j right of k, or an
// extra one, S_kj = -sum of U_ki S_ij over i > k; the diagonal adds the conditional variance. Rows go from the bottom.

void gatherCovariance(const Front& joint, int extras, const Front& parent, Span<const Run> runs) {
  const int columns = joint.size + extras;
  const auto zero = [&](double* row, int begin, int end) HWY_ATTR {
    for (int j = begin; j < end; j += kLanes) hn::StoreU(hn::Zero(kTag), kTag, row + j);
  };
  for (int k = 0; k < joint.frontal; ++k) zero(joint.row(k), 0, columns);
  if (runs.empty()) return;
  const int copied = joint.frontal + runs.back().source + runs.back().length;
  for (const Run& rows : runs) {
    for (int i = 0; i < std::min(rows.length, joint.size - joint.frontal - rows.source); ++i) {
      const double* from = parent.row(rows.target + i);
      double* row = joint.row(joint.frontal + rows.source + i);
      zero(row, 0, joint.frontal);
      // Each run's last vector spills into the next run, and the last run's into the zeros.
      for (const Run& run : runs) {
        double* to = row + joint.frontal + run.source;
        for (int j = 0; j < run.length; j += kLanes) hn::StoreU(hn::LoadU(kTag, from + run.target + j), kTag, to + j);
      }
      zero(row, copied, vectorsFor(columns) * kLanes);
    }
  }
}

/// Subtracts from a tile the product of `rows` of U with the covariance's rows from `first` on, at `column`.
template <int Rows, int Width>
HWY_INLINE void subtractLater(const Front& joint, const double* const* rows, int first, int column,
                              Vec (&tile)[Rows][Width]) {
  const double* known = joint.row(first) + column;
  for (int k = first; k < joint.size; ++k, known += joint.stride) {
    Vec later[Width];
    for (int v = 0; v < Width; ++v) later[v] = hn::LoadU(kTag, known + v * kLanes);
    for (int i = 0; i < Rows; ++i) {
      const Vec scale = hn::Set(kTag, rows[i][k]);
      for (int v = 0; v < Width; ++v) tile[i][v] = hn::NegMulAdd(scale, later[v], tile[i][v]);
    }
  }
}

/// Fills `Rows` rows from `row` on, and their mirror image, given all that lies below and right of them.
template <int Rows>
HWY_NOINLINE void extendBlock(const Front& joint, int extras, const double* conditional, const double* variances,
                              int row) {
  const std::ptrdiff_t stride = joint.stride;
  const int end = row + Rows;
  const double* rows[Rows];  // Each is indexed by column.
  rows[0] = conditional + packedOffset(row, joint.size + 1) - row;
  for (int i = 1; i < Rows; ++i) rows[i] = rows[i - 1] + joint.size + 1 - row - i;
  double* target = joint.row(row);

  forEachTile(roundDown(end), joint.size + extras, [&](auto width, int column) HWY_ATTR {
    constexpr int kWidth = decltype(width)::value;
    Vec tile[Rows][kWidth];
    for (int i = 0; i < Rows; ++i) {
      for (int v = 0; v < kWidth; ++v) tile[i][v] = hn::Load(kTag, target + i * stride + column + v * kLanes);
    }
    subtractLater(joint, rows, end, column, tile);
    for (int i = Rows - 1; i >= 0; --i) {
      for (int k = Rows - 1; k > i; --k) {
        const Vec scale = hn::Set(kTag, rows[i][row + k]);
        for (int v = 0; v < kWidth; ++v) tile[i][v] = hn::NegMulAdd(scale, tile[k][v], tile[i][v]);
      }
      for (int v = 0; v < kWidth; ++v) hn::Store(tile[i][v], kTag, target + i * stride + column + v * kLanes);
    }
  });
  for (int j = end; j < joint.size; ++j) {
    for (int i = 0; i < Rows; ++i) joint.row(j)[row + i] = target[i * stride + j];
  }

  constexpr int kWidth = vectorsFor(Rows);
  Vec tile[Rows][kWidth];
  double block[Rows][kWidth * kLanes];
  for (int i = 0; i < Rows; ++i) {
    for (int v = 0; v < kWidth; ++v) tile[i][v] = hn::Zero(kTag);
  }
  subtractLater(joint, rows, end, row, tile);
  for (int i = 0; i < Rows; ++i) {
    for (int v = 0; v < kWidth; ++v) hn::StoreU(tile[i][v], kTag, block[i] + v * kLanes);
  }
  for (int i = Rows - 1; i >= 0; --i) {
    block[i][i] += variances[row + i];
    for (int j = Rows - 1; j >= i; --j) {
      for (int k = Rows - 1; k > i; --k) block[i][j] -= rows[i][row + k] * block[k][j];
      target[i * stride + row + j] = target[j * stride + row + i] = block[j][i] = block[i][j];
    }
  }
}

void extendCovariance(const Front& joint, int extras, const double* conditional, const double* variances) {
  for (int end = joint.frontal; end > 0; end -= kTileRows) {
    withConstant<kTileRows>(
        end, [&](auto rows) HWY_ATTR { extendBlock<rows>(joint, extras, conditional, variances, end - rows); });
  }
}
