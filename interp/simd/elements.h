// Ops on one element, in the processor's own arithmetic. They serve scalars, and the tiles that no
// other kernel takes. Each gives the bits of the scalar reference.
#pragma once

#include "interp/simd/kernels.h"

namespace truetile::interp::simd {

// Unlike an optional, it is returned in registers without a trip through memory.
struct Answer {
  Bits bits = 0;
  bool needs_reference = false;
};

inline constexpr Answer kDeclined{.needs_reference = true};

// It reads only the attributes of `args`. A unary op ignores b.
using ElementKernel = Answer (*)(Bits a, Bits b, const MapArgs& args);

using ElementMaps = Table<MapOp, kMapOps, ByDType<ElementKernel>>;
void InstallElementFunctions(ElementMaps& maps);

// Each gives null where there is no kernel.
ElementKernel FindElementMap(MapOp op, DType dtype);
ElementKernel FindElementCast(DType from, DType to);

// An op on one or two floats, by its element kernel or else by its reference.
Bits MapElement(MapOp op, DType dtype, Bits a, Bits b = 0);

}  // namespace truetile::interp::simd
