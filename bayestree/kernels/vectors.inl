// What all kernels share. Like the other .inl files, kernels.cpp includes it once for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, kVectorSlack>;
using Vec = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(kTag));

// A tile of accumulators fills three quarters of the registers, of which AVX-512 and 64-bit Arm have 32.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 8 || HWY_ARCH_ARM_A64 ? 4 : 2;

constexpr int roundDown(int column) { return column & -kLanes; }
constexpr int vectorsFor(int columns) { return (columns + kLanes - 1) / kLanes; }

/// The first `count` doubles at `from`, and zeros.
template <class D>
HWY_INLINE hn::Vec<D> loadFirst(D tag, const double* from, int count) {
  return hn::IfThenElseZero(hn::FirstN(tag, static_cast<std::size_t>(std::min(count, kLanes))), hn::LoadU(tag, from));
}

template <class D>
HWY_INLINE void addTo(D tag, double* to, hn::Vec<D> value) {
  hn::StoreU(hn::Add(hn::LoadU(tag, to), value), tag, to);
}

HWY_INLINE double sumOf(Vec value) { return hn::GetLane(hn::SumOfLanes(kTag, value)); }

/// Calls `body` with `count`, which is from 1 to `Most`, as a compile-time constant.
template <int Most, class Body>
HWY_INLINE auto withConstant(int count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return withConstant<Most - 1>(count, body);
  }
  return body(std::integral_constant<int, Most>());
}

/// Calls `tile(width, column)` across the columns from `begin`, a multiple of the lane count, to `end`.
template <class Tile>
HWY_INLINE void forEachTile(int begin, int end, const Tile& tile) {
  for (int left = vectorsFor(end - begin); left > 0;) {
    // A tile of one vector cannot hide the latency of its additions, so the last two tiles share what is left.
    const int width = left == kTileVectors + 1 ? (left + 1) / 2 : std::min(left, kTileVectors);
    withConstant<kTileVectors>(width, [&](auto constant) HWY_ATTR { tile(constant, begin); });
    begin += width * kLanes;
    left -= width;
  }
}

/// Calls `body(i)` for each i below `count`: in parallel, if that is allowed and the work pays for it.
template <class Body>
HWY_INLINE void forEachShare(ParallelFor parallel, double multiplications, int count, const Body& body) {
  constexpr double kWorthSharing = 3e5;
  if (parallel != nullptr && multiplications > kWorthSharing) {
    parallel(
        count, [](const void* context, int i) HWY_ATTR { (*static_cast<const Body*>(context))(i); }, &body);
  } else {
    for (int i = 0; i < count; ++i) body(i);
  }
}
