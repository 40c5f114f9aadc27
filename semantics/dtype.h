// The element types.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string_view>

namespace truetile {

// One element's encoding, zero-extended.
using Bits = uint64_t;

enum class DType : uint8_t {
  kBool,
  kIndex,
  kI4,
  kI8,
  kI16,
  kI32,
  kI64,
  kU4,
  kU8,
  kU16,
  kU32,
  kU64,
  kF4E2M1,
  kF8E4M3,
  kF8E5M2,
  kF8E8M0,
  kF16,
  kBF16,
  kF32,
  kF64,
};

enum class Category : uint8_t { kBool, kSigned, kUnsigned, kFloat };

struct DTypeInfo {
  std::string_view name;
  Category category;
  int bits;
  int fraction_bits = 0;
  // Without infinities the top exponent holds numbers, and only all ones can be NaN.
  bool has_infinity = true;
  bool has_nan = true;
  // A float with neither sign nor fraction, and so without a zero.
  bool is_power_of_two = false;
};

inline constexpr std::array<DTypeInfo, 20> kDTypes{{
    {"bool", Category::kBool, 8},
    {"index", Category::kSigned, 64},
    {"i4", Category::kSigned, 4},
    {"i8", Category::kSigned, 8},
    {"i16", Category::kSigned, 16},
    {"i32", Category::kSigned, 32},
    {"i64", Category::kSigned, 64},
    {"u4", Category::kUnsigned, 4},
    {"u8", Category::kUnsigned, 8},
    {"u16", Category::kUnsigned, 16},
    {"u32", Category::kUnsigned, 32},
    {"u64", Category::kUnsigned, 64},
    {"f4e2m1fn", Category::kFloat, 4, 1, false, false},
    {"f8e4m3fn", Category::kFloat, 8, 3, false},
    {"f8e5m2", Category::kFloat, 8, 2},
    {"f8e8m0fnu", Category::kFloat, 8, 0, false, true, true},
    {"f16", Category::kFloat, 16, 10},
    {"bf16", Category::kFloat, 16, 7},
    {"f32", Category::kFloat, 32, 23},
    {"f64", Category::kFloat, 64, 52},
}};

constexpr const DTypeInfo& Info(DType type) { return kDTypes[static_cast<size_t>(type)]; }
// A 4-bit element takes the low half of a byte of its own.
constexpr int64_t ByteSize(DType type) { return (Info(type).bits + 7) / 8; }
constexpr bool IsFloat(DType type) { return Info(type).category == Category::kFloat; }
constexpr bool IsSigned(DType type) { return Info(type).category == Category::kSigned; }
constexpr bool IsInteger(DType type) {
  return IsSigned(type) || Info(type).category == Category::kUnsigned;
}
constexpr Bits AllOnes(DType type) { return ~Bits{0} >> (64 - Info(type).bits); }
constexpr Bits SignBit(DType type) {
  return Info(type).is_power_of_two ? 0 : Bits{1} << (Info(type).bits - 1);
}

constexpr std::optional<DType> FindDType(std::string_view name) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

inline std::ostream& operator<<(std::ostream& out, DType type) { return out << Info(type).name; }

}  // namespace truetile
