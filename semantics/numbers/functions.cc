#include "semantics/numbers/functions.h"

#include <array>

// MPFR declares its intmax_t functions only when asked.
#define MPFR_USE_INTMAX_T
#include <mpfr.h>

#include "semantics/numbers/rounding.h"

namespace truetile {
namespace {

// Wide enough that cutting a result short and then rounding it to any dtype rounds once.
class WideFloat {
 public:
  static constexpr int kPrecision = 64;

  WideFloat() { mpfr_init2(value_, kPrecision); }
  WideFloat(DType type, Bits bits) : WideFloat() {
    mpfr_set_d(value_, ToDouble(type, bits), MPFR_RNDN);
  }
  WideFloat(const WideFloat&) = delete;
  WideFloat& operator=(const WideFloat&) = delete;
  ~WideFloat() { mpfr_clear(value_); }

  mpfr_ptr get() { return value_; }

  // `ternary` is what MPFR returned when it rounded this value toward zero.
  Exact Take(int ternary) {
    Exact exact{.negative = mpfr_signbit(value_) != 0};
    if (mpfr_nan_p(value_) != 0) {
      exact.kind = Exact::Kind::kNaN;
    } else if (mpfr_inf_p(value_) != 0) {
      exact.kind = Exact::Kind::kInfinite;
    } else if (mpfr_zero_p(value_) == 0) {
      exact.exponent = mpfr_get_exp(value_) - kPrecision;
      mpfr_abs(value_, value_, MPFR_RNDZ);
      mpfr_set_exp(value_, kPrecision);
      exact.magnitude = mpfr_get_uj(value_, MPFR_RNDZ) | uintmax_t{ternary != 0};
    }
    return exact;
  }

 private:
  mpfr_t value_;
};

using MpfrFunction = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

// IEEE 754 gives -inf at -0, where MPFR gives +inf.
int ReciprocalRoot(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  return mpfr_zero_p(x) != 0 ? mpfr_ui_div(result, 1, x, mode) : mpfr_rec_sqrt(result, x, mode);
}

}  // namespace

Bits Evaluate(Function function, DType type, Bits x) {
  static const std::array<MpfrFunction, 8> kFunctions{
      mpfr_sqrt, ReciprocalRoot, mpfr_exp, mpfr_log, mpfr_sin, mpfr_cos, mpfr_tanh, mpfr_erf};
  WideFloat value(type, x);
  const MpfrFunction evaluate = kFunctions[static_cast<size_t>(function)];
  return Round(value.Take(evaluate(value.get(), value.get(), MPFR_RNDZ)), type);
}

Bits Power(DType type, Bits base, Bits exponent) {
  WideFloat value(type, base);
  WideFloat power(type, exponent);
  return Round(value.Take(mpfr_pow(value.get(), value.get(), power.get(), MPFR_RNDZ)), type);
}

std::optional<Bits> ParseFloat(DType type, const std::string& text) {
  WideFloat value;
  char* end = nullptr;
  const int ternary = mpfr_strtofr(value.get(), text.c_str(), &end, 0, MPFR_RNDZ);
  if (text.empty() || end != text.c_str() + text.size()) return std::nullopt;
  return RoundLiteral(value.Take(ternary), type);
}

}  // namespace truetile
