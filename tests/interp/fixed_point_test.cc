// The bf16 matmul in fixed point, at the edges of what its integers hold.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "interp/simd/kernels.h"
#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

// Element k of a row of x, or of a column of y. It is cut to bf16.
using Element = std::function<float(Random&, int64_t line, int64_t k)>;

float Bell(Random& random) {
  int64_t sum = 0;
  for (int i = 0; i < 3; ++i) sum += random.Between(-(1 << 22), 1 << 22);
  return std::ldexp(static_cast<float>(sum), -22);
}

float Scaled(float x, int64_t exponent) { return std::ldexp(x, static_cast<int>(exponent)); }

struct Kind {
  std::string name;
  Element element;
  bool suits = true;
};

// Bells, but for one element.
Element WithOne(float odd) {
  return [odd](Random& r, int64_t line, int64_t k) { return line == 9 && k == 33 ? odd : Bell(r); };
}

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kKinds{
      {"bells", [](Random& r, int64_t, int64_t) { return Bell(r); }},
      {"a_scale_for_each_line",
       [](Random& r, int64_t line, int64_t) { return Scaled(Bell(r), (line * 37 % 90) - 35); }},
      // 64 squares of 181 are just under a power of two, so that line's sums nearly fill 32 bits.
      {"constant_lines",
       [](Random&, int64_t line, int64_t) { return static_cast<float>(174 + (line % 16)); }},
      {"negative_constant_lines",
       [](Random&, int64_t line, int64_t) { return static_cast<float>(-174 - (line % 16)); }},
      {"spikes_that_fill_16_bits",
       [](Random&, int64_t line, int64_t k) {
         return k % 32 == 5 ? static_cast<float>((255 + (line % 2)) * (line % 3 ? 1 : -1)) : 0.0F;
       }},
      {"one_spike_in_a_segment",
       [](Random&, int64_t line, int64_t k) {
         return k % 64 == 40 ? static_cast<float>(250 + (line % 16 * 8)) : 0.0F;
       }},
      {"a_long_last_segment",
       [](Random&, int64_t, int64_t k) { return k % 128 < 96 ? 1.0F : 181.0F; }},
      {"leftovers_that_meet",
       [](Random& r, int64_t, int64_t k) {
         return k % 64 == 7 ? Scaled(Bell(r), -r.Between(8, 30)) : Bell(r);
       }},
      {"ties_that_a_leftover_breaks",
       [](Random& r, int64_t, int64_t k) {
         return k > 2 ? 0.0F : Scaled(r.OneIn(2) ? 1.0F : -1.0F, k == 2 ? -40 : -12 * k);
       }},
      {"zeros_of_both_signs",
       [](Random& r, int64_t line, int64_t) {
         return line % 4 == 0 || r.OneIn(2) ? r.Pick({0.0F, -0.0F}) : Bell(r);
       }},
      {"the_smallest_element", WithOne(0x1p-60F)},
      {"the_smallest_lines",
       [](Random& r, int64_t, int64_t) {
         return Scaled(static_cast<float>(r.Between(-9, 9)), -60);
       }},
      {"the_largest_element",
       [](Random&, int64_t, int64_t k) { return k == 1 ? 0x1.FEp63F : 0.0F; }},
      {"too_small", WithOne(0x1p-61F), false},
      {"a_subnormal", WithOne(0x1p-130F), false},
      {"too_large", WithOne(0x1p64F), false},
      {"an_infinity", WithOne(-std::numeric_limits<float>::infinity()), false},
      {"a_nan", WithOne(std::numeric_limits<float>::quiet_NaN()), false},
      {"too_many_leftovers",
       [](Random& r, int64_t, int64_t) { return Scaled(Bell(r), -r.Between(0, 20)); }, false},
  };
  return kKinds;
}

Array Operand(Random& random, const Kind& kind, const Dims& shape, int line_axis) {
  return Array::Of(DType::kBF16, shape, [&](const Dims& at) {
    return std::bit_cast<uint32_t>(kind.element(random, at[line_axis], at[1 - line_axis])) >> 16;
  });
}

class FixedPoint : public testing::TestWithParam<size_t> {};

// The other test would pass if the kernel never ran.
TEST_P(FixedPoint, TakesOnlyWhatSuitsIt) {
  if (std::ranges::count(interp::SimdTargets(), "avx2") == 0) GTEST_SKIP() << "it needs AVX2";
  const Kind& kind = Kinds()[GetParam()];
  Random random(GetParam());
  const Array x = Operand(random, kind, {32, 128}, 0);
  const Array y = Operand(random, kind, {128, 16}, 1);
  Array out(DType::kF32, {32, 16});
  interp::Pool pool;
  SilentMonitor monitor;
  const interp::simd::MatmulArgs args{{x.bytes().data(), 256},
                                      {y.bytes().data(), 32},
                                      {},
                                      out.bytes().data(),
                                      64,
                                      32,
                                      16,
                                      128,
                                      pool,
                                      monitor};
  for (const char* const target : {"avx2", "best"})
    EXPECT_EQ(interp::simd::FindKernels(target)->fixed_point_matmul(args, false), kind.suits);
}

testing::AssertionResult EqualsTheReference(const Array& rows, const Array& columns) {
  const int64_t depth = rows.shape()[1];
  const Dims shape{rows.shape()[0], columns.shape()[1]};
  Draft draft;
  const auto load = [&](const Array& array) {
    return draft.Let("load ", draft.Parameter("in", array), ", [0, 0], ", array.shape(),
                     " shape=", array.shape());
  };
  const Array weights = Array::Of(DType::kBF16, {shape[1], depth},
                                  [&](const Dims& at) { return columns.Get({at[1], at[0]}); });
  const std::string x = load(rows);
  for (const std::string& y :
       {load(columns), draft.Let("transpose ", load(weights), " order=[1, 0]")}) {
    const std::string product = StrCat("contract ", x, ", ", y, ", ", depth);
    const std::string once = draft.Let(product, " to=f32");
    // This leaves only what the first rounding lost, so the lowest bits count too.
    const std::string lost = draft.Let(product, ", ", draft.Let("neg ", once), " to=f32");
    for (const std::string& result : {once, lost}) {
      draft.Line("store ", draft.Parameter("out", Array(DType::kF32, shape)), ", ", result,
                 ", [0, 0], ", shape);
    }
  }
  return EveryTargetGives(draft, RunReference(draft));
}

TEST_P(FixedPoint, EqualsTheReferenceWithEachKindOfColumn) {
  Random random(GetParam());
  for (const Kind& other : Kinds()) {
    const int64_t depth = random.Pick({64, 128, 192});
    const Array x = Operand(random, Kinds()[GetParam()], {random.Pick({16, 32}), depth}, 0);
    ASSERT_TRUE(EqualsTheReference(x, Operand(random, other, {depth, random.Pick({16, 32})}, 1)))
        << other.name;
  }
}

TEST(FixedPointMatmul, TakesDeepColumnsAFewAtATimeAndMayGiveUpOnTheLast) {
  Random random(1);
  const Array x = Operand(random, Kinds().front(), {16, 2048}, 0);
  Array y = Operand(random, Kinds().front(), {2048, 80}, 1);
  EXPECT_TRUE(EqualsTheReference(x, y));
  y.Set({2047, 79}, 1);  // a subnormal
  EXPECT_TRUE(EqualsTheReference(x, y));
}

INSTANTIATE_TEST_SUITE_P(Matmul, FixedPoint, testing::Range<size_t>(0, Kinds().size()),
                         [](const auto& param) { return Kinds()[param.param].name; });

}  // namespace
}  // namespace truetile::test
