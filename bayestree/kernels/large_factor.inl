// Summing a factor of many rows and columns, such as marginalization leaves, into a front. Products build up in register
// tiles, in the factor's own column order, and leave out the zeros with which the rows begin.

constexpr int kLeastLargeSize = 24;
constexpr int kSlabRows = 128;
constexpr int kStripWidth = kTileVectors * kLanes;

/// Some consecutive rows [A | b].
struct Slab {
  const double* rows;
  int height;
  int columns;
  std::array<int, kSlabRows> starts;  ///< Left of this column, the row and all later ones are zero.

  [[nodiscard]] const double* row(int index) const { return rows + static_cast<std::ptrdiff_t>(index) * columns; }
};

/// Gives the front's column for each of a factor's, which must be asked in ascending order.
class ColumnMap {
 public:
  ColumnMap(const Front& front, Span<const Run> runs) : run_(runs.begin()), end_(runs.end()), size_(front.size) {}

  int operator()(int source) {
    while (run_ != end_ && source >= run_->source + run_->length) ++run_;
    return run_ == end_ ? size_ + kRightHandSide : run_->target + source - run_->source;
  }

 private:
  const Run* run_;
  const Run* end_;
  int size_;
};

/// An aligned copy of some consecutive columns of a slab, padded with zeros.
struct Strip {
  HWY_ALIGN double entries[kSlabRows][kStripWidth];
  std::array<int, kStripWidth> targets;
  int first;
  int width;
  bool landsInOnePiece;
};

void findStarts(Slab& slab) {
  int start = slab.columns - 1;
  for (int k = slab.height - 1; k >= 0; --k) {
    int column = 0;
    while (column < start && hn::AllTrue(kTag, hn::Eq(hn::LoadU(kTag, slab.row(k) + column), hn::Zero(kTag)))) {
      column += kLanes;
    }
    slab.starts[k] = start = std::min(start, column);
  }
}

void fillStrip(Strip& strip, const Slab& slab, int first, ColumnMap& targetOf) {
  strip.first = first;
  strip.width = std::min(kStripWidth, slab.columns - first);
  strip.landsInOnePiece = true;
  for (int j = 0; j < strip.width; ++j) {
    strip.targets[j] = targetOf(first + j);
    strip.landsInOnePiece &= strip.targets[j] == strip.targets[0] + j;
  }
  for (int k = 0; k < slab.height; ++k) {
    for (int j = 0; j < kStripWidth; j += kLanes) {
      const Vec part = j < strip.width ? loadFirst(kTag, slab.row(k) + first + j, strip.width - j) : hn::Zero(kTag);
      hn::Store(part, kTag, &strip.entries[k][j]);
    }
  }
}

/// The slab's columns from `left` on, transposed, times the strip, over the first `height` rows.
HWY_NOINLINE void multiplyTile(const Slab& slab, const Strip& strip, int left, int height,
                               double (*products)[kStripWidth]) {
  Vec sums[kTileRows][kTileVectors];
  for (int i = 0; i < kTileRows; ++i) {
    for (int v = 0; v < kTileVectors; ++v) sums[i][v] = hn::Zero(kTag);
  }
  const double* coefficients = slab.rows + left;
  for (int k = 0; k < height; ++k, coefficients += slab.columns) {
    Vec part[kTileVectors];
    for (int v = 0; v < kTileVectors; ++v) part[v] = hn::Load(kTag, &strip.entries[k][v * kLanes]);
    for (int i = 0; i < kTileRows; ++i) {
      const Vec scale = hn::Set(kTag, coefficients[i]);
      for (int v = 0; v < kTileVectors; ++v) sums[i][v] = hn::MulAdd(scale, part[v], sums[i][v]);
    }
  }
  for (int i = 0; i < kTileRows; ++i) {
    for (int v = 0; v < kTileVectors; ++v) hn::Store(sums[i][v], kTag, &products[i][v * kLanes]);
  }
}

/// Adds the products of the factor's column `source` with itself and with the strip's later columns.
HWY_INLINE void addProducts(const Front& front, const Strip& strip, int source, int target, const double* products) {
  double* row = front.row(target);
  const int diagonal = source - strip.first;
  if (diagonal >= 0) row[front.size + kStiffness] += products[diagonal];
  int j = std::max(diagonal, 0);
  if (strip.landsInOnePiece && target <= strip.targets[j]) {
    addRun(row + strip.targets[j], products + j, strip.width - j);
    return;
  }
  for (; j < strip.width; ++j) {
    const int other = strip.targets[j];
    front.row(std::min(target, other))[std::max(target, other)] += products[j];
  }
}

void addSlab(const Front& front, const Slab& slab, Span<const Run> runs) {
  Strip strip;
  HWY_ALIGN double products[kTileRows + 1][kStripWidth] = {};  // One row more, for `addRun` to read into.
  ColumnMap stripTargetOf(front, runs);
  for (int first = slab.starts[0]; first < slab.columns; first += kStripWidth) {
    fillStrip(strip, slab, first, stripTargetOf);
    ColumnMap targetOf(front, runs);
    const int end = std::min(first + kStripWidth, slab.columns - 1);
    for (int left = slab.starts[0], height = 0; left < end; left += kTileRows) {
      while (height < slab.height && slab.starts[height] < left + kTileRows) ++height;
      multiplyTile(slab, strip, left, height, products);
      for (int i = left; i < std::min(left + kTileRows, end); ++i) {
        addProducts(front, strip, i, targetOf(i), products[i - left]);
      }
    }
  }
}

HWY_NOINLINE double addManyRows(const Front& front, const double* rows, int rowCount, int columns,
                                Span<const Run> runs) {
  double squaredNorm = 0;
  for (int first = 0; first < rowCount; first += kSlabRows) {
    Slab slab{rows + static_cast<std::ptrdiff_t>(first) * columns, std::min(kSlabRows, rowCount - first), columns, {}};
    findStarts(slab);
    addSlab(front, slab, runs);
    for (int k = 0; k < slab.height; ++k) squaredNorm += slab.row(k)[columns - 1] * slab.row(k)[columns - 1];
  }
  return squaredNorm;
}

double addRows(const Front& front, const double* rows, int rowCount, int columns, Span<const Run> runs) {
  const bool isLarge = rowCount >= kLeastLargeSize && columns > kLeastLargeSize;
  return isLarge ? addManyRows(front, rows, rowCount, columns, runs) : addFewRows(front, rows, rowCount, columns, runs);
}
