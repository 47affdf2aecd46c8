// Blocked Householder QR of a staircase. A panel of columns is copied out transposed and factored there; its
// reflections are then applied to the other columns together, a register tile at a time.

constexpr int kPanelWidth = Staircase::kPanelWidth;

void scatterRow(const Staircase& matrix, int index, int leading, const double* source, int first,
                Span<const Run> runs) {
  double* row = matrix.row(index);
  for (int column = roundDown(std::max(leading - kPanelWidth, 0)); column <= matrix.size; column += kLanes) {
    hn::Store(hn::Zero(kTag), kTag, row + column);
  }
  for (const Run& run : runs) {
    const int skipped = std::max(first - run.source, 0);
    const double* from = source + run.source + skipped;
    double* to = row + run.target + skipped;
    const int length = run.length - skipped;
    int j = 0;
    for (; j + kLanes <= length; j += kLanes) hn::StoreU(hn::LoadU(kTag, from + j), kTag, to + j);
    hn::BlendedStore(hn::LoadU(kTag, from + j), hn::FirstN(kTag, length - j), kTag, to + j);
  }
}

/// The reflections I - tau v v' of one panel, which act on `height` rows from `firstRow` on.
struct Panel {
  double* columns;  ///< The panel's columns, each of which turns into its v.
  int stride;
  int firstRow;
  int height;
  std::array<double, kPanelWidth> tau;
  std::array<std::array<double, kPanelWidth>, kPanelWidth> overlap;  ///< v_p' v_q, for q < p.

  [[nodiscard]] double* column(int p) const { return columns + static_cast<std::ptrdiff_t>(p) * stride; }
};

/// Exchanges the pivot row for the one with the largest entry in column `p` (Powell and Reid, 1969).
void raiseLargestRow(const Staircase& matrix, const Panel& panel, int p, int pivot, int end, int firstTrailing) {
  const double* x = panel.column(p);
  int largest = pivot;
  for (int i = pivot + 1; i < end; ++i) {
    if (std::abs(x[i]) > std::abs(x[largest])) largest = i;
  }
  for (int q = 0; q < kPanelWidth; ++q) std::swap(panel.column(q)[pivot], panel.column(q)[largest]);
  double* a = matrix.row(panel.firstRow + pivot);
  double* b = matrix.row(panel.firstRow + largest);
  for (int column = roundDown(firstTrailing); column <= matrix.size; column += kLanes) {
    const Vec kept = hn::Load(kTag, a + column);
    hn::Store(hn::Load(kTag, b + column), kTag, a + column);
    hn::Store(kept, kTag, b + column);
  }
}

/// Reflects the panel's rows from `pivot` to `end` so that column `p` has only its pivot left, and returns that.
HWY_INLINE double reflectColumn(const Staircase& matrix, Panel& panel, int p, int pivot, int end, int firstTrailing) {
  double* x = panel.column(p);
  const int begin = roundDown(pivot);
  const Vec pivotIndex = hn::Set(kTag, pivot - begin);
  const Vec lane = hn::Iota(kTag, 0);

  Vec sums[kPanelWidth];
  const Vec head = hn::IfThenZeroElse(hn::Lt(lane, pivotIndex), hn::Load(kTag, x + begin));
  for (int q = 0; q < kPanelWidth; ++q) sums[q] = hn::Mul(head, hn::Load(kTag, panel.column(q) + begin));
  for (int i = begin + kLanes; i < end; i += kLanes) {
    const Vec part = hn::Load(kTag, x + i);
    for (int q = 0; q < kPanelWidth; ++q) sums[q] = hn::MulAdd(part, hn::Load(kTag, panel.column(q) + i), sums[q]);
  }
  double products[kPanelWidth];
  for (int q = 0; q < kPanelWidth; ++q) products[q] = sumOf(sums[q]);

  const double squaredNorm = products[p];
  constexpr double kTooSmallToSquare = 1e-290;
  if (squaredNorm < kTooSmallToSquare) return 0;
  constexpr double kLightPivot = 1e-4;
  if (x[pivot] * x[pivot] < kLightPivot * squaredNorm) raiseLargestRow(matrix, panel, p, pivot, end, firstTrailing);

  // v is x with `shift` added to its pivot.
  const double shift = std::copysign(std::sqrt(squaredNorm), x[pivot]);
  const double tau = 1 / (squaredNorm + shift * x[pivot]);
  panel.tau[p] = tau;
  for (int q = 0; q < kPanelWidth; ++q) panel.overlap[p][q] = products[q] + shift * panel.column(q)[pivot];

  Vec v = hn::IfThenZeroElse(hn::Lt(lane, pivotIndex), hn::Load(kTag, x + begin));
  v = hn::Add(v, hn::IfThenElseZero(hn::Eq(lane, pivotIndex), hn::Set(kTag, shift)));
  hn::Store(v, kTag, x + begin);
  for (int q = p + 1; q < kPanelWidth; ++q) {
    double* y = panel.column(q);
    const Vec scale = hn::Set(kTag, tau * panel.overlap[p][q]);
    for (int i = begin; i < end; i += kLanes) {
      hn::Store(hn::NegMulAdd(scale, hn::Load(kTag, x + i), hn::Load(kTag, y + i)), kTag, y + i);
    }
  }
  for (int i = 0; i < begin; i += kLanes) hn::Store(hn::Zero(kTag), kTag, x + i);
  return -shift;
}

