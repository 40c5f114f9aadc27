// The kernels for single elements, and those that are made of others, against the reference.
#include "interp/simd/elements.h"

#include "interp/compute/compute.h"
#include "interp/simd/narrow.h"
#include "semantics/ir/op_def.h"
#include "tests/interp/support/outcome.h"
#include "tests/interp/support/recipes.h"

namespace truetile::test {
namespace {

using interp::simd::Answer;
using interp::simd::kMostMappedAtOnce;
using interp::simd::MapArgs;
using interp::simd::MapOp;

// Counts the answers, each of which must be the reference's, without a fault.
class Judge {
 public:
  testing::AssertionResult Accepts(const Answer& answer, ElementArgs element) {
    ++asked_;
    if (answer.needs_reference) return testing::AssertionSuccess();
    ++answered_;
    const Bits expected = element.op.def->element(element);
    if (answer.bits == expected && element.fault == nullptr) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << element.op.def->name << " of " << element.type << ' ' << element.in[0] << " and "
           << element.in[1] << " gives " << answer.bits << " for " << expected;
  }
  // A kernel that always declined would never be wrong. Hard values make some decline often.
  bool HasHeardEnough() const { return answered_ >= asked_ / 10; }

 private:
  int64_t asked_ = 0;
  int64_t answered_ = 0;
};

std::vector<Bits> HardValues(Random& random, DType dtype) {
  std::vector<Bits> values = conformance::SpecialValues(dtype);
  for (int style = 0; style < 20; ++style) {
    const Array some = RandomArray(random, dtype, {4});
    for (int64_t i = 0; i < some.count(); ++i) values.push_back(some.Flat(i));
  }
  return values;
}

TEST(Elements, ArithmeticEqualsTheReference) {
  Random random(1);
  for (const DType dtype : AllDTypes()) {
    const std::vector<Bits> values = HardValues(random, dtype);
    for (size_t i = 0; i < interp::simd::kMapOps; ++i) {
      const auto which = static_cast<MapOp>(i);
      const auto kernel = interp::simd::FindElementMap(which, dtype);
      if (kernel == nullptr) continue;
      Judge judge;
      for (int64_t predicate = 0; predicate < (which == MapOp::kCompare ? 6 : 1); ++predicate) {
        const Op op{.def = &FindOp(interp::simd::kMapOpNames[which]), .attributes = {predicate}};
        const MapArgs args{.predicate = static_cast<Predicate>(predicate)};
        for (const Bits a : values) {
          for (const Bits b :
               std::span(values).first(op.def->operands.size() == 1 ? 1 : values.size()))
            ASSERT_TRUE(judge.Accepts(kernel(a, b, args), {op, dtype, {a, b}}));
        }
      }
      EXPECT_TRUE(judge.HasHeardEnough()) << interp::simd::kMapOpNames[which] << ' ' << dtype;
    }
  }
}

// How many of the f32 at this stride a function's kernel for scalars answers, each as its kernel
// for tiles does.
int64_t CountAgreeing(MapOp op, uint32_t stride) {
  constexpr int64_t kCount = 1 << 12;
  const auto of_element = interp::simd::FindElementMap(op, DType::kF32);
  const auto& of_tile = interp::simd::FindKernels("best")->map[op][DType::kF32];
  int64_t agreeing = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : agreeing)
  for (int64_t first = 0; first <= UINT32_MAX; first += kCount * stride) {
    std::array<uint32_t, kCount> in;
    std::array<uint32_t, kCount> out;
    for (int64_t i = 0; i < kCount; ++i) in[i] = static_cast<uint32_t>(first + (i * stride));
    const MapArgs args{.in = {{{reinterpret_cast<const std::byte*>(in.data())}}},
                       .out = reinterpret_cast<std::byte*>(out.data()),
                       .rows = 1,
                       .columns = kCount};
    of_tile(args);
    for (int64_t i = 0; i < kCount; ++i) {
      const Answer answer = of_element(in[i], in[i], args);
      if (answer.needs_reference) continue;
      EXPECT_EQ(answer.bits, out[i]) << interp::simd::kMapOpNames[op] << " of " << in[i];
      ++agreeing;
    }
  }
  return agreeing;
}

void CompareFunctionsOfF32(uint32_t stride) {
  if (interp::simd::FindKernels("best") == nullptr) GTEST_SKIP() << "no vector target";
  for (size_t i = 0; i < interp::simd::kMapOps; ++i) {
    const auto op = static_cast<MapOp>(i);
    if (IsFunctionOfOne(op) && interp::simd::FindElementMap(op, DType::kF32) != nullptr) {
      EXPECT_GT(CountAgreeing(op, stride), UINT32_MAX / stride / 5);
    }
  }
}

TEST(Elements, FunctionsOfScalarsEqualThoseOfTiles) { CompareFunctionsOfF32(65'521); }
// It takes 25 minutes on two cores.
TEST(Elements, DISABLED_FunctionsOfEveryScalarEqualThoseOfTiles) { CompareFunctionsOfF32(1); }

// Calls `visit(op, args, value)` in each mode, for the values on which a cast may go wrong.
template <class Visit>
void ForEachHardCast(Random& random, DType from, DType to, Visit visit) {
  std::vector<Bits> values = conformance::CastBoundaries(random, from, to);
  std::ranges::copy(HardValues(random, from), std::back_inserter(values));
  for (int64_t options = 0; options < 24; ++options) {
    const int64_t mode = options / 4;
    const int64_t overflow = options / 2 % 2;
    const int64_t checked = options % 2;
    const Op op{.def = &FindOp("cast"),
                .attributes = {static_cast<int64_t>(to), mode, overflow, checked}};
    const MapArgs args{.rounding = static_cast<Rounding>(mode),
                       .overflow = static_cast<Overflow>(overflow),
                       .is_checked = checked != 0};
    SCOPED_TRACE(StrCat("to ", to, " with options ", options));
    for (const Bits value : values) {
      if (!testing::Test::HasFailure()) visit(op, args, value);
    }
  }
}

// A tile's kernel is given one element at a time, since it declines all for the sake of one.
TEST(Elements, CastsEqualTheReferenceInEveryMode) {
  const interp::simd::Kernels* const kernels = interp::simd::FindKernels("best");
  Random random(2);
  for (const DType from : AllDTypes()) {
    for (const DType to : AllDTypes()) {
      const auto of_element = interp::simd::FindElementCast(from, to);
      Judge elements;
      Judge tiles;
      ForEachHardCast(random, from, to, [&](const Op& op, MapArgs args, Bits value) {
        const ElementArgs element{op, from, {value}};
        if (of_element != nullptr) {
          EXPECT_TRUE(elements.Accepts(of_element(value, 0, args), element));
        }
        if (kernels == nullptr || !kernels->cast[from][to]) return;
        Answer answer;
        args.in[0].data = reinterpret_cast<const std::byte*>(&value);
        args.out = reinterpret_cast<std::byte*>(&answer.bits);
        args.rows = args.columns = 1;
        answer.needs_reference = !kernels->cast[from][to](args);
        EXPECT_TRUE(tiles.Accepts(answer, element));
      });
      EXPECT_TRUE(elements.HasHeardEnough() && tiles.HasHeardEnough()) << from << " to " << to;
    }
  }
}

// The op, with random attributes, on the operands that `load(k)` gives.
template <class Load>
std::pair<std::string, DType> ApplyAnyhow(Draft& draft, Random& random, const OpDef& def,
                                          DType dtype, Load load) {
  std::vector<std::string> operands(def.operands.size());
  for (size_t k = 0; k < operands.size(); ++k) operands[k] = load(static_cast<int64_t>(k));
  std::string text = StrCat(def.name, ' ', Join(operands));
  DType result = dtype;
  if (def.name == "compare") {
    text += StrCat(" is=", random.Pick({"eq", "ne", "lt", "le", "gt", "ge"}));
    result = DType::kBool;
  } else if (def.name == "cast") {
    result = random.Pick(AllDTypes());
    text += StrCat(" to=", result,
                   " round=", random.Pick({"even", "away", "zero", "down", "up", "odd"}),
                   " overflow=", random.Pick({"natural", "saturate"}),
                   " checked=", random.OneIn(4) ? "true" : "false");
  }
  return {draft.Let(text), result};
}

// Calls `visit(def, dtype)` for each op on elements whose operands have one dtype.
template <class Visit>
void ForEachMap(Visit visit) {
  for (const Recipe& recipe : Recipes()) {
    const OpDef& def = FindOp(recipe.op);
    const bool is_map = std::ranges::count(interp::simd::kMapOpNames.entries, def.name) > 0;
    if (def.name != "cast" && (!is_map || def.name == "select")) continue;
    for (const DType dtype : AllDTypes()) {
      if (recipe.accepts(dtype)) visit(def, dtype);
    }
  }
}

// A run ends at its first error, so the first operands are ones that few ops refuse.
Array TameThenHard(Random& random, DType dtype, int64_t count) {
  const Array tame = WholeArray(random, dtype, {3, count});
  const Array hard = RandomArray(random, dtype, {3, count});
  return Array::Of(dtype, tame.shape(), [&](const Dims& at) -> Bits {
    if (at[1] >= count / 4) return hard.Get(at);
    return at[0] == 1 && IsInteger(dtype) ? random.Between(1, 3) : tame.Get(at);
  });
}

TEST(Elements, OpsOnScalarsHaveTheBitsAndTheFindingsOfTheReference) {
  Random random(3);
  ForEachMap([&](const OpDef& def, DType dtype) {
    const int64_t count = dtype == DType::kF32 ? 200 : 24;
    Draft draft;
    const std::string in = draft.Parameter("in", TameThenHard(random, dtype, count));
    draft.Line("for 0, ", count, ", 1 { (%i: index)");
    const auto [result, to] = ApplyAnyhow(draft, random, def, dtype, [&](int64_t k) {
      return draft.Let("load.scalar ", in, ", [", k, ", %i]");
    });
    draft.Line("store.scalar ", draft.Parameter("inout", Array(to, {count})), ", ", result,
               ", [%i] }");
    EXPECT_TRUE(EveryTargetGives(draft, RunReference(draft)));
  });
}

// Each operand has rows with gaps between them, or repeats a row or a column.
testing::AssertionResult AnyLayoutGivesTheReference(Random& random, const OpDef& def, DType dtype,
                                                    const Dims& shape) {
  Draft draft;
  const auto [result, to] = ApplyAnyhow(draft, random, def, dtype, [&](int64_t k) {
    const Dims part = random.OneIn(2) ? shape : shape.With(random.Below(2), 1);
    const Dims whole = part.With(1, part[1] + random.Below(2));
    const auto small = [&](const Dims& /*at*/) { return random.Between(1, 7); };
    const Array values = k == 1 && IsInteger(dtype) ? Array::Of(dtype, whole, small)
                                                    : OrdinaryArray(random, dtype, whole);
    const std::string tile =
        draft.Let("load ", draft.Parameter("in", values), ", [0, 0], ", part, " shape=", part);
    return draft.Let("broadcast ", tile, " shape=", shape);
  });
  draft.Line("store ", draft.Parameter("inout", Array(to, shape)), ", ", result, ", [0, 0], ",
             shape);
  return EveryTargetGives(draft, RunReference(draft));
}

// Narrow dtypes are widened 1,024 elements at a time: several short rows, or a part of a long one.
TEST(Elements, NarrowTilesOfManyChunksEqualTheReference) {
  Random random(4);
  ForEachMap([&](const OpDef& def, DType dtype) {
    const bool is_slow = IsFloat(dtype) && def.name != "exp" && def.name != "fma" &&
                         def.name != "cast" && def.operands.size() != 2;
    if (interp::simd::WideDType(dtype) == dtype || is_slow) return;
    const Dims shape = random.Pick({Dims{1, 2049}, Dims{2, 1025}, Dims{3, 512}, Dims{130, 9}});
    EXPECT_TRUE(AnyLayoutGivesTheReference(random, def, dtype, shape));
  });
}

TEST(Elements, TilesOfManyPiecesEqualTheReference) {
  Random random(5);
  for (const Dims& shape : {Dims{2, kMostMappedAtOnce + 1}, Dims{7, kMostMappedAtOnce / 3}}) {
    for (const char* const op : {"sub", "compare", "cast"}) {
      for (const DType dtype : {DType::kBF16, DType::kI64})
        EXPECT_TRUE(AnyLayoutGivesTheReference(random, FindOp(op), dtype, shape));
    }
  }
}

// A quotient just under a whole number rounds up to it.
TEST(Elements, RemaindersNearAMultipleEqualTheReference) {
  Random random(6);
  for (const DType dtype : {DType::kF16, DType::kBF16, DType::kF32, DType::kF64}) {
    const Dims shape{4000};
    const Array divisors = OrdinaryArray(random, dtype, shape);
    const Array dividends = Array::Of(dtype, shape, [&](const Dims& at) {
      const auto times = static_cast<double>(random.Word() >> random.Between(8, 63));
      const Bits multiple = FromDouble(dtype, times * ToDouble(dtype, divisors.Get(at)));
      return (multiple + random.Between(-1, 1) + (random.Below(2) * SignBit(dtype))) &
             AllOnes(dtype);
    });
    Draft draft;
    const auto load = [&](const Array& values) {
      return draft.Let("load ", draft.Parameter("in", values), ", [0], ", shape, " shape=", shape);
    };
    const std::string operands = Join({load(dividends), load(divisors)});
    for (const char* const op : {"rem.floor ", "rem.trunc "}) {
      draft.Line("store ", draft.Parameter("out", Array(dtype, shape)), ", ",
                 draft.Let(op, operands), ", [0], ", shape);
    }
    EXPECT_TRUE(EveryTargetGives(draft, RunReference(draft)));
  }
}

TEST(Elements, TheMonitorHearsOfEachPieceOfALargeTile) {
  struct : Monitor {
    void Advance(int64_t work) override { unheard = std::max<int64_t>(unheard - work, 0); }
    void Report(const Fault& /*fault*/, const Dims* /*at*/) override {}
    int64_t unheard = 0;
  } monitor;
  int64_t mapped = 0;
  interp::simd::Kernels kernels;
  kernels.map[MapOp::kNeg][DType::kU8] = [&](const MapArgs& args) {
    mapped += args.rows * args.columns;
    EXPECT_LE(monitor.unheard += args.rows * args.columns, kMostMappedAtOnce);
    return true;
  };
  interp::Pool pool;
  const Op op{.def = &FindOp("neg")};
  const Dims shape{5, kMostMappedAtOnce};
  const interp::Plane x = interp::Plane::New(DType::kU8, shape, pool);
  interp::Plane y;
  interp::TileCall call{op, pool, monitor, &kernels, shape, {x.dtype}, {&y}, {&x}, 1};
  interp::Compute(interp::FindShortcut(op), call);
  EXPECT_EQ(mapped, shape.Count());
}

}  // namespace
}  // namespace truetile::test
