#include "semantics/numbers/exact_sum.h"

#include <algorithm>

namespace truetile {

void ExactSum::Add(const Exact& term) {
  if (term.kind == Exact::Kind::kNaN) {
    nan_ = true;
  } else if (term.kind == Exact::Kind::kInfinite) {
    (term.negative ? minus_infinity_ : plus_infinity_) = true;
  } else if (term.magnitude != 0) {
    const int64_t position = term.exponent - kLowestExponent;
    int limb = static_cast<int>(position / kLimbBits);
    const int shift = static_cast<int>(position % kLimbBits);
    const int64_t sign = term.negative ? -1 : 1;
    lowest_ = std::min(lowest_, limb);
    limbs_[limb] += sign * static_cast<uint32_t>(term.magnitude << shift);
    for (Uint128 rest = term.magnitude >> (kLimbBits - shift); rest != 0; rest >>= kLimbBits) {
      limbs_[++limb] += sign * static_cast<uint32_t>(rest);
    }
    highest_ = std::max(highest_, limb);
  }
}

void ExactSum::AddProduct(const Exact& a, const Exact& b) {
  Exact product{.negative = a.negative != b.negative,
                .magnitude = a.magnitude * b.magnitude,
                .exponent = a.exponent + b.exponent};
  const auto is_zero = [](const Exact& x) {
    return x.kind == Exact::Kind::kFinite && x.magnitude == 0;
  };
  product.kind = std::max(a.kind, b.kind);
  if (product.kind == Exact::Kind::kInfinite && (is_zero(a) || is_zero(b))) {
    product.kind = Exact::Kind::kNaN;
  }
  Add(product);
}

Exact ExactSum::Total() const {
  if (nan_ || (plus_infinity_ && minus_infinity_)) return {.kind = Exact::Kind::kNaN};
  if (plus_infinity_ || minus_infinity_) {
    return {.kind = Exact::Kind::kInfinite, .negative = minus_infinity_};
  }
  std::array<uint32_t, kLimbs> digits{};
  int top = highest_ + 1;
  // Writes the digits of sign * sum; false if that is negative.
  const auto settle_carries = [&](int64_t sign) {
    int64_t carry = 0;
    for (int limb = lowest_; limb <= top; ++limb) {
      carry += sign * limbs_[limb];
      digits[limb] = static_cast<uint32_t>(carry);
      carry >>= kLimbBits;
    }
    return carry == 0;
  };
  Exact total;
  if (!settle_carries(1)) total.negative = settle_carries(-1);

  while (top >= lowest_ && digits[top] == 0) --top;
  if (top < lowest_) return {};
  const int bottom = std::max(lowest_, top - 3);
  for (int limb = top; limb >= bottom; --limb) {
    total.magnitude = total.magnitude << kLimbBits | digits[limb];
  }
  for (int limb = lowest_; limb < bottom; ++limb) total.magnitude |= Uint128{digits[limb] != 0};
  total.exponent = kLowestExponent + (int64_t{bottom} * kLimbBits);
  return total;
}

}  // namespace truetile
