// Elementwise ops and casts, through the vector kernels.
#include <optional>

#include "interp/compute/compute.h"
#include "interp/simd/pieces.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/sheets.h"

namespace truetile::interp::compute {
namespace {

using simd::MapArgs;
using simd::MapKernel;
using simd::MapOp;

// Rows shorter than this cost less when they are first copied into one long row.
constexpr int64_t kShortRow = 8;

bool SuitsKernels(const TensorRef& x) {
  int axis = x.rank() - 1;
  while (axis >= 0 && x.shape[axis] == 1) --axis;
  if (axis < 0 || IsDense(x)) return true;
  if (x.shape[axis] < kShortRow) return IsUniform(x);
  return x.strides[axis] == 0 || x.strides[axis] == ByteSize(x.dtype);
}

template <size_t N>
bool MapSheets(const MapKernel& kernel, MapArgs args, const TensorRef& out,
               const Plane* const* inputs, const TileCall& call) {
  std::array<const TensorRef*, N + 1> tensors{&out};
  std::array<std::optional<Plane>, N> copies;
  for (size_t i = 0; i < N; ++i) {
    tensors[i + 1] =
        SuitsKernels(*inputs[i]) ? inputs[i] : &copies[i].emplace(DenseCopy(*inputs[i], call.pool));
  }
  bool done = true;
  ForEachSheet(tensors, [&](const Sheet<N + 1>& sheet) {
    const auto map = [&](const simd::Piece& piece) {
      call.monitor.Advance(args.rows * args.columns);  // the piece before, if any
      for (size_t i = 0; i < N; ++i) {
        const Cells& cells = sheet.of[i + 1];
        args.in[i] = {cells.At(piece.top, piece.left), cells.row_stride, cells.column_stride == 0};
      }
      args.out = sheet.of[0].At(piece.top, piece.left);
      args.rows = piece.rows;
      args.columns = piece.columns;
      return kernel(args);
    };
    done = done && simd::AllPieces(sheet.rows, sheet.columns, simd::kMostMappedAtOnce, map);
  });
  return done;
}

// Fills the rows of a dense `out` that the call wants.
bool Map(const MapKernel& kernel, const MapArgs& args, const Plane& out,
         std::span<const Plane* const> inputs, const TileCall& call) {
  constexpr std::array kByArity{MapSheets<1>, MapSheets<2>, MapSheets<3>};
  const auto map = kByArity[inputs.size() - 1];
  if (out.rank() == 0 || call.rows >= out.shape[0])
    return map(kernel, args, out, inputs.data(), call);
  TensorRef wanted = out;
  wanted.shape[0] = call.rows;
  return map(kernel, args, wanted, inputs.data(), call);
}

bool CastPlane(const Plane& x, const Plane& out, const MapArgs& args, const TileCall& call) {
  const std::array inputs{&x};
  const MapKernel& kernel = call.kernels->cast[x.dtype][out.dtype];
  return kernel && Map(kernel, args, out, inputs, call);
}

}  // namespace

bool Convert(const Plane& x, const Plane& out, const TileCall& call) {
  return CastPlane(x, out, {}, call);
}

bool Elementwise(const TileCall& call) {
  MapArgs args;
  if (call.map_op == MapOp::kCompare) args.predicate = call.op.get<Predicate>("is");
  const MapKernel& kernel = call.kernels->map[call.map_op][call.in(call.input_count - 1).dtype];
  return kernel &&
         Map(kernel, args, call.NewOutput(), {call.inputs.data(), call.input_count}, call);
}

bool Cast(const TileCall& call) {
  const MapArgs args{.rounding = call.op.get<Rounding>("round"),
                     .overflow = call.op.get<Overflow>("overflow"),
                     .is_checked = call.op.get<bool>("checked")};
  return CastPlane(call.in(0), call.NewOutput(), args, call);
}

}  // namespace truetile::interp::compute
