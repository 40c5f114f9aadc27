// Planes of origins, against loops over their elements.
#include "interp/tiles/origins.h"

#include <gtest/gtest.h>

#include "interp/tiles/layout.h"
#include "tests/interp/support/array.h"

namespace truetile::interp {
namespace {

TEST(Origins, JustTheUndefinedElementsAreZeroedInAnyLayout) {
  constexpr Bits kValue = 7;
  test::Random random(5);
  Pool pool;
  for (int round = 0; round < 2000; ++round) {
    const DType dtype = random.Pick({DType::kI8, DType::kI16, DType::kI32, DType::kI64});
    const Dims stored{random.Between(1, 3), random.Between(1, 9), random.Between(1, 9)};
    Tile tile{Plane::New(dtype, stored, pool), {}};
    if (random.OneIn(2)) tile.values = SwapAxes(tile.values, 1, 2);
    const Dims shape = tile.values.shape;
    ForEachIndex(shape, [&](const Dims& at) { tile.values.Set(at, kValue); });

    const Dims distinct = random.OneIn(4) ? shape : shape.With(random.Below(3), 1);
    tile.origins = Plane::New(kOriginDType, distinct, pool);
    ForEachIndex(distinct,
                 [&](const Dims& at) { tile.origins.Set(at, random.Pick<Origin>({kDefined, 1})); });
    BroadcastInPlace(tile.origins, shape);

    ZeroUndefined(tile);
    ForEachIndex(shape, [&](const Dims& at) {
      ASSERT_EQ(tile.values.Get(at), tile.origins.Get(at) == kDefined ? kValue : 0) << round;
    });
  }
}

}  // namespace
}  // namespace truetile::interp
