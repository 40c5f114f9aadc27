#include "interp/variation/functions.h"

#include <algorithm>

#include "interp/tiles/layout.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {
namespace {

// Gives `change` the bits of each element without its sign, as a signed integer.
template <class Change>
Plane MapMagnitudes(const Plane& x, Pool& pool, Change change) {
  Plane out = DenseCopy(x, pool);
  WithWord(ByteSize(x.dtype), [&]<class Word>(Word /*zero*/) {
    using Signed = std::conditional_t<sizeof(Word) == 8, int64_t, int32_t>;
    const auto sign = static_cast<Word>(SignBit(x.dtype));
    for (Word& word : std::span(reinterpret_cast<Word*>(out.data), out.shape.Count()))
      word = static_cast<Word>((word & sign) |
                               static_cast<Word>(change(static_cast<Signed>(word & ~sign))));
  });
  return out;
}

}  // namespace

Plane Perturbed(const Plane& x, int64_t ulps, bool is_biased, Dice dice, Pool& pool) {
  const Bits largest = Format(x.dtype).largest;
  const auto key = static_cast<uint32_t>(dice.Next());
  const auto choices = static_cast<uint32_t>(is_biased ? 0 : (2 * ulps) + 1);
  const auto least = static_cast<int32_t>(is_biased && dice.Flip() ? ulps : -ulps);
  return MapMagnitudes(x, pool, [=]<class Signed>(Signed bits) {
    const auto limit = static_cast<Signed>(largest);
    const uint32_t hash = Scramble(static_cast<uint32_t>(bits), key) >> 20;
    const Signed step = least + static_cast<int32_t>((hash * choices) >> 12);
    return bits == 0 || bits > limit ? bits : bits + std::max(-bits, std::min(step, limit - bits));
  });
}

Plane Flushed(const Plane& x, Pool& pool) {
  const int fraction_bits = Info(x.dtype).fraction_bits;
  return MapMagnitudes(x, pool, [=](auto bits) { return bits >> fraction_bits == 0 ? 0 : bits; });
}

}  // namespace truetile::interp