template <int Width>
HWY_NOINLINE void applyPanel(const Staircase& matrix, const Panel& panel, int column) {
  const std::ptrdiff_t stride = matrix.stride;
  const std::ptrdiff_t panelStride = panel.stride;
  const int height = panel.height;
  const double* reflectors = panel.columns;
  double* rows = matrix.row(panel.firstRow) + column;
  Vec weights[kPanelWidth][Width];
  for (int p = 0; p < kPanelWidth; ++p) {
    for (int v = 0; v < Width; ++v) weights[p][v] = hn::Zero(kTag);
  }
  for (int i = 0; i < height; ++i) {
    Vec part[Width];
    for (int v = 0; v < Width; ++v) part[v] = hn::Load(kTag, rows + i * stride + v * kLanes);
    for (int p = 0; p < kPanelWidth; ++p) {
      const Vec scale = hn::Set(kTag, reflectors[p * panelStride + i]);
      for (int v = 0; v < Width; ++v) weights[p][v] = hn::MulAdd(scale, part[v], weights[p][v]);
    }
  }
#pragma GCC unroll 6
  for (int p = 0; p < kPanelWidth; ++p) {
#pragma GCC unroll 6
    for (int q = 0; q < p; ++q) {
      const Vec overlap = hn::Set(kTag, panel.overlap[p][q]);
      for (int v = 0; v < Width; ++v) weights[p][v] = hn::NegMulAdd(overlap, weights[q][v], weights[p][v]);
    }
    for (int v = 0; v < Width; ++v) weights[p][v] = hn::Mul(weights[p][v], hn::Set(kTag, panel.tau[p]));
  }
  for (int i = 0; i < height; ++i) {
    Vec part[Width];
    for (int v = 0; v < Width; ++v) part[v] = hn::Load(kTag, rows + i * stride + v * kLanes);
    for (int p = 0; p < kPanelWidth; ++p) {
      const Vec scale = hn::Set(kTag, reflectors[p * panelStride + i]);
      for (int v = 0; v < Width; ++v) part[v] = hn::NegMulAdd(scale, weights[p][v], part[v]);
    }
    for (int v = 0; v < Width; ++v) hn::Store(part[v], kTag, rows + i * stride + v * kLanes);
  }
}

/// Factors the columns from `first` to `end`, whose pivots start at row `nextRow`; returns the row after theirs.
int factorPanel(const Staircase& matrix, int first, int end, int nextRow, ParallelFor parallel) {
  const int width = end - first;
  const int height = matrix.rowsUpTo[end - 1] - nextRow;
  Panel panel{matrix.workspace, strideFor(height), nextRow, height, {}, {}};
  for (int p = 0; p < kPanelWidth; ++p) {
    for (int i = p < width ? roundDown(height) : 0; i < panel.stride; i += kLanes) {
      hn::Store(hn::Zero(kTag), kTag, panel.column(p) + i);
    }
  }
  for (int i = 0; i < height; ++i) {
    const double* from = matrix.row(nextRow + i) + first;
    for (int p = 0; p < width; ++p) panel.column(p)[i] = from[p];
  }

  double r[kPanelWidth][kPanelWidth];
  int pivots = 0;
  bool reflects = false;
  for (int p = 0; p < width; ++p) {
    double* x = panel.column(p);
    for (int i = 0; i < pivots; ++i) r[i][p] = x[i];
    const int endRow = matrix.rowsUpTo[first + p] - nextRow;
    double pivot = 0;
    if (endRow > pivots)
      pivot = endRow == pivots + 1 ? x[pivots] : reflectColumn(matrix, panel, p, pivots, endRow, end);
    reflects |= panel.tau[p] != 0;
    matrix.pivotRow[first + p] = pivot != 0 ? nextRow + pivots : -1;
    if (pivot != 0) r[pivots++][p] = pivot;
  }

  if (reflects) {
    constexpr int kShare = 2 * kTileVectors * kLanes;
    const int begin = roundDown(end);
    const int columns = matrix.size + 1 - begin;
    forEachShare(parallel, 2.0 * kPanelWidth * height * columns, (columns + kShare - 1) / kShare, [&](int i) HWY_ATTR {
      forEachTile(begin + i * kShare, std::min(begin + (i + 1) * kShare, matrix.size + 1),
                  [&](auto vectors, int column) HWY_ATTR { applyPanel<vectors>(matrix, panel, column); });
    });
  }
  for (int p = 0; p < width; ++p) {
    const int row = matrix.pivotRow[first + p];
    for (int q = p; row >= 0 && q < width; ++q) matrix.row(row)[first + q] = r[row - nextRow][q];
  }
  return nextRow + pivots;
}

void triangularize(const Staircase& matrix, ParallelFor parallel) {
  int nextRow = 0;
  for (int first = 0; first < matrix.size; first += kPanelWidth) {
    nextRow = factorPanel(matrix, first, std::min(first + kPanelWidth, matrix.size), nextRow, parallel);
  }
}
