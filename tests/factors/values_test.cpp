#include "bonsam/factors/values.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include "bonsam/core/symbol.h"
#include "bonsam/factors/pose2.h"

namespace bonsam::test {

/// Over-aligned, counted, and with a copy that can be made to throw.
struct alignas(64) Fragile {
  static inline int alive = 0;
  static inline int copiesUntilThrow = -1;

  explicit Fragile(double x) : x(x) { ++alive; }
  Fragile(const Fragile& other) : x(other.x) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % 64, 0U);
    if (copiesUntilThrow-- == 0) throw std::logic_error("copy");
    ++alive;
  }
  Fragile& operator=(const Fragile&) = default;
  ~Fragile() { --alive; }

  double x;
};

}  // namespace bonsam::test

template <>
struct bonsam::traits<bonsam::test::Fragile> {
  using Fragile = test::Fragile;
  static int GetDimension(const Fragile& /*a*/) { return 1; }
  static Fragile Retract(const Fragile& a, const Vector& step) { return Fragile(a.x + step[0]); }
  static Vector Local(const Fragile& a, const Fragile& b) { return Vector1(b.x - a.x); }
};

namespace bonsam::test {
namespace {

using Contents = std::map<Key, double>;

void expectContents(const Values& values, const Contents& expected) {
  std::vector<std::pair<const Key, double>> found;
  for (const auto [key, value] : values) {
    ASSERT_EQ(values.find(key), &value);
    const auto* pose = dynamic_cast<const GenericValue<Pose2>*>(&value);
    found.emplace_back(key, pose != nullptr ? pose->value().x() : value.cast<Fragile>().x);
  }
  ASSERT_EQ(values.size(), expected.size());
  ASSERT_TRUE(std::equal(found.begin(), found.end(), expected.begin(), expected.end()));
}

void editAtRandom(unsigned seed) {
  constexpr int kSteps = 30'000;
  std::mt19937 random(seed);
  Values values;
  Contents expected;
  std::vector<std::pair<Values, Contents>> snapshots;
  for (int step = 0; step < kSteps || !expected.empty(); ++step) {
    const bool isDraining = step >= kSteps;
    Key key = symbol('a' + random() % 2, random() % 4 <= seed % 4 ? step / 4 : random() % 8000);
    if (isDraining) key = expected.lower_bound(std::min(key, expected.rbegin()->first))->first;
    const auto x = static_cast<double>(step);
    const bool isFragile = key % (2 + 20 * seed) == 0;
    const bool exists = expected.count(key) > 0;
    ASSERT_EQ(values.exists(key), exists);
    Fragile::copiesUntilThrow = static_cast<int>(random() % 64);
    try {
      if (exists && (isDraining || random() % 3 == 0)) {
        values.erase(key);
        expected.erase(key);
        continue;
      }
      if (isFragile) {
        values.insert_or_assign(key, Fragile(x));
      } else if (exists && random() % 2 == 0) {
        *static_cast<Pose2*>(Values::Writer(values).payload(key)) = Pose2(x, 0, 0);
      } else {
        values.insert_or_assign(key, Pose2(x, 0, 0));
      }
      expected[key] = x;
    } catch (const std::logic_error&) {
      ASSERT_EQ(values.size(), expected.size());
    }
    if (random() % 1000 == 0) snapshots.emplace_back(values, expected);
  }
  Fragile::copiesUntilThrow = -1;
  snapshots.emplace_back(values, expected);
  for (const auto& [snapshot, contents] : snapshots) expectContents(snapshot, contents);
}

TEST(Values, MatchesAMapUnderEditsThatMayThrowAndKeepsSnapshots) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    editAtRandom(seed);
    EXPECT_EQ(Fragile::alive, 0);
  }
}

TEST(Values, AWriterLeavesEarlierCopiesAlone) {
  Values values;
  for (Key key = 0; key < 40'000; ++key) values.insert(key, 0.0);
  const Values before = values;
  Values::Writer writer(values);
  for (Key key = 0; key < 40'000; ++key) {
    if (key % 7 != 0) *static_cast<double*>(writer.payload(key)) = 1;
  }
  EXPECT_THROW(writer.payload(40'000), UnknownKeyError);
  for (Key key = 0; key < 40'000; ++key) {
    ASSERT_EQ(before.at<double>(key), 0);
    ASSERT_EQ(values.at<double>(key), key % 7 != 0 ? 1 : 0);
  }
}

TEST(Values, RefusedEditsChangeNothing) {
  Values values;
  values.insert(2, Vector2(1, 2) * 2);
  Values more;
  more.insert(1, 1.0);
  more.insert(2, 1.0);
  EXPECT_THROW(values.insert(more), DuplicateKeyError);
  EXPECT_THROW(values.update(2, 1.0), WrongTypeError);
  EXPECT_THROW((void)values.at<double>(2), WrongTypeError);
  EXPECT_THROW(values.erase(1), UnknownKeyError);
  EXPECT_THROW((void)values.retract({{2, Vector3::Ones()}}), DimensionError);
  EXPECT_EQ(values.keys(), KeyVector{2});
  EXPECT_EQ(values.retract({{2, Vector2::Ones()}}).at<Vector2>(2), Vector2(3, 5));
}

}  // namespace
}  // namespace bonsam::test
