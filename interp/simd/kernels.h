// The vector kernels of one Highway target. Each gives the bits of the scalar reference.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "interp/simd/keyed_line.h"
#include "interp/tiles/pool.h"
#include "semantics/ir/op_def.h"
#include "semantics/numbers/rounding.h"
#include "semantics/ops/choices.h"

namespace truetile::interp::simd {

// A fixed table indexed by an enum.
template <class Key, size_t N, class Entry>
struct Table {
  std::array<Entry, N> entries{};
  Entry& operator[](Key key) { return entries[static_cast<size_t>(key)]; }
  const Entry& operator[](Key key) const { return entries[static_cast<size_t>(key)]; }
};

template <class Entry>
using ByDType = Table<DType, kDTypes.size(), Entry>;

// Rows of adjacent elements; or, with `repeats`, rows that each repeat their first element.
struct Rows {
  const std::byte* data = nullptr;
  int64_t stride = 0;  // in bytes
  bool repeats = false;

  template <class T>
  const T* Row(int64_t row) const {
    return reinterpret_cast<const T*>(data + (row * stride));
  }
};

enum class MapOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kMaxNum,
  kMinNum,
  kDivFloor,
  kDivTrunc,
  kRemFloor,
  kRemTrunc,
  kAnd,
  kOr,
  kXor,
  kShl,
  kShr,
  kNeg,
  kAbs,
  kNot,
  kFloor,
  kSqrt,
  kFma,  // from here to kLog10, each may round twice
  kPow,
  kAtan2,
  kHypot,
  kRsqrt,
  kExp,
  kExp2,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kAsin,
  kTanh,
  kSigmoid,
  kErf,
  kErfc,
  kLgamma,
  kI0,
  kTan,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kExpm1,
  kLog2,
  kLog10,
  kCompare,
  kSelect,
};
inline constexpr size_t kMapOps = static_cast<size_t>(MapOp::kSelect) + 1;
inline constexpr Table<MapOp, kMapOps, std::string_view> kMapOpNames{
    {"add",       "sub",       "mul",       "div",       "max",   "min",   "max.num", "min.num",
     "div.floor", "div.trunc", "rem.floor", "rem.trunc", "and",   "or",    "xor",     "shl",
     "shr",       "neg",       "abs",       "not",       "floor", "sqrt",  "fma",     "pow",
     "atan2",     "hypot",     "rsqrt",     "exp",       "exp2",  "log",   "log1p",   "sin",
     "cos",       "asin",      "tanh",      "sigmoid",   "erf",   "erfc",  "lgamma",  "i0",
     "tan",       "acos",      "atan",      "sinh",      "cosh",  "asinh", "acosh",   "atanh",
     "expm1",     "log2",      "log10",     "compare",   "select"}};

// Whether its rounded f32 result may lie halfway between two narrower floats, and its true one not.
// That cannot happen to the other ops, since f32 has over twice the precision of those formats.
constexpr bool MayRoundTwice(MapOp op) { return op >= MapOp::kFma && op <= MapOp::kLog10; }
// Those of them that have one operand.
constexpr bool IsFunctionOfOne(MapOp op) { return op >= MapOp::kRsqrt && op <= MapOp::kLog10; }

// An element can take microseconds, and a run cannot be interrupted within a kernel's call.
inline constexpr int64_t kMostMappedAtOnce = 1 << 16;

// The output is dense, and overlaps no input. `columns` > 0.
struct MapArgs {
  std::array<Rows, 3> in;
  std::byte* out = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  Predicate predicate{};
  Rounding rounding = Rounding::kNearestEven;
  Overflow overflow = Overflow::kNatural;
  bool is_checked = false;
};

// Gives false if some element needs the reference.
using MapKernel = std::function<bool(const MapArgs&)>;

// A reduction writes one element for each row, and a scan writes dense rows. `columns` > 0.
struct LineArgs {
  Rows in;
  std::byte* out;
  int64_t rows;
  int64_t columns;
  Pool& pool;
  Monitor& monitor;
};

using LineKernel = std::function<void(const LineArgs&)>;

// out[rows, columns] = x[rows, depth] * y[depth, columns] + accumulator, with depth > 0. `out`
// overlaps no input.
struct MatmulArgs {
  Rows x;
  Rows y;
  Rows accumulator;  // its data may be null
  std::byte* out;
  int64_t out_stride;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Pool& pool;
  Monitor& monitor;
};

// The error bounds of the float kernels hold up to this depth.
inline constexpr int64_t kMaxDepth = 1 << 20;

using MatmulKernel = void (*)(const MatmulArgs&);

struct PhiloxArgs {
  std::array<uint32_t, 2> key;
  std::array<uint32_t, 4> counter;
  int64_t rounds;
  uint32_t* out;
  int64_t count;
};

inline constexpr int64_t kMaxPairs = 256;
inline constexpr int64_t kMaxRanked = 64;

// An entry is null where there is no kernel.
struct Kernels {
  Table<MapOp, kMapOps, ByDType<MapKernel>> map;
  ByDType<ByDType<MapKernel>> cast;  // [from][to]
  Table<Combiner, 4, ByDType<LineKernel>> reduce;
  Table<Combiner, 4, ByDType<LineKernel>> scan;
  Table<Extreme, 2, ByDType<LineKernel>> arg_reduce;
  ByDType<MatmulKernel> matmul;  // by the dtype of x and y, to its WideDType
  // For bf16. Gives false for a shape or for values that do not suit it, perhaps after writing a
  // part of `out`.
  bool (*fixed_point_matmul)(const MatmulArgs&, bool is_y_transposed) = nullptr;
  // Adds neighbours, and halves the count, `rounds` times over. There are at most kMaxPairs.
  void (*add_pairs)(const float* in, int64_t count, int rounds, float* out) = nullptr;
  void (*philox)(const PhiloxArgs&) = nullptr;
  // A stable sort of at most kMaxRanked pairs.
  void (*sort)(const KeyedLine& line) = nullptr;
  // Gives false if a list is not sorted.
  bool (*merge)(const KeyedLine& line, const Dims& lengths, Pool& pool) = nullptr;
};

// Takes RunOptions::simd. Null stands for the scalar reference.
const Kernels* FindKernels(const std::string& name);

// Each adds the kernels of one source file, for one Highway target.
void InstallArithmetic(int64_t target, Kernels& kernels);
void InstallFunctions(int64_t target, Kernels& kernels);
void InstallDoubleFunctions(int64_t target, Kernels& kernels);
void InstallCasts(int64_t target, Kernels& kernels);
void InstallReductions(int64_t target, Kernels& kernels);
void InstallDoubleSums(int64_t target, Kernels& kernels);
void InstallFloatMatmul(int64_t target, Kernels& kernels);
void InstallFixedPointMatmul(int64_t target, Kernels& kernels);
void InstallIntegerMatmul(int64_t target, Kernels& kernels);
void InstallPhilox(int64_t target, Kernels& kernels);
void InstallOrdering(int64_t target, Kernels& kernels);
// These add plain loops, which serve every target.
void InstallPlainFunctions(Kernels& kernels);
void InstallPlainIntegers(Kernels& kernels);
void InstallPlainLines(Kernels& kernels);
// These come last, and fill the gaps that the others leave.
void InstallComposedLines(Kernels& kernels);
void InstallComposedMaps(Kernels& kernels);
// Puts tables of results in place of some of those.
void InstallLookups(Kernels& kernels);

}  // namespace truetile::interp::simd
