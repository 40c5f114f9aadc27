// The sets that hold footprints, against arrays with one entry for each byte.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "interp/checks/interval_index.h"
#include "interp/checks/per_buffer.h"
#include "interp/checks/trace.h"
#include "interp/memory/byte_set.h"
#include "interp/memory/strip.h"
#include "interp/memory/taint.h"
#include "tests/interp/support/array.h"

namespace truetile::interp {
namespace {

using test::Random;

// A strip of whole cells, within the first `cells`.
Strip RandomStrip(Random& random, int64_t cells, int64_t cell_size) {
  const int64_t begin = random.OneIn(8) ? 0 : random.Below(cells);
  const int64_t length =
      std::min(cells - begin, random.Between(1, random.Pick({2, 8, 200, 40000})));
  const int64_t stride = length + random.Below(random.Pick({1, 4, 100}));
  const int64_t count =
      random.Between(1, std::min<int64_t>(9, 1 + ((cells - begin - length) / stride)));
  return {begin * cell_size, length * cell_size, count, stride * cell_size};
}

std::vector<int64_t> BytesOf(const Strip& strip) {
  std::vector<int64_t> bytes;
  for (int64_t run = 0; run < strip.count; ++run) {
    for (int64_t i = 0; i < strip.length; ++i)
      bytes.push_back(strip.begin + (run * strip.stride) + i);
  }
  return bytes;
}

TEST(Strip, ContainsExactlyItsBytes) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Strip strip = RandomStrip(random, 60, 1);
    std::vector<int64_t> contained;
    for (int64_t byte = -3; byte < 70; ++byte) {
      if (strip.Contains(byte)) contained.push_back(byte);
    }
    ASSERT_EQ(contained, BytesOf(strip));
    ASSERT_EQ(strip.end(), contained.back() + 1);
  }
}

TEST(Strip, OverlapsJustWhereAByteIsShared) {
  Random random(2);
  for (int trial = 0; trial < 50000; ++trial) {
    const Strip a = RandomStrip(random, 40, 1);
    const Strip b = RandomStrip(random, 40, 1);
    const std::vector<int64_t> bytes = BytesOf(a);
    const bool shares = std::ranges::find_first_of(bytes, BytesOf(b)) != bytes.end();
    ASSERT_TRUE(!shares || MayOverlap(a, b)) << trial;
    ASSERT_EQ(Overlap(a, b), shares) << trial;
  }
}

TEST(Strip, MayOverlapTellsNeighbouringColumnsApart) {
  EXPECT_FALSE(MayOverlap({0, 4, 10, 16}, {4, 12, 10, 16}));
  EXPECT_FALSE(MayOverlap({36, 4}, {0, 4, 10, 16}));
}

TEST(ByteSet, MatchesAnArrayOfFlags) {
  Random random(3);
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t cells = random.Pick({1, 63, 64, 65, 1000, 16383, 16384, 16385, 50000});
    const int64_t cell_size = random.Pick({1, 2, 4, 8});
    ByteSet set(cells * cell_size, cell_size);
    std::vector<uint8_t> model(cells * cell_size);
    const auto is_member = [&](int64_t byte) { return model[byte] != 0; };
    for (int step = 0; step < 30; ++step) {
      const Strip strip = RandomStrip(random, cells, cell_size);
      const std::vector<int64_t> bytes = BytesOf(strip);
      ASSERT_EQ(set.empty(), std::ranges::find(model, 1) == model.end());
      ASSERT_EQ(set.full(), std::ranges::find(model, 0) == model.end());
      ASSERT_EQ(set.Contains(strip.begin), is_member(strip.begin));
      ASSERT_EQ(set.ContainsAny(strip), std::ranges::any_of(bytes, is_member));
      ASSERT_EQ(set.ContainsAll(strip), std::ranges::all_of(bytes, is_member));
      for (const bool member : {false, true}) {
        const auto found =
            std::find(model.begin() + strip.begin, model.begin() + strip.end(), member);
        ASSERT_EQ(set.Find(member, strip.begin, strip.end()), found - model.begin());
      }
      if (random.OneIn(2)) continue;
      set.Add(strip);
      for (const int64_t byte : bytes) model[byte] = 1;
    }
  }
}

TEST(ByteSet, GrowsInBothDirectionsWithinAHugeBuffer) {
  // An entry for each of its pages would take a terabyte.
  constexpr int64_t kSize = int64_t{1} << 50;
  constexpr int64_t kGap = 100'000;
  Random random(5);
  for (const int64_t start : {int64_t{0}, kSize / 2, kSize - (200 * kGap)}) {
    ByteSet set(kSize, 1);
    std::set<int64_t> model;
    for (int step = 0; step < 100; ++step) {
      const int64_t end = start + (200 * kGap);
      const int64_t from = random.Between(start, end - 1);
      const auto next = model.lower_bound(from);
      ASSERT_EQ(set.Find(true, from, end), next == model.end() ? end : *next);
      const int64_t offset = start + (kGap * random.Between(99 - step, 100 + step));
      set.Add({offset, 1});
      model.insert(offset);
    }
    for (const int64_t offset : model) ASSERT_TRUE(set.Contains(offset));
  }
}

