// Maps and casts made of other kernels, for the dtypes that have none of their own.
#include <algorithm>
#include <span>

#include "interp/simd/elements.h"
#include "interp/simd/kernels.h"
#include "interp/simd/narrow.h"
#include "interp/simd/pieces.h"
#include "semantics/numbers/arithmetic.h"
#include "semantics/tensor_ref.h"

namespace truetile::interp::simd {
namespace {

// The wide elements of one operand that are in hand at a time, so they stay in the cache.
constexpr int64_t kChunkElements = 1024;
struct alignas(64) Chunk : std::array<uint32_t, kChunkElements> {
  std::byte* bytes() { return reinterpret_cast<std::byte*>(data()); }
};

// Widens the operands a chunk at a time, and gives each chunk to `finish` as one row.
template <class Finish>
struct Widening {
  MapKernel widen;
  MapArgs attributes;  // of `widen`
  size_t arity;
  DType from;
  DType to;
  Finish finish;

  bool operator()(const MapArgs& args) const {
    return AllPieces(args.rows, args.columns, kChunkElements,
                     [&](const Piece& piece) { return RunChunk(args, piece); });
  }

  bool RunChunk(const MapArgs& args, const Piece& piece) const {
    std::array<Chunk, 3> chunks;
    MapArgs part = attributes;
    part.rows = piece.rows;
    part.columns = piece.columns;
    MapArgs wide = args;
    for (size_t i = 0; i < arity; ++i) {
      const Rows& in = args.in[i];
      part.in[0] = {in.Row<std::byte>(piece.top) + (in.repeats ? 0 : piece.left * ByteSize(from)),
                    in.stride, in.repeats};
      part.out = chunks[i].bytes();
      if (!widen(part)) return false;
      wide.in[i] = {part.out};
    }
    wide.out += ((piece.top * args.columns) + piece.left) * ByteSize(to);
    wide.rows = 1;
    wide.columns = piece.rows * piece.columns;
    return finish(wide);
  }
};

// Computes an op on one row of widened elements, and narrows its result.
struct Narrowing {
  MapKernel compute;
  MapKernel narrow;
  MapOp op;
  const OpDef& def;
  DType dtype;

  bool operator()(MapArgs& args) const {
    if (op == MapOp::kCompare) return compute(args);
    if ((op == MapOp::kShl || op == MapOp::kShr) && ShiftsTooFar(args)) return false;
    Chunk results;
    std::byte* const out = std::exchange(args.out, results.bytes());
    if (!compute(args) ||
        !narrow({.in = {Rows{args.out}}, .out = out, .rows = 1, .columns = args.columns})) {
      return false;
    }
    if (IsFloat(dtype) && MayRoundTwice(op)) RedoHalfwayElements(args, out);
    return true;
  }

  bool ShiftsTooFar(const MapArgs& args) const {
    return std::ranges::max(std::span(args.in[1].Row<uint32_t>(0), args.columns)) >=
           static_cast<uint32_t>(Info(dtype).bits);
  }

