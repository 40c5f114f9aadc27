// Ops that make or move elements. Most only change strides.
#include <numeric>

#include "interp/compute/compute.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/sheets.h"
#include "semantics/numbers/arithmetic.h"

namespace truetile::interp::compute {
namespace {

template <bool Scatters, class Word, class Position>
bool MoveSheet(const Sheet<3> sheet, int64_t extent, int64_t stride) {
  const auto [in_order, lines, positions] = sheet.of;
  for (int64_t row = 0; row < sheet.rows; ++row) {
    for (int64_t i = 0; i < sheet.columns; ++i) {
      const int64_t position = *positions.At<Position>(row, i);
      if (position < 0 || position >= extent) return false;
      Word& selected = *reinterpret_cast<Word*>(lines.At(row, i) + (position * stride));
      if constexpr (Scatters) {
        selected = *in_order.At<Word>(row, i);
      } else {
        *in_order.At<Word>(row, i) = selected;
      }
    }
  }
  return true;
}

// Copies between each element of `in_order` and the one that its position selects from x.
template <bool Scatters>
bool MoveByPositions(const TensorRef& in_order, const TensorRef& x, const TensorRef& positions,
                     int64_t axis) {
  if (ByteSize(positions.dtype) < 4) return false;
  const TensorRef line_starts{x.data, x.dtype, in_order.shape, x.strides.With(axis, 0)};
  bool in_range = true;
  WithWord(ByteSize(x.dtype), [&]<class Word>(Word /*unused*/) {
    const auto move = ByteSize(positions.dtype) == 4 ? MoveSheet<Scatters, Word, uint32_t>
                                                     : MoveSheet<Scatters, Word, int64_t>;
    ForEachSheet<3>({&in_order, &line_starts, &positions}, [&](const Sheet<3>& sheet) {
      in_range = in_range && move(sheet, x.shape[axis], x.strides[axis]);
    });
  });
  return in_range;
}

}  // namespace

bool Bitcast(const TileCall& call) {
  (call.out() = call.in(0)).dtype = call.dtypes[0];
  return true;
}

bool Iota(const TileCall& call) {
  if (Info(call.dtypes[0]).bits < 8) return false;
  const int64_t axis = call.op.get("axis");
  const Dims line = Dims::Filled(call.shape.rank(), 1).With(axis, call.shape[axis]);
  Plane& out = call.out() = Plane::New(call.dtypes[0], line, call.pool);
  WithWord(ByteSize(out.dtype), [&]<class Word>(Word zero) {
    Word* const words = reinterpret_cast<Word*>(out.data);
    std::iota(words, words + line[axis], zero);
  });
  BroadcastInPlace(out, call.shape);
  return true;
}

bool Broadcast(const TileCall& call) {
  BroadcastInPlace(call.out() = call.in(0), call.shape);
  return true;
}

bool Reshape(const TileCall& call) {
  call.out() = interp::Reshape(call.in(0), call.shape, call.pool);
  return true;
}

bool Transpose(const TileCall& call) {
  TransposeInPlace(call.out() = call.in(0), call.op.dims("order"));
  return true;
}

bool Concat(const TileCall& call) {
  const int64_t axis = call.op.get("axis");
  const Plane& out = call.NewOutput();
  if (call.input_count == 2 && Interleaves(call.in(0), call.in(1), axis)) {
    Interleave(ByteSize(out.dtype), call.in(0).shape.Count(), out.data, call.in(0).data,
               call.in(1).data);
    return true;
  }
  Dims offsets = Dims::Filled(out.rank(), 0);
  for (size_t i = 0; i < call.input_count; ++i) {
    Copy(out.Box(offsets, call.in(i).shape), call.in(i));
    offsets[axis] += call.in(i).shape[axis];
  }
  return true;
}

bool Gather(const TileCall& call) {
  return MoveByPositions<false>(call.NewOutput(), call.in(0), call.in(1), call.op.get("axis"));
}

bool Scatter(const TileCall& call) {
  if (call.op.get<Update>("update") != Update::kReplace) return false;
  const Plane& out = call.out() = DenseCopy(call.in(0), call.pool);
  const TensorRef values = call.in(2).Box(Dims::Filled(out.rank(), 0), call.indices);
  return MoveByPositions<true>(values, out, call.in(1), call.op.get("axis"));
}

}  // namespace truetile::interp::compute
