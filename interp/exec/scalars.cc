// Handlers for elementwise ops on scalars.
#include <algorithm>
#include <functional>
#include <type_traits>

#include "interp/exec/handlers.h"
#include "interp/exec/task.h"
#include "semantics/text/text.h"

namespace truetile::interp::handlers {
namespace {

const Instr* Give(const Instr& instr, Task& task, Bits bits, Origin origin) {
  task.scalar(instr.out) = {origin == kDefined ? bits : 0, origin};
  return instr.next();
}

const Instr* ByDefinition(const Instr& instr, Task& task) {
  ElementArgs args{*instr.op, instr.operands.back()[0].dtype};
  Origin origin = kDefined;
  for (size_t i = 0; i < instr.operands.size(); ++i) {
    args.in[i] = task.scalar(instr.in[i]).bits;
    origin = std::max(origin, task.scalar(instr.in[i]).origin);
  }
  const Bits bits = instr.op->def->element(args);
  if (args.fault != nullptr && origin == kDefined) {
    task.Report(instr, {args.fault->code, args.fault->severity, args.fault->message});
  }
  return Give(instr, task, bits, origin);
}

// Even one lane of a tile's kernel is far quicker than MPFR or an exact sum.
template <size_t Arity>
const Instr* ByTileKernel(const Instr& instr, Task& task) {
  const simd::Kernels* const kernels = task.worker().kernels();
  if (kernels == nullptr) return ByDefinition(instr, task);
  Bits result = 0;
  simd::MapArgs args = instr.one_row;
  args.out = reinterpret_cast<std::byte*>(&result);
  Origin origin = kDefined;
  for (size_t i = 0; i < Arity; ++i) {
    const Scalar& x = task.scalar(instr.in[i]);
    args.in[i].data = reinterpret_cast<const std::byte*>(&x.bits);
    origin = std::max(origin, x.origin);
  }
  const simd::MapKernel& kernel = instr.OneRowKernel(*kernels);
  if (!kernel || !kernel(args)) return ByDefinition(instr, task);
  // A load wider than the kernel's store would wait for it.
  return Give(instr, task, LoadBits(args.out, instr.results[0].dtype), origin);
}

template <size_t Arity>
const Instr* ByElementKernel(const Instr& instr, Task& task) {
  if (task.worker().kernels() == nullptr) return ByDefinition(instr, task);
  const Scalar& a = task.scalar(instr.in[0]);
  const Scalar& b = task.scalar(instr.in[Arity - 1]);
  const simd::Answer answer = instr.element(a.bits, b.bits, instr.one_row);
  if (answer.needs_reference) return ByDefinition(instr, task);
  return Give(instr, task, answer.bits, std::max(a.origin, b.origin));
}

// Python floors, and so does the golden that an author writes in it.
const Instr* Truncating(const Instr& instr, Task& task) {
  const DType dtype = instr.results[0].dtype;
  const Scalar& a = task.scalar(instr.in[0]);
  const Scalar& b = task.scalar(instr.in[1]);
  const bool signs_differ = ((a.bits ^ b.bits) & SignBit(dtype)) != 0;
  if (signs_differ && b.bits != 0 && Remainder(dtype, a.bits, b.bits, Quotient::kTruncate) != 0) {
    const bool is_quotient = instr.op->def->name == "div.trunc";
    const auto spell = [&](Quotient quotient) {
      return PrintElement(
          dtype, (is_quotient ? WholeQuotient : Remainder)(dtype, a.bits, b.bits, quotient));
    };
    task.Report(instr,
                {.code = codes::kSignedDivision,
                 .severity = Severity::kWarning,
                 .message = StrCat(PrintElement(dtype, a.bits), is_quotient ? " // " : " % ",
                                   PrintElement(dtype, b.bits), " is ", spell(Quotient::kTruncate),
                                   " on the device, and ", spell(Quotient::kFloor), " in Python"),
                 .help = "keep both operands from being negative"});
  }
  return ByElementKernel<2>(instr, task);
}

Handler Plainly(const Instr& instr) {
  if (!instr.is_map()) return ByDefinition;
  constexpr std::array<Handler, 3> kByArity{ByTileKernel<1>, ByTileKernel<2>, ByTileKernel<3>};
  if (instr.element == nullptr) return kByArity[instr.operands.size() - 1];
  if (instr.op->def->name.ends_with(".trunc") && IsSigned(instr.last_dtype)) return Truncating;
  return instr.operands.size() == 1 ? ByElementKernel<1> : ByElementKernel<2>;
}

const Instr* Select(const Instr& instr, Task& task) {
  const Scalar& condition = task.scalar(instr.in[0]);
  const Scalar& chosen = task.scalar(instr.in[condition.bits != 0 ? 1 : 2]);
  return Give(instr, task, chosen.bits,
              condition.origin != kDefined ? condition.origin : chosen.origin);
}

const Instr* Bitcast(const Instr& instr, Task& task) {
  task.scalar(instr.out) = task.scalar(instr.in[0]);
  return instr.next();
}

// The rest are shortcuts for the signed integers that addresses are made of.

template <class T, class Operator>
const Instr* Binary(const Instr& instr, Task& task) {
  const Scalar& a = task.scalar(instr.in[0]);
  const Scalar& b = task.scalar(instr.in[1]);
  const auto result = Operator()(static_cast<T>(a.bits), static_cast<T>(b.bits));
  return Give(instr, task, static_cast<std::make_unsigned_t<T>>(result),
              std::max(a.origin, b.origin));
}

// Flooring and truncating agree when neither operand is negative.
template <class T, class Operator>
const Instr* Dividing(const Instr& instr, Task& task) {
  const Bits a = task.scalar(instr.in[0]).bits;
  const Bits b = task.scalar(instr.in[1]).bits;
  if (static_cast<T>(a) < 0 || static_cast<T>(b) <= 0) return Plainly(instr)(instr, task);
  // A narrow division is several times quicker on older processors.
  return (a | b) >> 32 == 0 ? Binary<uint32_t, Operator>(instr, task)
                            : Binary<T, Operator>(instr, task);
}

template <class From, class To>
const Instr* Convert(const Instr& instr, Task& task) {
  const Scalar& a = task.scalar(instr.in[0]);
  return Give(instr, task, static_cast<std::make_unsigned_t<To>>(static_cast<From>(a.bits)),
              a.origin);
}

constexpr auto kMax = [](auto a, auto b) { return std::max(a, b); };
constexpr auto kMin = [](auto a, auto b) { return std::min(a, b); };

template <class T>
Handler ForSigned(const Instr& instr) {
  const Op& op = *instr.op;
  using Unsigned = std::make_unsigned_t<T>;
  const std::string_view name = op.def->name;
  if (name == "add") return Binary<Unsigned, std::plus<>>;
  if (name == "sub") return Binary<Unsigned, std::minus<>>;
  if (name == "mul") return Binary<Unsigned, std::multiplies<>>;
  if (name == "max") return Binary<T, decltype(kMax)>;
  if (name == "min") return Binary<T, decltype(kMin)>;
  if (name.starts_with("div.")) return Dividing<T, std::divides<>>;
  if (name.starts_with("rem.")) return Dividing<T, std::modulus<>>;
  if (name == "compare") {
    constexpr std::array<Handler, 6> kByPredicate{
        Binary<T, std::equal_to<>>, Binary<T, std::not_equal_to<>>,
        Binary<T, std::less<>>,     Binary<T, std::less_equal<>>,
        Binary<T, std::greater<>>,  Binary<T, std::greater_equal<>>};
    return kByPredicate[op.get<size_t>("is")];
  }
  if (name == "cast" && op.get<Overflow>("overflow") == Overflow::kNatural &&
      !op.get<bool>("checked")) {
    const auto to = op.get<DType>("to");
    if (to == DType::kI32) return Convert<T, int32_t>;
    if (to == DType::kI64 || to == DType::kIndex) return Convert<T, int64_t>;
  }
  return Plainly(instr);
}

}  // namespace

Handler ForScalars(const Instr& instr) {
  const OpDef& def = *instr.op->def;
  if (def.element == nullptr || instr.results[0].kind != TypeKind::kScalar) return nullptr;
  if (def.definedness == Definedness::kSelect) return Select;
  if (def.name == "bitcast") return Bitcast;
  const DType dtype = instr.last_dtype;
  if (dtype == DType::kI32) return ForSigned<int32_t>(instr);
  if (dtype == DType::kI64 || dtype == DType::kIndex) return ForSigned<int64_t>(instr);
  return Plainly(instr);
}

}  // namespace truetile::interp::handlers
