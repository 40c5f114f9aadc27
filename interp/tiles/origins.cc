#include "interp/tiles/origins.h"

#include <algorithm>
#include <cstring>

#include "interp/tiles/layout.h"
#include "interp/tiles/sheets.h"

namespace truetile::interp {
namespace {

Origin& AsOrigin(std::byte* address) { return *reinterpret_cast<Origin*>(address); }

bool Varies(const Plane& origins, int axis) {
  return origins && origins.strides[axis] != 0 && origins.shape[axis] > 1;
}

// The extents of the plane without its repeats.
Dims DistinctShape(const Plane& origins) {
  Dims shape = origins.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!Varies(origins, axis)) shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return shape;
}

TensorRef Corner(const TensorRef& x, const Dims& extents) {
  return {x.data, x.dtype, extents, x.strides};
}

void EmbedOrigins(Tile& tile, const Tile& part, const Dims& offsets, Pool& pool) {
  const Dims& shape = tile.values.shape;
  Dims distinct = shape;
  Dims extents = part.values.shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (extents[axis] == shape[axis] && !Varies(tile.origins, axis) &&
        !Varies(part.origins, axis)) {
      distinct[axis] = extents[axis] = 1;
    }
  }
  const Plane defined = Zeros(kOriginDType, shape);
  Plane& origins = tile.origins;
  if (!origins || !origins.storage.unique() || DistinctShape(origins) != distinct) {
    origins = DenseCopy(Corner(origins ? origins : defined, distinct), pool);
    BroadcastInPlace(origins, shape);
  }
  Copy(origins.Box(offsets, extents), Corner(part.origins ? part.origins : defined, extents));
}

// For values whose origins are alike along each row.
bool ZeroUndefinedRows(int64_t element_size, const Sheet<2>& sheet) {
  const auto [values, origins] = sheet.of;
  Bits zero = 0;
  bool any = false;
  for (int64_t top = 0, end = 0; top < sheet.rows; top = ++end) {
    while (end < sheet.rows && *origins.At<Origin>(end) != kDefined) ++end;
    if (end == top) continue;
    Sheet<2> run{end - top, sheet.columns, {values, {reinterpret_cast<std::byte*>(&zero)}}};
    Cells& target = run.of[0];
    target.data = values.At(top);
    if (target.row_stride == element_size) {  // as in the product with a transposed weight
      std::swap(run.rows, run.columns);
      std::swap(target.row_stride, target.column_stride);
    }
    CopySheet(element_size, run);
    any = true;
  }
  return any;
}

template <class Word>
bool ZeroUndefinedCells(const Sheet<2> sheet) {
  const auto [values, origins] = sheet.of;
  bool any = false;
  for (int64_t row = 0; row < sheet.rows; ++row) {
    for (int64_t i = 0; i < sheet.columns; ++i) {
      if (*origins.At<Origin>(row, i) == kDefined) continue;
      *values.At<Word>(row, i) = 0;
      any = true;
    }
  }
  return any;
}

}  // namespace

Plane UniformOrigins(Origin origin, const Dims& shape, Pool& pool) {
  Plane origins = Plane::New(kOriginDType, {}, pool);
  AsOrigin(origins.data) = origin;
  BroadcastInPlace(origins, shape);
  return origins;
}

Origin AnyOrigin(const Plane& origins) {
  Origin greatest = kDefined;
  if (!origins) return greatest;
  const TensorRef distinct = Corner(origins, DistinctShape(origins));
  ForEachElement<1>({&distinct}, [&](std::byte* x) { greatest = std::max(greatest, AsOrigin(x)); });
  return greatest;
}

Plane MergeOrigins(const Plane& a, const Plane& b, Pool& pool) {
  if (!a) return b;
  if (!b || AreSame(a, b)) return a;
  Dims distinct = DistinctShape(a);
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (Varies(b, axis)) distinct[axis] = a.shape[axis];
  }
  Plane merged = Plane::New(kOriginDType, distinct, pool);
  ForEachElement<3>({&merged, &a, &b}, [](std::byte* out, std::byte* x, std::byte* y) {
    AsOrigin(out) = std::max(AsOrigin(x), AsOrigin(y));
  });
  BroadcastInPlace(merged, a.shape);
  return merged;
}

Plane LineOrigins(const Plane& origins, int64_t axis, int64_t count, const Dims& shape,
                  Pool& pool) {
  if (!origins || count == 0) return {};
  const Dims distinct = DistinctShape(origins);
  const TensorRef counted = Corner(origins, distinct.With(axis, std::min(count, distinct[axis])));
  Plane lines = DenseCopy(Zeros(kOriginDType, distinct.With(axis, 1)), pool);
  lines.strides[axis] = 0;
  ForEachElement<2>({&counted, &lines}, [](std::byte* x, std::byte* line) {
    AsOrigin(line) = std::max(AsOrigin(line), AsOrigin(x));
  });
  BroadcastInPlace(lines, shape);
  DropIfDefined(lines);
  return lines;
}

int64_t RowsInUse(const Plane& origins) {
  int64_t rows = origins.shape[0];
  for (int axis = 1; axis < origins.rank(); ++axis) {
    if (Varies(origins, axis) || origins.shape[axis] == 0) return rows;
  }
  while (rows > 0 && AsOrigin(origins.data + ((rows - 1) * origins.strides[0])) != kDefined) --rows;
  return rows;
}

bool ZeroUndefined(const Tile& tile) {
  bool any = false;
  WithWord(ByteSize(tile.values.dtype), [&]<class Word>(Word /*unused*/) {
    ForEachSheet<2>({&tile.values, &tile.origins}, [&](const Sheet<2> sheet) {
      any |= sheet.of[1].column_stride == 0 ? ZeroUndefinedRows(sizeof(Word), sheet)
                                            : ZeroUndefinedCells<Word>(sheet);
    });
  });
  return any;
}

void Embed(Tile& tile, const Tile& part, const Dims& offsets, Pool& pool) {
  const Dims& extents = part.values.shape;
  if (extents.Count() == 0) return;
  if (extents == tile.values.shape) {
    tile = part;
    return;
  }
  if (!tile.values.storage.unique() || !IsDense(tile.values)) {
    tile.values = DenseCopy(tile.values, pool);
  }
  Copy(tile.values.Box(offsets, extents), part.values);
  if (tile.origins || part.origins) EmbedOrigins(tile, part, offsets, pool);
}

Tile ValidPart(const Tile& tile, const Dims& valid) {
  Tile part = tile;
  if (valid == tile.values.shape) return part;
  part.values.shape = part.origins.shape = valid;
  if (part.origins) DropIfDefined(part.origins);
  return part;
}

Tile SubTile(const Tile& tile, const Dims& offsets, const Dims& extents) {
  Tile part{{tile.values.Box(offsets, extents), tile.values.storage}, {}};
  if (tile.origins) {
    part.origins = {tile.origins.Box(offsets, extents), tile.origins.storage};
    DropIfDefined(part.origins);
  }
  return part;
}

}  // namespace truetile::interp
