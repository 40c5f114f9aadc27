// The kernels for f64 against the reference, on values where their few spare bits matter.
#include <bit>
#include <cmath>
#include <numbers>

#include "interp/simd/kernels.h"
#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

using interp::simd::MapOp;
using interp::simd::Rows;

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
  });
  return random.OneIn(3) ? -size : size;
}

// Every pair of special values, and then hard ones.
std::array<std::vector<Bits>, 2> HardOperands(Random& random, int64_t count) {
  std::array<std::vector<Bits>, 2> operands;
  const std::vector<Bits> special = conformance::SpecialValues(DType::kF64);
  for (const Bits a : special) {
    operands[0].insert(operands[0].end(), special.size(), a);
    operands[1].insert(operands[1].end(), special.begin(), special.end());
  }
  for (std::vector<Bits>& values : operands) {
    while (std::ssize(values) < count) values.push_back(std::bit_cast<Bits>(HardArgument(random)));
  }
  return operands;
}

Rows AsRow(const std::vector<Bits>& values) {
  return {reinterpret_cast<const std::byte*>(values.data())};
}

// An approximation that was off by 2^-63 would round some twenty of each function's results
// wrongly.
TEST(Doubles, FunctionsEqualMpfr) {
  constexpr int64_t kCount = 40'001;
  Random random(1);
  for (size_t i = 0; i < interp::simd::kMapOps; ++i) {
    const auto which = static_cast<MapOp>(i);
    if (!interp::simd::MayRoundTwice(which) || which == MapOp::kFma) continue;
    const Op op{.def = &FindOp(interp::simd::kMapOpNames[which])};
    const auto [a, b] = HardOperands(random, kCount);
    std::vector<Bits> expected;
    for (const std::string& target : interp::SimdTargets()) {
      const auto& kernel = interp::simd::FindKernels(target)->map[which][DType::kF64];
      if (!kernel) continue;
      std::vector<Bits> results(kCount);
      ASSERT_TRUE(kernel({.in = {AsRow(a), AsRow(b)},
                          .out = reinterpret_cast<std::byte*>(results.data()),
                          .rows = 1,
                          .columns = kCount}));
      for (size_t k = 0; k < kCount; ++k) {
        ElementArgs element{op, DType::kF64, {a[k], b[k]}};
        if (k == expected.size()) expected.push_back(op.def->element(element));
        ASSERT_EQ(results[k], expected[k])
            << op.def->name << " of " << std::hex << a[k] << " and " << b[k] << " on " << target;
      }
    }
  }
}

// Few bits make ties, and terms of one size make sums that cancel.
Array HardTerms(Random& random, const Dims& shape) {
  if (random.OneIn(6)) return RandomArray(random, DType::kF64, shape);
  const int64_t bits = random.Pick({1, 2, 24, 27, 53});
  const int64_t spread = random.Pick({0, 3, 55, 110});
  const int64_t middle = random.Pick({0, 0, 0, -1070, -520, -460, 510, 1020});
  return Array::Of(DType::kF64, shape, [&](const Dims& /*at*/) {
    const auto whole = static_cast<double>(random.Word() >> (64 - bits));
    const int64_t exponent = middle - bits + (spread * random.Between(-2, 2) / 2);
    return std::bit_cast<Bits>(
        std::ldexp(random.OneIn(2) ? whole : -whole, static_cast<int>(exponent)));
  });
}

std::string Load(Draft& draft, const Array& values) {
  return draft.Let("load ", draft.Parameter("in", values), ", [0, 0], ", values.shape(),
                   " shape=", values.shape());
}

void Store(Draft& draft, const std::string& tile, const Dims& shape) {
  draft.Line("store ", draft.Parameter("out", Array(DType::kF64, shape)), ", ", tile, ", [0, 0], ",
             shape);
}

TEST(Doubles, SumsAndMatmulsEqualTheExactOnes) {
  for (uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const int64_t depth = random.Pick({1, 2, 3, 5, 9, 40});
    const Dims of_x{12, depth};
    const Dims of_product{12, random.Between(1, 19)};
    Draft draft;
    const std::string x = Load(draft, HardTerms(random, of_x));
    const std::string y = Load(draft, HardTerms(random, of_product.With(0, depth)));
    const std::string before =
        random.OneIn(2) ? ", " + Load(draft, HardTerms(random, of_product)) : "";
    Store(draft, draft.Let("reduce ", x, ", ", depth, " by=sum axis=1"), of_x.With(1, 1));
    Store(draft, draft.Let("scan ", x, " by=sum axis=1"), of_x);
    Store(draft, draft.Let("contract ", x, ", ", y, ", ", depth, before, " to=f64"), of_product);
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

}  // namespace
}  // namespace truetile::test
