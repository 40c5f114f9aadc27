#include "tests/interp/support/array.h"

#include <cmath>

#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/rounding.h"

namespace truetile::test {
namespace {

// A fast path often depends on every element, so an array keeps mostly to one style.
enum class Style : uint8_t { kOrdinary, kPositive, kFewBits, kBoundary, kAnyBits, kCount };

Bits Boundary(Random& random, DType dtype) {
  const Bits power = IsFloat(dtype) ? FromDouble(dtype, std::ldexp(1, random.Below(65)))
                                    : Bits{1} << random.Below(Info(dtype).bits);
  const Bits least_normal = Bits{1} << Info(dtype).fraction_bits;
  const Bits centre = random.Pick({Bits{0}, Highest(dtype), least_normal, power});
  return (centre + random.Between(-1, 1)) ^ (random.OneIn(2) ? SignBit(dtype) : 0);
}

Bits Element(Random& random, DType dtype, Style style, int scale) {
  const double fraction = std::ldexp(static_cast<double>(random.Word() >> 11), -53);
  switch (style) {
    case Style::kOrdinary:
      return FromDouble(dtype, std::ldexp(fraction - 0.5, scale));
    case Style::kPositive:
      return FromDouble(dtype, std::ldexp(fraction, scale));
    case Style::kFewBits: {  // their sums cancel and tie
      const int precision = Info(dtype).fraction_bits + 1;
      const int shift = random.Pick({0, 0, 1, precision, precision + 1, 24, 60});
      return FromDouble(dtype, std::ldexp(random.Between(-3, 3), scale - shift));
    }
    case Style::kBoundary:
      return Boundary(random, dtype);
    default:
      return random.Word();
  }
}

}  // namespace

Array::Array(DType dtype, const Dims& shape)
    : dtype_(dtype), shape_(shape), bytes_(shape.Count() * ByteSize(dtype)) {}

int64_t Array::Offset(const Dims& at) const {
  int64_t flat = 0;
  for (int axis = 0; axis < shape_.rank(); ++axis) flat = (flat * shape_[axis]) + at[axis];
  return flat * ByteSize(dtype_);
}

std::string Difference(const Array& actual, const Array& expected) {
  if (actual == expected) return "";
  std::string first;
  ForEachIndex(expected.shape(), [&](const Dims& at) {
    if (!first.empty() || actual.Get(at) == expected.Get(at)) return;
    first =
        StrCat("element ", at, " is 0x", std::hex, actual.Get(at), ", not 0x", expected.Get(at));
  });
  return first.empty() ? "the types differ" : first;
}

std::vector<DType> AllDTypes() {
  std::vector<DType> dtypes(kDTypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i) dtypes[i] = static_cast<DType>(i);
  return dtypes;
}

Array RandomArray(Random& random, DType dtype, const Dims& shape) {
  const auto any_style = [&] {
    return static_cast<Style>(random.Below(static_cast<int64_t>(Style::kCount)));
  };
  const Style style = any_style();
  const bool has_outliers = random.OneIn(3);
  const int scale = random.Pick({1, 1, 3, 3, 6, 8, 16, 32, 64, 127, -12, -70, -126});
  return Array::Of(dtype, shape, [&](const Dims& /*at*/) -> Bits {
    if (dtype == DType::kBool) return random.Below(2);
    const Style own = has_outliers && random.OneIn(40) ? any_style() : style;
    return Element(random, dtype, own, scale) & AllOnes(dtype);
  });
}

}  // namespace truetile::test
