// Ops that combine the elements along an axis.
#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/exact_sum.h"
#include "semantics/ops/choices.h"
#include "semantics/ops/ops.h"

namespace truetile {

Bits Identity(Combiner combiner, DType type) {
  if (combiner == Combiner::kMax) return Lowest(type);
  if (combiner == Combiner::kMin) return Highest(type);
  return FromDouble(type, combiner == Combiner::kProduct ? 1 : 0);
}

}  // namespace truetile

namespace truetile::ops {
namespace {

// The combination of the elements that it has been given so far.
class Fold {
 public:
  Fold(Combiner combiner, DType type)
      : combiner_(combiner), type_(type), value_(Identity(combiner, type)) {}

  void Take(Bits x) {
    if (combiner_ == Combiner::kSum) sum_.Add(Decode(type_, x));
    if (combiner_ == Combiner::kProduct) value_ = Multiply(type_, value_, x);
    if (combiner_ == Combiner::kMax) value_ = Maximum(type_, value_, x);
    if (combiner_ == Combiner::kMin) value_ = Minimum(type_, value_, x);
  }

  Bits Result() const { return combiner_ == Combiner::kSum ? Round(sum_.Total(), type_) : value_; }

 private:
  Combiner combiner_;
  DType type_;
  ExactSum sum_;
  Bits value_;
};

// Calls `visit(start)` with the first position of each line of x along the op's axis.
template <class Visit>
void ForEachLine(const OpArgs& args, Visit visit) {
  ForEachIndex(args.in(0).shape.With(args.op.get("axis"), 1), visit);
}

void ReduceReference(const OpArgs& args) {
  const TensorRef& x = args.in(0);
  const int64_t axis = args.op.get("axis");
  ForEachLine(args, [&](const Dims& start) {
    Fold fold(args.op.get<Combiner>("by"), x.dtype);
    for (int64_t i = 0; i < args.indices[0][0]; ++i) {
      fold.Take(x.Get(start.With(axis, i)));
      args.monitor.Advance(1);
    }
    args.out().Set(start, fold.Result());
  });
}

void ArgReduceReference(const OpArgs& args) {
  const TensorRef& x = args.in(0);
  const int64_t axis = args.op.get("axis");
  const auto wins = args.op.get<Extreme>("by") == Extreme::kMax ? std::partial_ordering::greater
                                                                : std::partial_ordering::less;
  ForEachLine(args, [&](const Dims& start) {
    int64_t best = -1;
    for (int64_t i = 0; i < args.indices[0][0]; ++i) {
      const Bits value = x.Get(start.With(axis, i));
      const bool is_nan = IsNaN(x.dtype, value);
      if (best < 0 || is_nan || Compare(x.dtype, value, x.Get(start.With(axis, best))) == wins) {
        best = i;
      }
      if (is_nan) break;
      args.monitor.Advance(1);
    }
    args.out().Set(start, static_cast<Bits>(best));
  });
}

void ScanReference(const OpArgs& args) {
  const TensorRef& x = args.in(0);
  const int64_t axis = args.op.get("axis");
  const int64_t extent = x.shape[axis];
  const bool exclusive = args.op.get<bool>("exclusive");
  const bool reverse = args.op.get<bool>("reverse");
  ForEachLine(args, [&](const Dims& start) {
    Fold fold(args.op.get<Combiner>("by"), x.dtype);
    for (int64_t i = 0; i < extent; ++i) {
      const Dims at = start.With(axis, reverse ? extent - 1 - i : i);
      if (exclusive) args.out().Set(at, fold.Result());
      fold.Take(x.Get(at));
      if (!exclusive) args.out().Set(at, fold.Result());
      args.monitor.Advance(1);
    }
  });
}

void ContractReference(const OpArgs& args) {
  const TensorRef& a = args.in(0);
  const TensorRef& b = args.in(1);
  const TensorRef& out = args.out();
  ForEachIndex(out.shape, [&](const Dims& at) {
    ExactSum sum;
    if (args.inputs.size() == 3) sum.Add(Decode(out.dtype, args.in(2).Get(at)));
    for (int64_t k = 0; k < args.indices[0][0]; ++k) {
      sum.AddProduct(Decode(a.dtype, a.Get(at.With(at.rank() - 1, k))),
                     Decode(b.dtype, b.Get(at.With(at.rank() - 2, k))));
      args.monitor.Advance(1);
    }
    out.Set(at, Round(sum.Total(), out.dtype));
  });
}

void HistogramReference(const OpArgs& args) {
  const TensorRef& values = args.in(0);
  const TensorRef& counts = args.out();
  ForEachIndex(counts.shape, [&](const Dims& bin) { counts.Set(bin, 0); });
  ForEachIndex(values.shape, [&](const Dims& at) {
    args.monitor.Advance(1);
    if (args.inputs.size() == 2 && args.in(1).Get(at) == 0) return;
    const Int128 value = ToInteger(values.dtype, values.Get(at));
    if (value < 0 || value >= counts.shape[0]) {
      args.monitor.Report(
          {codes::kOutOfBounds, Severity::kError,
           StrCat("the value at ", at, " is in none of ", counts.shape[0], " bins")},
          nullptr);
      return;
    }
    const Dims bin{static_cast<int64_t>(value)};
    counts.Set(bin, Add(counts.dtype, counts.Get(bin), 1));
  });
}

Rule OfNumbers() {
  return {"the dtype is not bool",
          [](const OpTypes& op) { return op.type(0).dtype != DType::kBool; }};
}

AttributeDef CombinerAttribute() {
  return {"by", AttributeKind::kChoice, {"sum", "product", "max", "min"}};
}

Type Reduced(const OpTypes& op) {
  return Type::Tile(op.type(0).dtype, op.type(0).shape.With(op.op.get("axis"), 1));
}

Type Product(const OpTypes& op) {
  const Type& a = op.type(0);
  return Type::Tile(op.op.get<DType>("to"), a.shape.With(a.rank() - 1, op.type(1).shape.back()));
}

bool ShapesContract(const OpTypes& op) {
  const Dims& a = op.type(0).shape;
  const Dims& b = op.type(1).shape;
  const int last = a.rank() - 1;
  return last >= 1 && b.rank() == a.rank() && a.Without(last - 1) == b.Without(last);
}

bool DTypesContract(const OpTypes& op) {
  const std::array<DType, 3> dtypes{op.type(0).dtype, op.type(1).dtype, op.op.get<DType>("to")};
  return std::ranges::all_of(dtypes, IsFloat) ||
         (std::ranges::all_of(dtypes, IsInteger) &&
          Info(dtypes[0]).bits + Info(dtypes[1]).bits <= 64);
}

}  // namespace

std::vector<OpDef> Reduction() {
  return {
      {.name = "reduce",
       .spec = "Combines the first count elements of each line along axis, which keeps an extent "
               "of 1. A sum is exact and rounded once, and an exact zero is +0. A product is "
               "rounded at each step, in index order. Max and min treat NaN and zeros as the "
               "elementwise ops do. No elements give the identity.",
       .operands = {{"x", Role::kTile}, {"count", Role::kIndex}},
       .attributes = {CombinerAttribute(), AxisAttribute()},
       .rules = {AxisInRange(), OfNumbers()},
       .infer = [](const OpTypes& op) { return Types{Reduced(op)}; },
       .reference = ReduceReference,
       .definedness = Definedness::kReduce},
      {.name = "arg_reduce",
       .spec = "The position of the greatest or least of the first count elements of each line "
               "along axis. The first NaN wins, the two zeros tie, and a tie goes to the lowest "
               "position. No elements give -1.",
       .operands = {{"x", Role::kTile}, {"count", Role::kIndex}},
       .attributes = {{"by", AttributeKind::kChoice, {"max", "min"}}, AxisAttribute()},
       .rules = {AxisInRange(), OfNumbers()},
       .infer = [](const OpTypes& op) { return Types{Reduced(op).WithDType(DType::kIndex)}; },
       .reference = ArgReduceReference,
       .definedness = Definedness::kReduce},
      {.name = "scan",
       .spec = "What reduce gives for each prefix along axis; so each prefix sum is exact and "
               "rounded once. An exclusive prefix leaves its own element out. A reverse scan "
               "starts from the end.",
       .operands = {{"x", Role::kTile}},
       .attributes = {CombinerAttribute(), AxisAttribute(), Flag("exclusive"), Flag("reverse")},
       .rules = {AxisInRange(), OfNumbers()},
       .infer = SameAsFirst,
       .reference = ScanReference,
       .definedness = Definedness::kScan},
      {.name = "contract",
       .spec = "The matrix product of a and b over the first count positions of K, plus the "
               "accumulator. Each element is one exact sum, rounded once or wrapped to the target "
               "dtype; an exact zero is +0. Leading axes are a batch.",
       .operands = {{"a", Role::kTile},
                    {"b", Role::kTile},
                    {"count", Role::kIndex},
                    {"accumulator", Role::kTile, Arity::kOptional}},
       .attributes = {DTypeAttribute("to")},
       .rules = {{"a is [..., M, K] and b is [..., K, N]", ShapesContract},
                 {"the dtypes are all floats, or all integers whose products fit 64 bits",
                  DTypesContract},
                 {"the accumulator has the type of the result",
                  [](const OpTypes& op) { return op.count(3) == 0 || op.type(3) == Product(op); }}},
       .infer = [](const OpTypes& op) { return Types{Product(op)}; },
       .reference = ContractReference,
       .definedness = Definedness::kContract},
      {.name = "histogram",
       .spec = "How many of the values equal each of 0, 1, ..., wrapped to the target dtype. Those "
               "where the mask is false are left out. Any other that has no bin is a finding.",
       .operands = {{"values", Role::kTile},
                    {"mask", Role::kTile, Arity::kOptional},
                    kDynamicExtents},
       .attributes = {ShapeAttribute(), DTypeAttribute("to")},
       .rules = {{"the values and the counts are integers, and shape has one axis",
                  [](const OpTypes& op) {
                    return IsInteger(op.type(0).dtype) && IsInteger(op.op.get<DType>("to")) &&
                           op.shape().rank() == 1;
                  }},
                 {"the mask is bool, in the shape of the values",
                  [](const OpTypes& op) {
                    return op.count(1) == 0 || op.type(1) == op.type(0).WithDType(DType::kBool);
                  }}},
       .infer =
           [](const OpTypes& op) { return Types{Type::Tile(op.op.get<DType>("to"), op.shape())}; },
       .reference = HistogramReference,
       .definedness = Definedness::kAll},
  };
}

}  // namespace truetile::ops
