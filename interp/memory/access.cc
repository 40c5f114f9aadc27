#include "interp/memory/access.h"

#include <cmath>
#include <limits>

#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp {
namespace {

template <class T>
void AddCell(std::byte* cell, const std::byte* value) {
  T sum = *reinterpret_cast<const T*>(cell) + *reinterpret_cast<const T*>(value);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(sum)) [[unlikely]]
      sum = std::numeric_limits<T>::quiet_NaN();
  }
  *reinterpret_cast<T*>(cell) = sum;
}

// Calls `merge(cell, value)` for each element of a box or of a line, in order.
template <class Merge>
void MergeInto(const Access& write, Merge merge) {
  if (write.is_box()) {
    ForEachElement<2>({&write.box, &write.value.values}, merge);
    return;
  }
  std::byte* const data = write.buffer->elements().data;
  const std::byte* value = write.value.values.data;
  const int64_t step = write.value.values.strides[0];
#pragma GCC unroll 4
  for (const int64_t offset : write.scattered) {
    merge(data + offset, value);
    value += step;
  }
}

template <class T>
void AddInto(const Access& write) {
  MergeInto(write, [](std::byte* cell, const std::byte* value) { AddCell<T>(cell, value); });
}

void ApplyOneByOne(const Access& write) {
  Buffer& buffer = *write.buffer;
  const DType dtype = buffer.elements().dtype;
  const int64_t size = ByteSize(dtype);
  write.ForEachOffset([&](int64_t offset, const Dims& at) {
    std::byte* const cell = buffer.elements().data + offset;
    const Bits old = LoadBits(cell, dtype);
    Origin origin = OriginAt(write.value.origins, at);
    if (Accumulates(write.update)) origin = std::max(origin, buffer.OriginAt(offset));
    if (const Exchange* const exchange = write.exchange) {
      exchange->old.values.Set(at, old);
      exchange->old.origins.Set(at, buffer.OriginAt(offset));
      if (const Tile& expected = exchange->expected; expected.values) {
        const Origin of_test = std::max(buffer.OriginAt(offset), OriginAt(expected.origins, at));
        if (of_test == kDefined && old != expected.values.Get(at)) return;
        origin = std::max(origin, of_test);
      }
    }
    const Bits merged = Apply(write.update, dtype, old, write.value.values.Get(at));
    StoreBits(cell, dtype, origin == kDefined ? merged : 0);
    buffer.MarkWritten({offset, size});
    if (origin != kDefined) buffer.MarkUndefined(offset, {offset + size, origin, write.op});
  });
}

// Records the undefined elements of a box that was just written, and zeroes them.
void MarkUndefined(const Access& write) {
  const int64_t size = ByteSize(write.box.dtype);
  ForEachSheet<2>({&write.box, &write.value.origins}, [&](const Sheet<2>& sheet) {
    const auto [cells, origins] = sheet.of;
    for (int64_t row = 0; row < sheet.rows; ++row) {
      for (int64_t i = 0, stop = 0; i < sheet.columns; i = stop) {
        const Origin origin = *origins.At<Origin>(row, i);
        stop = i + 1;
        if (cells.column_stride == size) {
          if (origins.column_stride == 0) stop = sheet.columns;
          while (stop < sheet.columns && *origins.At<Origin>(row, stop) == origin) ++stop;
        }
        if (origin == kDefined) continue;
        const int64_t begin = write.Offset(cells.At(row, i));
        std::memset(cells.At(row, i), 0, (stop - i) * size);
        write.buffer->MarkUndefined(begin, {begin + ((stop - i) * size), origin, write.op});
      }
    }
  });
}

bool HoldsUndefined(const Access& access) {
  return !access.buffer->IsAllDefined() && access.AnyStrip([&](const Strip& strip) {
    return strip.AnyRun(
        [&](int64_t begin, int64_t end) { return !access.buffer->IsDefined(begin, end); });
  });
}

// Writes all the values at once, if there is a quick way.
bool WriteValues(const Access& write) {
  if (write.exchange != nullptr ||
      (!write.is_box() && (write.value.origins || write.value.values.rank() != 1)))
    return false;
  const DType dtype = write.buffer->elements().dtype;
  if (Accumulates(write.update)) {
    if (write.update != Update::kAdd || HoldsUndefined(write)) return false;
    if (dtype == DType::kF32) AddInto<float>(write);
    if (dtype == DType::kI32) AddInto<uint32_t>(write);
    return dtype == DType::kF32 || dtype == DType::kI32;
  }
  if (write.run_bytes > 0 && IsDense(write.value.values)) {
    std::memcpy(write.box.data, write.value.values.data, write.run_bytes);
    return true;
  }
  if (write.is_box()) {
    Copy(write.box, write.value.values);
    return true;
  }
  WithWord(ByteSize(dtype), [&]<class Word>(Word /*unused*/) {
    MergeInto(write, [](std::byte* cell, const std::byte* value) {
      std::memcpy(cell, value, sizeof(Word));
    });
  });
  return true;
}

}  // namespace

bool Access::Changes(int64_t offset, const Dims& at) const {
  const DType dtype = buffer->elements().dtype;
  const Bits old = LoadBits(buffer->elements().data + offset, dtype);
  return truetile::Apply(update, dtype, old, value.values.Get(at)) != old ||
         (OriginAt(value.origins, at) == kDefined) != (buffer->OriginAt(offset) == kDefined);
}

std::string Access::Describe() const {
  Extent extent;
  ForEachStrip([&](const Strip& strip) { extent.Add(strip, ByteSize(buffer->elements().dtype)); });
  return extent.Describe(*buffer);
}

void Access::Apply() const {
  if (!WriteValues(*this)) {
    ApplyOneByOne(*this);
    return;
  }
  if (buffer->NeedsMarks()) ForEachStrip([&](const Strip& strip) { buffer->MarkWritten(strip); });
  if (value.origins) MarkUndefined(*this);
}

}  // namespace truetile::interp
