// The vector kernels of the functions against MPFR, on values where their spare bits matter.
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "interp/simd/kernels.h"
#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

using interp::simd::MapOp;
using interp::simd::Rows;

constexpr double kLargest = std::numeric_limits<double>::max();

double HardArgument(Random& random) {
  const auto small = [&](int64_t most_bits) {
    return std::ldexp(random.Fraction() - 0.5, -static_cast<int>(random.Below(most_bits)));
  };
  const auto whole = [&](int64_t limit) { return static_cast<double>(random.Below(limit)); };
  // A series is furthest off halfway between two entries of its table.
  const double halfway = (whole(4) + 0.5) * (1 + small(12));
  const double size = random.Pick({
      random.Fraction(),
      random.Fraction() * 10,
      random.Fraction() * 760,
      small(60),
      1 + small(54),
      1 / small(60),
      whole(1100),
      (whole(100000) * std::numbers::pi / 2) + small(40),
      halfway * std::numbers::ln2 / 256,
      1 + (halfway * std::numbers::ln2 / 256),
      halfway * std::numbers::pi / 512,
      std::bit_cast<double>(random.Word()),
      kLargest * (1 - std::abs(small(60))),
      kLargest * small(30),
      std::numeric_limits<double>::min() / small(150),
  });
  return random.OneIn(3) ? -size : size;
}

// Every pair of special values, and then hard ones.
std::array<Array, 2> HardOperands(Random& random, DType dtype, int64_t count) {
  const std::vector<Bits> special = conformance::SpecialValues(dtype);
  const int64_t side = std::ssize(special);
  const auto operand = [&](int64_t repeats) {
    return Array::Of(dtype, {count}, [&](const Dims& at) {
      return at[0] < side * side ? special[at[0] / repeats % side]
                                 : FromDouble(dtype, HardArgument(random));
    });
  };
  return {operand(side), operand(1)};
}

void CompareWithMpfr(DType dtype, int64_t count) {
  Random random(1);
  for (size_t i = 0; i < interp::simd::kMapOps; ++i) {
    const auto which = static_cast<MapOp>(i);
    if (!interp::simd::MayRoundTwice(which) || which == MapOp::kFma) continue;
    const Op op{.def = &FindOp(interp::simd::kMapOpNames[which])};
    const auto [a, b] = HardOperands(random, dtype, count);
    std::vector<Bits> expected;
    for (const std::string& target : interp::SimdTargets()) {
      const auto& kernel = interp::simd::FindKernels(target)->map[which][dtype];
      if (!kernel) continue;
      Array results(dtype, {count});
      ASSERT_TRUE(kernel({.in = {Rows{a.bytes().data()}, Rows{b.bytes().data()}},
                          .out = results.bytes().data(),
                          .rows = 1,
                          .columns = count}));
      for (int64_t k = 0; k < count; ++k) {
        ElementArgs element{op, dtype, {a.Flat(k), b.Flat(k)}};
        if (k == std::ssize(expected)) expected.push_back(op.def->element(element));
        ASSERT_EQ(results.Flat(k), expected[k]) << op.def->name << " of " << std::hex << a.Flat(k)
                                                << " and " << b.Flat(k) << " on " << target;
      }
    }
  }
}

TEST(Functions, EqualMpfrInF32) { CompareWithMpfr(DType::kF32, 10'001); }
// An approximation that was off by 2^-63 would round about one result in 1,500 wrongly.
TEST(Functions, EqualMpfrInF64) { CompareWithMpfr(DType::kF64, 40'001); }

// The point's distance from the origin overflows. The angle is mpmath's.
TEST(Functions, Atan2OfTheFarthestPointIsRoundedCorrectly) {
  const auto scalar = [](double x) {
    return Array::Of(DType::kF64, {1}, [x](const Dims& /*at*/) { return std::bit_cast<Bits>(x); });
  };
  const Array y = scalar(0x1.7370f0fa8c435p+997);
  const Array x = scalar(kLargest);
  Draft draft;
  const std::string a = draft.Let("load.scalar ", draft.Parameter("in", y), ", [0]");
  const std::string b = draft.Let("load.scalar ", draft.Parameter("in", x), ", [0]");
  draft.Line("store.scalar ", draft.Parameter("out", scalar(0)), ", ",
             draft.Let("atan2 ", a, ", ", b), ", [0]");
  EXPECT_TRUE(AlwaysGives(draft, {y, x, scalar(0x1.7370f0fa8c435p-27)}));
}

// It takes ten minutes.
TEST(Functions, DISABLED_EqualMpfrOnMillionsOfValues) {
  for (const DType dtype : {DType::kF32, DType::kF64}) CompareWithMpfr(dtype, 4'000'000);
}

}  // namespace
}  // namespace truetile::test
