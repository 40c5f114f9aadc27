// Work on planes of origins. An absent plane means that every element is defined.
#pragma once

#include "interp/tiles/tile.h"

namespace truetile::interp {

Plane UniformOrigins(Origin origin, const Dims& shape, Pool& pool);

// The greatest origin in a plane.
Origin AnyOrigin(const Plane& origins);

inline Origin OriginAt(const Plane& origins, const Dims& at) {
  return origins ? static_cast<Origin>(origins.Get(at)) : kDefined;
}

inline void DropIfDefined(Plane& origins) {
  if (origins && AnyOrigin(origins) == kDefined) origins.Reset();
}

// Of two planes of one shape.
inline bool AreSame(const Plane& a, const Plane& b) {
  return a.data == b.data && a.strides == b.strides;
}

// Undefined where either is.
Plane MergeOrigins(const Plane& a, const Plane& b, Pool& pool);

// Undefined where one of the first `count` elements of a line along `axis` is. The result has the
// given shape; it repeats along that axis.
Plane LineOrigins(const Plane& origins, int64_t axis, int64_t count, const Dims& shape, Pool& pool);

// How many positions of the first axis come before those whose elements are all undefined.
int64_t RowsInUse(const Plane& origins);

// Gives whether any element is undefined.
bool ZeroUndefined(const Tile& tile);

// Writes `part` into `tile` at `offsets`; in place, if nothing shares the tile's storage.
void Embed(Tile& tile, const Tile& part, const Dims& offsets, Pool& pool);

// The part of a tile with these extents, without a copy.
Tile SubTile(const Tile& tile, const Dims& offsets, const Dims& extents);
// The same, from its first element.
Tile ValidPart(const Tile& tile, const Dims& valid);

}  // namespace truetile::interp
