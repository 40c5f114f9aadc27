// Ops that make tiles or move their elements. None changes a bit.
#include "semantics/numbers/rounding.h"
#include "semantics/ops/ops.h"

namespace truetile::ops {
namespace {

Types InGivenShape(const OpTypes& op) { return {Type::Tile(op.type(0).dtype, op.shape())}; }

// Sets each element of the result to `element(position)`.
template <class Element>
void Generate(const OpArgs& args, Element element) {
  ForEachIndex(args.out().shape, [&](const Dims& at) {
    args.out().Set(at, element(at));
    args.monitor.Advance(1);
  });
}

OpDef Undef() {
  return {.name = "undef",
          .spec = "A tile of undefined elements, or with scalar=true one undefined scalar.",
          .operands = {kDynamicExtents},
          .attributes = {DTypeAttribute("dtype"),
                         {"shape", AttributeKind::kDims, {}, Dims()},
                         Flag("scalar")},
          .rules = {{"a scalar has no shape",
                     [](const OpTypes& op) {
                       return !op.op.get<bool>("scalar") || op.shape().rank() == 0;
                     }}},
          .infer = [](const OpTypes& op) {
            const TypeKind kind = op.op.get<bool>("scalar") ? TypeKind::kScalar : TypeKind::kTile;
            return Types{{kind, op.op.get<DType>("dtype"), op.shape()}};
          }};
}

OpDef Iota() {
  return {.name = "iota",
          .spec = "Each element's position along axis, wrapped to the dtype.",
          .operands = {kDynamicExtents},
          .attributes = {DTypeAttribute("dtype"), ShapeAttribute(), AxisAttribute()},
          .rules = {{"the dtype is an integer",
                     [](const OpTypes& op) { return IsInteger(op.op.get<DType>("dtype")); }},
                    {"axis is an axis of shape",
                     [](const OpTypes& op) {
                       const int64_t axis = op.op.get("axis");
                       return axis >= 0 && axis < op.shape().rank();
                     }}},
          .infer =
              [](const OpTypes& op) {
                return Types{Type::Tile(op.op.get<DType>("dtype"), op.shape())};
              },
          .reference =
              [](const OpArgs& args) {
                const int64_t axis = args.op.get("axis");
                Generate(args, [&](const Dims& at) { return Wrap(args.out().dtype, at[axis]); });
              }};
}

bool Broadcasts(const OpTypes& op) {
  const Dims& from = op.type(0).shape;
  const Dims& to = op.shape();
  const int added = to.rank() - from.rank();
  for (int axis = 0; added >= 0 && axis < from.rank(); ++axis) {
    const int64_t wanted = to[added + axis];
    const bool is_open = from[axis] == kDynamic || wanted == kDynamic;
    if (from[axis] != 1 && from[axis] != wanted && !is_open) return false;
  }
  return added >= 0;
}

OpDef Broadcast() {
  return {.name = "broadcast",
          .spec = "x repeated along new leading axes and along its axes of extent 1.",
          .operands = {{"x", Role::kData}, kDynamicExtents},
          .attributes = {ShapeAttribute()},
          .rules = {{"each extent of x is 1 or that of shape, counting from the last", Broadcasts}},
          .infer = InGivenShape,
          .reference =
              [](const OpArgs& args) {
                const TensorRef& x = args.in(0);
                Generate(args, [&](const Dims& at) {
                  Dims from = x.shape;
                  for (int axis = 0; axis < x.rank(); ++axis) {
                    from[axis] = at[at.rank() - x.rank() + axis] % x.shape[axis];
                  }
                  return x.Get(from);
                });
              },
          .definedness = Definedness::kMove};
}

OpDef Reshape() {
  return {.name = "reshape",
          .spec = "The elements of x in row-major order, in a new shape.",
          .operands = {{"x", Role::kTile}, kDynamicExtents},
          .attributes = {ShapeAttribute()},
          .rules = {{"the number of elements stays the same",
                     [](const OpTypes& op) {
                       const Dims& from = op.type(0).shape;
                       return !from.IsStatic() || !op.shape().IsStatic() ||
                              from.Count() == op.shape().Count();
                     }}},
          .infer = InGivenShape,
          .reference =
              [](const OpArgs& args) {
                int64_t flat = 0;
                Generate(args, [&](const Dims& /*at*/) {
                  return args.in(0).Get(Unflatten(flat++, args.in(0).shape));
                });
              },
          .definedness = Definedness::kMove};
}

OpDef Transpose() {
  return {.name = "transpose",
          .spec = "x with its axes rearranged: axis i of the result is axis order[i] of x.",
          .operands = {{"x", Role::kTile}},
          .attributes = {{"order", AttributeKind::kDims}},
          .rules = {PermutesAxes()},
          .infer =
              [](const OpTypes& op) {
                const Type& x = op.type(0);
                return Types{Type::Tile(x.dtype, Permute(x.shape, op.op.dims("order")))};
              },
          .reference =
              [](const OpArgs& args) {
                const Dims& order = args.op.dims("order");
                ForEachIndex(args.in(0).shape, [&](const Dims& at) {
                  args.out().Set(Permute(at, order), args.in(0).Get(at));
                  args.monitor.Advance(1);
                });
              },
          .definedness = Definedness::kMove};
}

bool PartsLineUp(const OpTypes& op) {
  const auto others = [&](int part) {
    const Type& type = op.type(0, part);
    return Type::Tile(type.dtype, type.shape.Without(op.op.get("axis")));
  };
  for (int part = 1; part < op.count(0); ++part) {
    if (op.type(0, part).rank() != op.type(0).rank() || others(part) != others(0)) return false;
  }
  return true;
}

OpDef Concat() {
  return {.name = "concat",
          .spec = "The parts, one after another along axis.",
          .operands = {{"parts", Role::kTile, Arity::kList}},
          .attributes = {AxisAttribute()},
          .rules = {{"there is a part", [](const OpTypes& op) { return op.count(0) > 0; }},
                    AxisInRange(),
                    {"the parts differ only in their extent along axis", PartsLineUp}},
          .infer =
              [](const OpTypes& op) {
                Type type = op.type(0);
                const int64_t axis = op.op.get("axis");
                for (int part = 1; part < op.count(0); ++part) {
                  const int64_t extent = op.type(0, part).shape[axis];
                  const bool is_open = extent == kDynamic || type.shape[axis] == kDynamic;
                  type.shape[axis] = is_open ? kDynamic : type.shape[axis] + extent;
                }
                return Types{type};
              },
          .reference =
              [](const OpArgs& args) {
                const int64_t axis = args.op.get("axis");
                Generate(args, [&](Dims at) {
                  size_t part = 0;
                  while (at[axis] >= args.in(part).shape[axis])
                    at[axis] -= args.in(part++).shape[axis];
                  return args.in(part).Get(at);
                });
              },
          .definedness = Definedness::kMove};
}

}  // namespace

std::vector<OpDef> Shape() {
  return {Undef(), Iota(), Broadcast(), Reshape(), Transpose(), Concat()};
}

}  // namespace truetile::ops
