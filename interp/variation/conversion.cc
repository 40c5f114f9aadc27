#include "interp/variation/conversion.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

// The value of each encoding of a dtype of at most 16 bits.
const std::vector<float>& ValuesOf(DType dtype) {
  static std::array<std::pair<std::once_flag, std::vector<float>>, kDTypes.size()> tables;
  auto& table = tables[static_cast<size_t>(dtype)];
  std::call_once(table.first, [&] {
    for (Bits word = 0; word >> (8 * ByteSize(dtype)) == 0; ++word) {
      const Bits bits = word & AllOnes(dtype);
      table.second.push_back(IsFloat(dtype) ? static_cast<float>(ToDouble(dtype, bits))
                                            : static_cast<float>(ToInteger(dtype, bits)));
    }
  });
  return table.second;
}

}  // namespace

Plane Converted(const Plane& x, DType to, const TileCall& call) {
  if (x.dtype == to) return x;
  Plane out = Plane::New(to, x.shape, call.pool);
  TileCall whole = call;
  whole.rows = std::numeric_limits<int64_t>::max();
  if (call.kernels == nullptr || x.shape.Count() == 0 || !compute::Convert(x, out, whole)) {
    ForEachIndex(x.shape,
                 [&](const Dims& at) { out.Set(at, Round(Decode(x.dtype, x.Get(at)), to)); });
  }
  return out;
}

void ToDoubles(const std::byte* elements, DType dtype, std::span<double> out) {
  const auto copy_as = [&]<class T>(T /*zero*/) {
    std::copy_n(reinterpret_cast<const T*>(elements), out.size(), out.begin());
  };
  WithWord(ByteSize(dtype), [&]<class Word>(Word word) {
    if constexpr (sizeof(Word) <= 2) {
      const float* const values = ValuesOf(dtype).data();
      const auto* const words = reinterpret_cast<const Word*>(elements);
      std::transform(words, words + out.size(), out.begin(), [&](Word x) { return values[x]; });
    } else if (IsFloat(dtype)) {
      copy_as(std::conditional_t<sizeof(Word) == 4, float, double>{});
    } else if (IsSigned(dtype)) {
      copy_as(std::make_signed_t<Word>{});
    } else {
      copy_as(word);
    }
  });
}

}  // namespace truetile::interp
