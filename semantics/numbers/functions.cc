#include "semantics/numbers/functions.h"

#include <algorithm>
#include <array>
#include <cmath>

// MPFR declares its intmax_t functions only when asked.
#define MPFR_USE_INTMAX_T
#include <mpfr.h>

#include "semantics/numbers/rounding.h"

namespace truetile {
namespace {

// MPFR keeps caches for each thread, and asks that they be freed before it ends.
struct ThreadCaches {
  ~ThreadCaches() { mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE); }
};

// Wide enough that cutting a result short and then rounding it to any dtype rounds once.
class WideFloat {
 public:
  static constexpr int kPrecision = 64;

  explicit WideFloat(int precision = kPrecision) {
    thread_local const ThreadCaches kFreedAtExit;
    mpfr_init2(value_, precision);
  }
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

int LogGamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, mode);
}

// MPFR lacks the next two. They are computed to far more bits than the nearest that any double
// brings them to a boundary, and are irrational wherever x is finite and not zero.
constexpr int kAmplePrecision = 320;

int Irrational(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr ample, mpfr_rnd_t mode) {
  const int is_inexact = mpfr_regular_p(x) != 0 ? 1 : 0;
  mpfr_set(result, ample, mode);
  return is_inexact;
}

int Sigmoid(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  WideFloat value(kAmplePrecision);
  mpfr_neg(value.get(), x, MPFR_RNDN);
  mpfr_exp(value.get(), value.get(), MPFR_RNDN);
  mpfr_add_ui(value.get(), value.get(), 1, MPFR_RNDN);
  mpfr_ui_div(value.get(), 1, value.get(), MPFR_RNDN);
  return Irrational(result, x, value.get(), mode);
}

// The sum of (x/2)^2k / k!^2.
int Bessel(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  if (mpfr_number_p(x) == 0) return mpfr_abs(result, x, mode);
  WideFloat half(kAmplePrecision);
  WideFloat term(kAmplePrecision);
  WideFloat sum(kAmplePrecision);
  constexpr double kOverflows = 720;  // in every dtype
  mpfr_set_d(half.get(), std::min(std::abs(mpfr_get_d(x, mode)), kOverflows), MPFR_RNDN);
  mpfr_div_ui(half.get(), half.get(), 2, MPFR_RNDN);
  mpfr_set_ui(term.get(), 1, MPFR_RNDN);
  mpfr_set_ui(sum.get(), 1, MPFR_RNDN);
  for (unsigned k = 1; mpfr_zero_p(term.get()) == 0 &&
                       mpfr_get_exp(term.get()) > mpfr_get_exp(sum.get()) - kAmplePrecision;
       ++k) {
    for (int twice = 0; twice < 2; ++twice) {
      mpfr_mul(term.get(), term.get(), half.get(), MPFR_RNDN);
      mpfr_div_ui(term.get(), term.get(), k, MPFR_RNDN);
    }
    mpfr_add(sum.get(), sum.get(), term.get(), MPFR_RNDN);
  }
  return Irrational(result, x, sum.get(), mode);
}

Bits OfTwo(decltype(&mpfr_pow) evaluate, DType type, Bits a, Bits b) {
  WideFloat value(type, a);
  WideFloat other(type, b);
  return Round(value.Take(evaluate(value.get(), value.get(), other.get(), MPFR_RNDZ)), type);
}

}  // namespace

Bits Evaluate(Function function, DType type, Bits x) {
  static const std::array<MpfrFunction, 27> kFunctions{
      mpfr_sqrt,  ReciprocalRoot,  mpfr_exp,   mpfr_log,   mpfr_sin,  mpfr_cos,  mpfr_tanh,
      mpfr_erf,   mpfr_exp2,       mpfr_log1p, LogGamma,   mpfr_asin, mpfr_erfc, Bessel,
      Sigmoid,    mpfr_rint_floor, mpfr_tan,   mpfr_acos,  mpfr_atan, mpfr_sinh, mpfr_cosh,
      mpfr_asinh, mpfr_acosh,      mpfr_atanh, mpfr_expm1, mpfr_log2, mpfr_log10};
  WideFloat value(type, x);
  const MpfrFunction evaluate = kFunctions[static_cast<size_t>(function)];
  return Round(value.Take(evaluate(value.get(), value.get(), MPFR_RNDZ)), type);
}

Bits Power(DType type, Bits base, Bits exponent) { return OfTwo(mpfr_pow, type, base, exponent); }
Bits Atan2(DType type, Bits y, Bits x) { return OfTwo(mpfr_atan2, type, y, x); }
Bits Hypot(DType type, Bits x, Bits y) { return OfTwo(mpfr_hypot, type, x, y); }

std::optional<Bits> ParseFloat(DType type, const std::string& text) {
  WideFloat value;
  char* end = nullptr;
  const int ternary = mpfr_strtofr(value.get(), text.c_str(), &end, 0, MPFR_RNDZ);
  if (text.empty() || end != text.c_str() + text.size()) return std::nullopt;
  return RoundLiteral(value.Take(ternary), type);
}

}  // namespace truetile