TEST(Trace, MatchesAnArrayOfFlags) {
  Random random(6);
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t cells = random.Pick({40, 300, 5000});
    const Buffer buffer("x", DType::kI16, {cells}, kDefined, false, 0);
    Trace trace(buffer, 0, 1);
    std::vector<uint8_t> model(buffer.size());
    const auto is_member = [&](int64_t byte) { return model[byte] != 0; };
    for (int step = 0; step < 60; ++step) {
      const Strip strip =
          random.OneIn(4) ? RandomStrip(random, cells, 2) : Strip{2 * random.Below(cells), 2};
      const std::vector<int64_t> bytes = BytesOf(strip);
      ASSERT_EQ(trace.Meets(strip), std::ranges::any_of(bytes, is_member));
      ASSERT_EQ(trace.Contains(strip.begin), is_member(strip.begin));
      if (random.OneIn(2)) continue;
      trace.Add(strip);
      for (const int64_t byte : bytes) model[byte] = 1;
    }
  }
}

TEST(Trace, DescribesAllOfItsStrips) {
  const Buffer buffer("x", DType::kI16, {1 << 27}, kDefined, false, 0);
  // Squares are unevenly spaced, so a strip holds at most two.
  for (const int64_t count : {3, 10000}) {
    Trace trace(buffer, 0, 1);
    for (int64_t i = 0; i < count; ++i) trace.Add({2 * i * i, 2});
    EXPECT_EQ(trace.Describe(),
              StrCat(count, " elements from x[0] to x[", (count - 1) * (count - 1), ']'));
  }
}

// The order decides which of several tasks a finding names.
TEST(IntervalIndex, VisitsWhatMeetsByWidthThenBeginningThenAge) {
  Random random(7);
  for (int trial = 0; trial < 30; ++trial) {
    const int64_t span = random.Pick({3, 200, 100'000});
    const auto draw = [&](int64_t longest) {
      const int64_t begin = random.Below(span);
      return Interval{begin, begin + random.Between(1, longest)};
    };
    IntervalIndex<int> index;
    std::set<std::tuple<int, int64_t, int, int64_t>> model;  // the width, begin, item and end
    for (int item = 0; item < 2000; ++item) {
      const auto [begin, end] = draw(6);
      index.Insert({begin, end}, item);
      model.emplace(std::bit_width(static_cast<uint64_t>(end - begin)), begin, item, end);
      if (!random.OneIn(200)) continue;

      const Interval wanted = draw(span);
      const auto goes = [period = random.Pick({1, 2, 9})](int met) { return met % period == 0; };
      std::vector<int> expected;
      std::erase_if(model, [&](const auto& entry) {
        const auto [width, from, met, to] = entry;
        return from < wanted.end && wanted.begin < to && goes(expected.emplace_back(met));
      });
      std::vector<int> visited;
      index.Visit(wanted, [&](const Interval& /*interval*/, int met) {
        return goes(visited.emplace_back(met));
      });
      ASSERT_EQ(visited, expected);
      ASSERT_EQ(index.size(), std::ssize(model));
    }
  }
}

TEST(PerBuffer, KeepsEachItemWhileOtherBuffersComeAndGo) {
  Random random(8);
  PerBuffer<int> counts;
  std::vector<std::pair<std::shared_ptr<Buffer>, int>> model(7);
  for (int step = 0; step < 5000; ++step) {
    auto& [buffer, count] = model[random.Below(std::ssize(model))];
    if (!buffer || random.OneIn(5)) {
      buffer = std::make_shared<Buffer>("x", DType::kI8, Dims{1}, kDefined, false, 0);
      count = 0;
    }
    ASSERT_EQ(counts[*buffer]++, count++) << step;
  }
}

TEST(Taint, MatchesAnArrayOfOrigins) {
  constexpr int64_t kSize = 48;
  using Marks = std::vector<std::pair<Origin, Origin>>;  // each byte's origin and store
  Random random(4);
  Taint taint;
  Marks model(kSize);
  for (int step = 0; step < 20000; ++step) {
    const int64_t begin = random.Below(kSize);
    const int64_t end = std::min(kSize, begin + random.Between(1, 12));
    const auto origin = random.Pick<Origin>({kDefined, 1, 2});
    const Origin store = origin == kDefined ? kDefined : random.Pick<Origin>({3, 4});
    taint.Set(begin, {end, origin, store});
    std::fill(model.begin() + begin, model.begin() + end, std::pair(origin, store));

    Marks actual(kSize);
    for (int64_t byte = 0; byte < kSize; ++byte) {
      const auto run = taint.From(byte);
      if (run == taint.runs().end() || run->first > byte) continue;
      ASSERT_NE(run->second.origin, kDefined);
      actual[byte] = {run->second.origin, run->second.store};
    }
    ASSERT_EQ(actual, model) << step;
  }
}

}  // namespace
}  // namespace truetile::interp
