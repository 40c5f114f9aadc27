#include "interp/wide/formats.h"

#include "interp/tiles/layout.h"
#include "interp/tiles/sheets.h"

namespace truetile::interp::wide {
namespace {

// The high word of a quiet NaN whose low word has the bits of a NaN of this dtype.
Bits BoxOf(DType dtype) { return 0x7FFC0000 | static_cast<Bits>(dtype); }

Bits Widen(DType dtype, Bits bits) {
  const double x = dtype == DType::kF32    ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                   : dtype == DType::kBF16 ? std::bit_cast<float>(static_cast<uint32_t>(bits << 16))
                                           : ToDouble(dtype, bits);
  return std::isnan(x) ? (BoxOf(dtype) << 32) | bits : std::bit_cast<Bits>(x);
}

Bits Narrow(DType dtype, Bits bits) {
  return bits >> 32 == BoxOf(dtype) ? bits & AllOnes(dtype)
                                    : FromDouble(dtype, std::bit_cast<double>(bits));
}

}  // namespace

void Convert(const TensorRef& to, const TensorRef& from) {
  if (to.dtype == from.dtype) {
    Copy(to, from);
    return;
  }
  ForEachElement<2>({&to, &from}, [&](std::byte* target, const std::byte* source) {
    const Bits bits = LoadBits(source, from.dtype);
    StoreBits(target, to.dtype,
              to.dtype == DType::kF64 ? Widen(from.dtype, bits) : Narrow(to.dtype, bits));
  });
}

}  // namespace truetile::interp::wide
