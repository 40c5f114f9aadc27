// Sorting and merging of f32 keys with 32-bit indices.
#include <algorithm>

#include "interp/compute/compute.h"
#include "interp/tiles/layout.h"

namespace truetile::interp::compute {
namespace {

using simd::KeyedLine;

// Gives false as soon as `visit` does.
template <class Visit>
bool ForEachLine(const TileCall& call, Visit visit) {
  if (call.dtypes[0] != DType::kF32 || ByteSize(call.dtypes[1]) != 4 ||
      call.shape.back() > simd::kLongestLine)
    return false;
  const Plane keys = AsLines(call.in(0), call.pool);
  const Plane indices = AsLines(call.in(1), call.pool);
  auto* const out_keys = reinterpret_cast<uint32_t*>(call.NewOutput(0).data);
  auto* const out_indices = reinterpret_cast<uint32_t*>(call.NewOutput(1).data);
  const int64_t count = keys.shape[1];
  const bool ascending = call.op.get<bool>("ascending");
  for (int64_t row = 0; row < keys.shape[0]; ++row) {
    const KeyedLine line{
        reinterpret_cast<const uint32_t*>(keys.data + (row * keys.strides[0])),
        reinterpret_cast<const uint32_t*>(indices.data + (row * indices.strides[0])),
        out_keys + (row * count),
        out_indices + (row * count),
        count,
        ascending};
    if (!visit(line)) return false;
    call.monitor.Advance(count);
  }
  return true;
}

// Indices of either kind compare as unsigned once `sign` is flipped in them.
void SortByKeyAndIndex(const KeyedLine& line, uint32_t sign, Pool& pool) {
  const Storage storage = pool.Allocate(line.count * 8);
  uint64_t* const packed = storage.data<uint64_t>();
  for (int64_t i = 0; i < line.count; ++i) {
    packed[i] = simd::Pack(simd::Priority(line.keys[i], line.ascending), i);
  }
  std::sort(packed, packed + line.count, [&](uint64_t a, uint64_t b) {
    if (a >> simd::kPositionBits != b >> simd::kPositionBits) return a > b;
    return std::pair(line.indices[simd::Position(a)] ^ sign, b) <
           std::pair(line.indices[simd::Position(b)] ^ sign, a);
  });
  MoveInOrder(line, packed);
}

}  // namespace

bool Sort(const TileCall& call) {
  const uint32_t sign = IsSigned(call.dtypes[1]) ? 0x80000000U : 0;
  return ForEachLine(call, [&](const KeyedLine& line) {
    // With rising indices, ties keep their order.
    uint32_t falls = 0;
    for (int64_t i = 1; i < line.count; ++i) {
      falls |= (line.indices[i] ^ sign) < (line.indices[i - 1] ^ sign) ? 1 : 0;
    }
    if (falls == 0 && line.count <= simd::kMaxRanked) {
      call.kernels->sort(line);
    } else {
      SortByKeyAndIndex(line, sign, call.pool);
    }
    return true;
  });
}

// It leaves a list that is not sorted to the reference, which reports it.
bool Merge(const TileCall& call) {
  const Dims& lengths = call.op.dims("lengths");
  return ForEachLine(
      call, [&](const KeyedLine& line) { return call.kernels->merge(line, lengths, call.pool); });
}

}  // namespace truetile::interp::compute
