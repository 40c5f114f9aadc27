// The enums behind the ops' choice attributes, in the order of their names in the op table.
#pragma once

#include <cstdint>

#include "semantics/dtype.h"

namespace truetile {

enum class Predicate : uint8_t { kEq, kNe, kLt, kLe, kGt, kGe };
enum class Combiner : uint8_t { kSum, kProduct, kMax, kMin };
enum class Extreme : uint8_t { kMax, kMin };
enum class Overrun : uint8_t { kError, kWarn };
enum class Edges : uint8_t { kAll, kInferred, kNamed };
enum class MemoryOrder : uint8_t { kRelaxed, kAcquire, kRelease, kAcquireRelease };

// What no elements combine to.
Bits Identity(Combiner combiner, DType type);

}  // namespace truetile