  void RedoHalfwayElements(const MapArgs& wide, std::byte* out) const {
    const auto* const results = reinterpret_cast<const uint32_t*>(wide.out);
    for (int64_t i = 0; i < wide.columns; ++i) {
      if (!IsHalfway(results[i], dtype)) continue;
      const Op bare{.def = &def};
      ElementArgs element{bare, dtype};
      for (size_t k = 0; k < def.operands.size(); ++k)
        element.in[k] = FromDouble(dtype, wide.in[k].Row<float>(0)[i]);
      StoreBits(out + (i * ByteSize(dtype)), dtype, def.element(element));
    }
  }
};

// The first step must be exact. Asking it for a mode that the processor lacks, and to saturate
// integers, makes the kernels decline where it is not.
MapKernel CastInTwoSteps(const Kernels& kernels, DType from, DType to) {
  const DType between = IsFloat(from) || IsFloat(to) ? DType::kF32 : DType::kI32;
  const MapKernel& first = kernels.cast[from][between];
  const MapKernel& second = kernels.cast[between][to];
  if (ByteSize(from) > 4 || !first || !second) return nullptr;
  const Overflow overflow = IsFloat(from) ? Overflow::kNatural : Overflow::kSaturate;
  return Widening<MapKernel>{first, {.rounding = Rounding::kOdd, .overflow = overflow}, 1, from, to,
                             second};
}

template <class In, class Out>
bool MapElements(ElementKernel element, Bits mask, size_t last, const MapArgs& args) {
  const int64_t columns = args.columns;
  const std::array<int64_t, 2> moves{args.in[0].repeats ? 0 : -1, args.in[last].repeats ? 0 : -1};
  Out* out = reinterpret_cast<Out*>(args.out);
  for (int64_t row = 0; row < args.rows; ++row) {
    const In* const a = args.in[0].Row<In>(row);
    const In* const b = args.in[last].Row<In>(row);
    for (int64_t i = 0; i < columns; ++i) {
      const Answer answer = element(a[i & moves[0]] & mask, b[i & moves[1]] & mask, args);
      if (answer.needs_reference) return false;
      *out++ = static_cast<Out>(answer.bits);
    }
  }
  return true;
}

MapKernel OneByOne(ElementKernel element, size_t arity, DType from, DType to) {
  if (element == nullptr) return nullptr;
  const auto loop = WithWord(ByteSize(from), [&]<class In>(In /*unused*/) {
    return WithWord(ByteSize(to), []<class Out>(Out /*unused*/) { return MapElements<In, Out>; });
  });
  return [=](const MapArgs& args) { return loop(element, AllOnes(from), arity - 1, args); };
}

MapKernel AnyMap(const Kernels& kernels, MapOp op, DType dtype) {
  if (kernels.map[op][dtype]) return kernels.map[op][dtype];
  const OpDef& def = FindOp(kMapOpNames[op]);
  const size_t arity = def.operands.size();
  const DType wide = WideDType(dtype);
  const DType to = op == MapOp::kCompare ? DType::kBool : dtype;
  if (!kernels.map[op][wide]) return OneByOne(FindElementMap(op, dtype), arity, dtype, to);
  const Narrowing finish{kernels.map[op][wide], kernels.cast[wide][dtype], op, def, dtype};
  return Widening<Narrowing>{kernels.cast[dtype][wide], {}, arity, dtype, to, finish};
}

// The encodings of `from` whose values lie between the least and the greatest of `to`.
class SafeRange {
 public:
  SafeRange(DType from, DType to) : size_(ByteSize(from)) {
    const auto limit = [&](Bits bits) {
      return Round(Decode(to, bits), from, Rounding::kTowardZero, Overflow::kSaturate);
    };
    most_ = limit(Highest(to));
    const Bits least = limit(Lowest(to));
    if ((least & SignBit(from)) == 0 || !(IsFloat(from) || IsSigned(from))) return;
    first_negative_ = IsFloat(from) ? SignBit(from) : least;
    more_negatives_ = (IsFloat(from) ? least : AllOnes(from)) - first_negative_;
  }

  bool HoldsAll(const MapArgs& args) const {
    return WithWord(size_, [&]<class Word>(Word /*unused*/) {
      const auto most = static_cast<Word>(most_);
      const auto first = static_cast<Word>(first_negative_);
      const auto more = static_cast<Word>(more_negatives_);
      const int64_t columns = args.in[0].repeats ? 1 : args.columns;
      Word misses = 0;
      for (int64_t row = 0; row < args.rows; ++row) {
        for (const Word x : std::span(args.in[0].Row<Word>(row), columns))
          misses |= Word{x > most} & Word{static_cast<Word>(x - first) > more};
      }
      return misses == 0;
    });
  }

 private:
  int64_t size_;
  Bits most_;
  Bits first_negative_ = 0;
  Bits more_negatives_ = 0;
};

MapKernel AnyCast(const Kernels& kernels, DType from, DType to) {
  const MapKernel& direct = kernels.cast[from][to];
  MapKernel quick = direct ? direct : CastInTwoSteps(kernels, from, to);
  MapKernel careful = OneByOne(FindElementCast(from, to), 1, from, to);
  if (!quick) return careful;
  const bool may_fail_check = IsInteger(to) || !Info(to).has_infinity;
  return [may_fail_check, safe = SafeRange(from, to), quick = std::move(quick),
          careful = std::move(careful)](const MapArgs& args) {
    const bool is_safe = !args.is_checked || !may_fail_check || safe.HoldsAll(args);
    return (is_safe && quick(args)) || (careful && careful(args));
  };
}

}  // namespace

void InstallComposedMaps(Kernels& kernels) {
  const Kernels parts = kernels;
  for (size_t type = 0; type < kDTypes.size(); ++type) {
    const auto dtype = static_cast<DType>(type);
    for (size_t i = 0; i < kDTypes.size(); ++i)
      kernels.cast[dtype].entries[i] = AnyCast(parts, dtype, static_cast<DType>(i));
    for (size_t i = 0; i < kMapOps; ++i)
      kernels.map.entries[i][dtype] = AnyMap(parts, static_cast<MapOp>(i), dtype);
  }
}

}  // namespace truetile::interp::simd
