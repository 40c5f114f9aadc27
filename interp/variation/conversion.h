// Whole planes in another dtype.
#pragma once

#include <span>

#include "interp/compute/compute.h"

namespace truetile::interp {

// The dtype in which a device computes with a float.
constexpr DType WorkingDType(DType dtype) { return dtype == DType::kF64 ? dtype : DType::kF32; }

// Between floats, to nearest even.
Plane Converted(const Plane& x, DType to, const TileCall& call);

// Of adjacent elements of any dtype. Only a 64-bit integer may be rounded.
void ToDoubles(const std::byte* elements, DType dtype, std::span<double> out);

}  // namespace truetile::interp
