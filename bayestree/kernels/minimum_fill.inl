// Ordering for the small graphs that most updates bring. With each variable's neighbours in a few words of bits, the
// elimination graph can be kept exactly, in less time than a sparse method needs to set itself up.

template <int Words>
struct BitSet {
  std::array<std::uint64_t, Words> words;

  HWY_INLINE void insert(int i) { words[Words == 1 ? 0 : i / 64] |= std::uint64_t{1} << (i % 64); }
  HWY_INLINE void unite(const BitSet& other) {
    for (int w = 0; w < Words; ++w) words[w] |= other.words[w];
  }
  HWY_INLINE void subtract(const BitSet& other) {
    for (int w = 0; w < Words; ++w) words[w] &= ~other.words[w];
  }
  [[nodiscard]] HWY_INLINE bool isWithin(const BitSet& other) const {
    std::uint64_t outside = 0;
    for (int w = 0; w < Words; ++w) outside |= words[w] & ~other.words[w];
    return outside == 0;
  }
  [[nodiscard]] HWY_INLINE int size() const {
    int count = 0;
    for (int w = 0; w < Words; ++w) count += __builtin_popcountll(words[w]);
    return count;
  }
  /// Writes the members to `list`, and returns their number.
  HWY_INLINE int listInto(int* list) const {
    int count = 0;
    for (int w = 0; w < Words; ++w) {
      for (std::uint64_t rest = words[w]; rest != 0; rest &= rest - 1) list[count++] = 64 * w + __builtin_ctzll(rest);
    }
    return count;
  }
};

// A priority is a score above a variable's number, so that the least one names the next pivot.
constexpr int kNumberBits = 11;
constexpr std::uint32_t kNotCandidate = UINT32_MAX;
static_assert(Kernels::kMostOrderedByFill <= 1 << kNumberBits);

/// The edges that eliminating a variable would add, given that `clique` of its closed neighbourhood of `degree` are
/// joined already (Rothberg and Eisenstat, 1998).
HWY_INLINE std::uint32_t priorityOf(int variable, int degree, int clique) {
  const int fill = ((degree - 1) * (degree - 2) - (clique - 1) * (clique - 2)) / 2;
  return static_cast<std::uint32_t>(fill) << kNumberBits | static_cast<std::uint32_t>(variable);
}

HWY_INLINE std::uint32_t leastOf(const std::uint32_t* priorities, int count) {
  constexpr hn::CappedTag<std::uint32_t, 16> kWords;
  auto least = hn::Load(kWords, priorities);
  for (int i = hn::MaxLanes(kWords); i < count; i += hn::MaxLanes(kWords)) {
    least = hn::Min(least, hn::Load(kWords, priorities + i));
  }
  return hn::GetLane(hn::MinOfLanes(kWords, least));
}

template <int Words>
void orderWithWords(const OrderingProblem& problem, std::uint64_t* workspace, int* order) {
  using Set = BitSet<Words>;
  const int n = problem.variableCount();
  const int* groups = problem.groups.data();
  Set* neighbours = new (workspace) Set[n]();
  HWY_ALIGN std::uint32_t priorities[64 * Words];
  int largestClique[64 * Words];
  int list[64 * Words];
  std::fill_n(priorities, (n + 15) & -16, kNotCandidate);
  for (int v = 0; v < n; ++v) {
    neighbours[v].insert(v);
    largestClique[v] = 1;
  }
  for (int s = 0; s < problem.setCount(); ++s) {
    const Span<const int> members = problem.set(s);
    const auto size = static_cast<int>(members.size());
    if (size == 2) {
      neighbours[members[0]].insert(members[1]);
      neighbours[members[1]].insert(members[0]);
      continue;
    }
    Set set{};
    for (const int v : members) set.insert(v);
    for (const int v : members) {
      neighbours[v].unite(set);
      largestClique[v] = std::max(largestClique[v], size);
    }
  }

  int ordered = 0;
  for (int group = 0; group < problem.groupCount; ++group) {
    int end = ordered;
    for (int v = 0; v < n; ++v) {
      if (groups[v] != group) continue;
      priorities[v] = priorityOf(v, neighbours[v].size(), largestClique[v]);
      ++end;
    }
    while (ordered < end) {
      Set clique = neighbours[leastOf(priorities, n) % (1 << kNumberBits)];
      // With the pivot go all that have no other neighbours than it has.
      Set eliminated{};
      int remaining = 0;
      for (int i = 0, count = clique.listInto(list); i < count; ++i) {
        const int v = list[i];
        if (groups[v] == group && neighbours[v].isWithin(clique)) {
          eliminated.insert(v);
          priorities[v] = kNotCandidate;
          order[ordered++] = v;
        } else {
          list[remaining++] = v;
        }
      }
      for (int i = 0; i < remaining; ++i) {
        const int v = list[i];
        neighbours[v].unite(clique);
        neighbours[v].subtract(eliminated);
        largestClique[v] = remaining;
        if (groups[v] == group) priorities[v] = priorityOf(v, neighbours[v].size(), remaining);
      }
    }
  }
}

template <int Words = 1>
HWY_INLINE void orderWithFewestWords(const OrderingProblem& problem, std::uint64_t* workspace, int* order) {
  if constexpr (64 * Words < Kernels::kMostOrderedByFill) {
    if (problem.variableCount() > 64 * Words) return orderWithFewestWords<2 * Words>(problem, workspace, order);
  }
  orderWithWords<Words>(problem, workspace, order);
}

void orderByFill(const OrderingProblem& problem, std::uint64_t* workspace, int* order) {
  orderWithFewestWords(problem, workspace, order);
}
