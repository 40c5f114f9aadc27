// The quick ways for small tiles: chains of ops, and accesses to a block's own buffers.
#include <bit>
#include <cmath>

#include "tests/interp/support/outcome.h"
#include "tests/interp/support/recipes.h"

namespace truetile::test {
namespace {

std::string Load(Draft& draft, const Array& values) {
  return draft.Let("load ", draft.Parameter("in", values), ", ", Origin(values.shape().rank()),
                   ", ", values.shape(), " shape=", values.shape());
}

void Store(Draft& draft, const std::string& tile, DType dtype, const Dims& shape) {
  draft.Line("store ", draft.Parameter("out", Array(dtype, shape)), ", ", tile, ", ",
             Origin(shape.rank()), ", ", shape);
}

std::string Column(Draft& draft, const std::string& pairs, int64_t count, int column) {
  const Dims shape{count, 1};
  return draft.Let("extract ", pairs, ", [0, ", column, "], ", shape, " shape=", shape);
}

Array PairSums(const Array& x) {
  return Array::Of(DType::kF32, {x.count() / 2, 1}, [&](const Dims& at) -> Bits {
    const auto number = [&](int64_t i) {
      return std::bit_cast<float>(static_cast<uint32_t>(x.Flat(i)));
    };
    const float sum = number(2 * at[0]) + number((2 * at[0]) + 1);
    return std::isnan(sum) ? 0x7FC00000 : std::bit_cast<uint32_t>(sum);
  });
}

// Some rounds have a second reader, so those cannot be joined with the next.
TEST(Chains, ATreeOfSumsRoundsEachOne) {
  Random random(1);
  for (int trial = 0; trial < 400; ++trial) {
    const int64_t rounds = random.Between(1, 8);
    Array sums = RandomArray(random, DType::kF32, {random.Pick({1, 1, 2, 3, 5, 7}) << rounds});
    std::vector<Array> expected{sums};
    Draft draft;
    std::string tile = Load(draft, sums);
    std::vector<std::string> stored;
    for (int64_t round = 1; round <= rounds; ++round) {
      sums = PairSums(sums);
      const std::string pairs = draft.Let("reshape ", tile, " shape=", Dims{sums.count(), 2});
      const std::string evens = Column(draft, pairs, sums.count(), 0);
      tile = draft.Let("add ", evens, ", ", Column(draft, pairs, sums.count(), 1));
      if (round < rounds && !random.OneIn(4)) continue;
      stored.push_back(random.OneIn(2) ? tile : draft.Let("max ", tile, ", ", tile));
      expected.push_back(sums);
    }
    for (size_t i = 0; i < stored.size(); ++i) {
      Store(draft, stored[i], DType::kF32, expected[i + 1].shape());
    }
    ASSERT_TRUE(AlwaysGives(draft, expected)) << trial;
  }
}

// They are longer than one chain has room for, and their operands are all loaded first.
TEST(Chains, LongRunsOfOpsEqualTheReference) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const DType dtype = random.Pick({DType::kF32, DType::kI32});
    const int64_t side = random.Pick({2, 5, 8, 16, 17});
    const Dims shape{side, side};
    Draft draft;
    std::vector<std::string> tiles(3);
    for (std::string& tile : tiles) tile = Load(draft, RandomArray(random, dtype, shape));
    const auto part = [&](const std::string& x, int64_t first, int64_t count) {
      const Dims extents{side, count};
      return draft.Let("extract ", x, ", [0, ", first, "], ", extents, " shape=", extents);
    };
    const auto spread = [&](const std::string& x) {
      return draft.Let("broadcast ", x, " shape=", shape);
    };
    for (int i = 0; i < 80; ++i) {
      const std::string x = random.OneIn(2) ? tiles.back() : random.Pick(tiles);
      const std::string y = random.Pick(tiles);
      const int64_t cut = random.Between(1, side - 1);
      const int64_t kind = random.Below(8);
      std::string next;
      if (kind == 0) {
        next = draft.Let("transpose ", x, " order=[1, 0]");
      } else if (kind == 1) {
        next = spread(part(x, cut, 1));
      } else if (kind == 2) {
        next = spread(
            draft.Let("reduce ", x, ", ", side, " by=", random.Pick({"min", "sum"}), " axis=1"));
      } else if (kind == 3) {
        const std::string left = part(x, cut, side - cut);
        next = draft.Let("concat [", left, ", ", part(y, 0, cut), "] axis=1");
      } else if (kind == 4) {
        next = draft.Let("select ", draft.Let("compare ", x, ", ", y, " is=lt"), ", ", y, ", ", x);
      } else {
        next = draft.Let(random.Pick({"add", "sub", "min"}), ' ', x, ", ", y);
      }
      tiles.push_back(next);
    }
    for (size_t i = 6; i < tiles.size(); i += 4) Store(draft, tiles[i], dtype, shape);
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

// The line is sometimes one element too short for the last position.
TEST(Chains, AScatterToPrefixSumsEqualsTheReference) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const DType dtype = random.Pick({DType::kU8, DType::kBF16, DType::kF32, DType::kIndex});
    const Dims shape{random.Pick({1, 7, 64, 256})};
    const Array flags = RandomArray(random, DType::kBool, shape);
    const Dims room{std::ranges::count(flags.bytes(), std::byte{1}) + (random.OneIn(5) ? 0 : 1)};
    Draft draft;
    const std::string x = Load(draft, RandomArray(random, dtype, room));
    const std::string values = Load(draft, RandomArray(random, dtype, shape));
    const std::string ones = draft.Let("cast ", Load(draft, flags), " to=i32");
    const std::string ranks = draft.Let("scan ", ones, " by=sum axis=0");
    const std::string result =
        draft.Let("scatter ", x, ", ", ranks, ", ", values, ", ", shape, " axis=0 update=replace");
    Store(draft, result, dtype, room);
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

TEST(Chains, ALoopMayCarryTilesOfChangingStrides) {
  const auto matrix = [](std::array<Bits, 4> bits) {
    return Array::Of(DType::kI32, {2, 2},
                     [&](const Dims& at) { return bits[(2 * at[0]) + at[1]]; });
  };
  Draft draft;
  const std::string step = Load(draft, matrix({1, 2, 30, 4}));
  draft.Line("%zero = broadcast i32(0) shape=[2, 2]");
  draft.Line("%sum = for 0, 3, 1, [%zero] { (%i: index, %x: i32[2, 2])");
  draft.Line("yield ", draft.Let("transpose ", draft.Let("add %x, ", step), " order=[1, 0]"), " }");
  Store(draft, "%sum", DType::kI32, {2, 2});
  EXPECT_TRUE(AlwaysGives(draft, {matrix({1, 2, 30, 4}), matrix({3, 62, 34, 12})}));
}

// Each block moves runs and cells about in a buffer that starts unwritten, and may leave it.
TEST(OwnBuffers, EqualTheReference) {
  constexpr int64_t kBlocks = 5;
  constexpr int64_t kCells = 40;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const DType dtype = random.Pick({DType::kU8, DType::kBF16, DType::kF32, DType::kIndex});
    Draft draft;
    const std::string in = draft.Parameter("in", RandomArray(random, dtype, {kBlocks * kCells}));
    const std::string out = draft.Parameter("out", Array(dtype, {kBlocks * kCells}));
    draft.Line("launch ", kBlocks, " { (%block: index)");
    draft.Line("%start = mul %block, ", kCells);
    draft.Line("%own = alloc [", kCells, "] dtype=", Info(dtype).name);
    const Dims written{random.OneIn(2) ? kCells : random.Between(1, kCells)};
    draft.Line("store %own, ", draft.Let("load ", in, ", [%start], ", written, " shape=", written),
               ", [0], ", written);
    for (int i = 0; i < 8; ++i) {
      const int64_t count = random.Between(1, 20);
      const auto place = [&] {
        return Dims{random.OneIn(60) ? kCells - count + 1 : random.Between(0, kCells - count)};
      };
      const Dims from = place();
      if (random.OneIn(3)) {
        draft.Line("store.scalar %own, ", draft.Let("load.scalar %own, ", from), ", ", place());
        continue;
      }
      const std::string run = draft.Let("load %own, ", from, ", [", count, "] shape=[", count, ']');
      const Dims valid{random.Between(0, count)};
      draft.Line("store %own, ", run, ", ", place(), ", ", valid);
      if (random.OneIn(3)) draft.Line("store %own, ", run, ", [0], [", count, ']');
    }
    const Dims all{kCells};
    draft.Line("store ", out, ", ", draft.Let("load %own, [0], ", all, " shape=", all),
               ", [%start], ", all, " }");
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

// Now and then a position is outside, or repeats, or its cell is unwritten.
TEST(OwnBuffers, GathersAndScattersEqualTheReference) {
  constexpr int64_t kCells = 300;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const DType dtype = random.Pick({DType::kU8, DType::kBF16, DType::kF32, DType::kIndex});
    const DType counter = random.Pick({DType::kU8, DType::kI8, DType::kU16, DType::kIndex});
    const Dims shape{random.Pick({1, 9, 64, 120, 257})};
    const Dims written{random.OneIn(6) ? kCells - 20 : kCells};
    const auto positions = [&] {
      const int64_t first = random.Below(kCells);
      const int64_t places = ByteSize(counter) == 1 ? 127 : kCells;
      Array spread = Array::Of(
          counter, shape, [&](const Dims& at) -> Bits { return (first + (7 * at[0])) % places; });
      if (random.OneIn(5)) {
        spread.SetFlat(shape[0] - 1, random.Pick({spread.Flat(0), AllOnes(counter), Bits{kCells}}) &
                                         AllOnes(counter));
      }
      return spread;
    };
    const auto valid = [&] { return Dims{random.OneIn(5) ? random.Below(shape[0]) : shape[0]}; };
    Draft draft;
    draft.Line("launch 1 { (%block: index)");
    draft.Line("%own = alloc [", kCells, "] dtype=", Info(dtype).name);
    draft.Line("store %own, ", Load(draft, RandomArray(random, dtype, written)), ", [0], ",
               written);
    const std::string mask =
        random.OneIn(2) ? ", " + Load(draft, RandomArray(random, DType::kBool, shape)) : "";
    const std::string gathered =
        draft.Let("load.gather %own, [", Load(draft, positions()), "], ", valid(), mask);
    draft.Line("store.scatter %own, ", gathered, ", [", Load(draft, positions()), "], ", valid(),
               " update=", random.Pick({"unique", "replace"}));
    Store(draft, draft.Let("load %own, [0], ", written, " shape=", written), dtype, written);
    draft.Line("}");
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

TEST(Scalars, ALoadGivesItsElementInEachDTypeAndRank) {
  Random random(2);
  for (const DType dtype : AllDTypes()) {
    for (const Dims& shape : {Dims{7}, Dims{3, 5}, Dims{2, 3, 4}, Dims{2, 3, 2, 3}}) {
      const Array x = RandomArray(random, dtype, shape);
      const int64_t flat = random.Below(x.count());
      Draft draft;
      const std::string input = draft.Parameter("in", x);
      const std::string output = draft.Parameter("out", Array(dtype, {1}));
      draft.Line("launch 1 { (%block: index)");
      const std::string cell = draft.Let("load.scalar ", input, ", ", Unflatten(flat, shape));
      draft.Line("store.scalar ", output, ", ", cell, ", [0] }");
      const Array expected =
          Array::Of(dtype, {1}, [&](const Dims& /*at*/) { return x.Flat(flat); });
      ASSERT_TRUE(AlwaysGives(draft, {x, expected})) << dtype << shape;
    }
  }
}

// Equal keys keep their order, so the indices show whether anything has moved.
TEST(Sorting, ALineThatIsInOrderButForOneKey) {
  constexpr int64_t kCount = 32;
  const Dims shape{1, kCount};
  const auto line = [&](DType dtype, auto element) {
    return Array::Of(dtype, shape, [&](const Dims& at) -> Bits { return element(at[1]); });
  };
  for (const std::string_view op : {"sort", "merge"}) {
    for (const int64_t greatest : {0, 8, 24}) {
      const auto keys = [&](int64_t at) {
        return line(DType::kF32, [=](int64_t i) { return i == at ? 0x3F800000 : 0; });
      };
      const Array positions = line(DType::kU32, [](int64_t i) { return i; });
      const Array moved = line(
          DType::kU32, [=](int64_t i) { return i == 0 ? greatest : i - (i <= greatest ? 1 : 0); });
      Draft draft;
      const std::string given = Load(draft, keys(greatest));
      draft.Line("%keys, %indices = ", op, ' ', given, ", ", Load(draft, positions),
                 op == "merge" ? " lengths=[8, 8, 8, 8]" : "");
      Store(draft, "%keys", DType::kF32, shape);
      Store(draft, "%indices", DType::kU32, shape);
      EXPECT_TRUE(AlwaysGives(draft, {keys(greatest), positions, keys(0), moved})) << op;
    }
  }
}

// The differences of close numbers, and the neighbours of 1, give results that are nearly ties.
TEST(Functions, NearOneEqualTheReference) {
  constexpr int64_t kCount = 1 << 14;
  for (const auto& [name, middle] : {std::pair("exp", 0.0F), std::pair("log", 1.0F)}) {
    const Array x = Array::Of(DType::kF32, {kCount}, [middle = middle](const Dims& at) -> Bits {
      const int64_t steps = at[0] - (kCount / 2);
      return std::bit_cast<uint32_t>(middle + (static_cast<float>(steps) * 0x1p-24F));
    });
    Draft draft;
    Store(draft, draft.Let(name, ' ', Load(draft, x)), DType::kF32, x.shape());
    EXPECT_TRUE(EveryTargetGives(draft, RunReference(draft))) << name;
  }
}

}  // namespace
}  // namespace truetile::test
