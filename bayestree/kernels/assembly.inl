// Summing factors and marginals into a front. What falls below the diagonal is harmless: nothing reads it as a result.

void clear(const Front& front) {
  const int end = front.size + kExtraColumns;
  for (int first = 0; first < front.size; first += kTileRows) {
    // Tiles start at the first row of their block, wherever the blocks fall.
    const int begin = roundDown(std::max(first - kTileRows, 0));
    const int rows = std::min(kTileRows, front.size - first);
    for (int column = begin; column < end; column += kLanes) {
      for (int i = 0; i < rows; ++i) hn::Store(hn::Zero(kTag), kTag, front.row(first + i) + column);
    }
  }
}

/// Adds the product of two column blocks of `Rows` rows, `left` transposed times `right`.
template <int Rows, class D>
HWY_INLINE void addProduct(D tag, const Front& front, const double* rows, int columns, Run left, Run right) {
  constexpr int kWidth = static_cast<int>(hn::MaxLanes(D()));
  for (int j = 0; j < right.length; j += kWidth) {
    hn::Vec<D> block[Rows];
    for (int r = 0; r < Rows; ++r) block[r] = loadFirst(tag, rows + r * columns + right.source + j, right.length - j);
    const double* coefficients = rows + left.source;
    double* target = front.row(left.target) + right.target + j;
    for (int i = 0; i < left.length; ++i, target += front.stride) {
      auto sum = hn::Mul(hn::Set(tag, coefficients[i]), block[0]);
      for (int r = 1; r < Rows; ++r) sum = hn::MulAdd(hn::Set(tag, coefficients[r * columns + i]), block[r], sum);
      addTo(tag, target, sum);
    }
  }
}

template <int Rows>
double addFixedRows(const Front& front, const double* rows, int columns, Span<const Run> runs) {
  using BlockTag = hn::CappedTag<double, Rows <= 3 ? 4 : kVectorSlack>;  // Few rows go with small variables.
  double b[Rows];
  double squaredNorm = 0;
  for (int r = 0; r < Rows; ++r) {
    b[r] = rows[r * columns + columns - 1];
    squaredNorm += b[r] * b[r];
  }
  for (const Run& left : runs) {
    for (const Run& right : runs) {
      if (left.target <= right.target) addProduct<Rows>(BlockTag(), front, rows, columns, left, right);
    }
    double* extras = front.row(left.target) + front.size;
    for (int i = left.source; i < left.source + left.length; ++i, extras += front.stride) {
      double gradient = 0;
      double stiffness = 0;
      for (int r = 0; r < Rows; ++r) {
        const double a = rows[r * columns + i];
        gradient += a * b[r];
        stiffness += a * a;
      }
      extras[kRightHandSide] += gradient;
      extras[kStiffness] += stiffness;
    }
  }
  return squaredNorm;
}

double addFewRows(const Front& front, const double* rows, int rowCount, int columns, Span<const Run> runs) {
  double squaredNorm = 0;
  for (int first = 0; first < rowCount; first += kTileRows) {
    squaredNorm += withConstant<kTileRows>(rowCount - first, [&](auto count) HWY_ATTR {
      return addFixedRows<count>(front, rows + static_cast<std::ptrdiff_t>(first) * columns, columns, runs);
    });
  }
  return squaredNorm;
}

HWY_INLINE void addRun(double* to, const double* from, int length) {
  int j = 0;
  for (; j + kLanes < length; j += kLanes) addTo(kTag, to + j, hn::LoadU(kTag, from + j));
  addTo(kTag, to + j, loadFirst(kTag, from + j, length - j));
}

void addMarginal(const Front& front, const double* marginal, int size, Span<const Run> runs) {
  const int width = size + kExtraColumns;
  for (const Run* rows = runs.begin(); rows != runs.end() && rows->source < size; ++rows) {
    const int rowCount = std::min(rows->length, size - rows->source);
    // Shifted so that a row is indexed by its column; each row is one shorter than the last.
    const double* firstRow = marginal + packedOffset(rows->source, width) - rows->source;
    const int firstStep = width - rows->source - 1;

    const double* from = firstRow + rows->source;
    double* to = front.row(rows->target) + rows->target;
    for (int i = 0; i < rowCount; from += firstStep + 1 - i, to += front.stride + 1, ++i) {
      addRun(to, from, rows->length - i);
    }
    for (const Run* columns = rows + 1; columns != runs.end(); ++columns) {
      const int length = columns->length;
      from = firstRow + columns->source;
      if (columns->target > rows->target) {
        to = front.row(rows->target) + columns->target;
        for (int i = 0; i < rowCount; from += firstStep - i, to += front.stride, ++i) addRun(to, from, length);
        continue;
      }
      // An orphan was eliminated under another ordering, so this block lands transposed.
      to = front.row(columns->target) + rows->target;
      const std::ptrdiff_t stride = front.stride;
      int i = 0;
      for (; i + 3 <= rowCount; from += 3 * (firstStep - i - 1), i += 3) {
        const double* second = from + firstStep - i;
        const double* third = second + firstStep - i - 1;
        for (int j = 0; j < length; ++j) {
          double* HWY_RESTRICT three = to + j * stride + i;
          three[0] += from[j];
          three[1] += second[j];
          three[2] += third[j];
        }
      }
      for (; i < rowCount; from += firstStep - i, ++i) {
        for (int j = 0; j < length; ++j) to[j * stride + i] += from[j];
      }
    }
  }
}
