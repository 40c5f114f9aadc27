// Sums and matmuls in f64 against the reference, on terms that leave their rounding in doubt.
#include <bit>
#include <cmath>

#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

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

TEST(DoubleSums, EqualTheExactOnes) {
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
