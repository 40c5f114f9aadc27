#include "interp/memory/access.h"

#include <cmath>
#include <limits>

#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp {
namespace {

template <class T>
void AddInto(const TensorRef& to, const TensorRef& from) {
  ForEachElement<2>({&to, &from}, [](std::byte* cell, std::byte* value) {
    T& sum = *reinterpret_cast<T*>(cell);
    sum += *reinterpret_cast<const T*>(value);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(sum)) sum = std::numeric_limits<T>::quiet_NaN();
    }
  });
}

void ApplyOneByOne(const Access& write) {
  Buffer& buffer = *write.buffer;
  const DType dtype = buffer.elements().dtype;
  const int64_t size = ByteSize(dtype);
  write.ForEachOffset([&](int64_t offset, const Dims& at) {
    std::byte* const cell = buffer.elements().data + offset;
    Origin origin = OriginAt(write.value.origins, at);
    if (Accumulates(write.update)) origin = std::max(origin, buffer.OriginAt(offset));
    const Bits merged =
        Apply(write.update, dtype, LoadBits(cell, dtype), write.value.values.Get(at));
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
    return strip.AnyRun([&](int64_t begin, int64_t end) {
      return access.buffer->OriginRun(begin, end) != std::pair(kDefined, end);
    });
  });
}

// Writes the values of a whole box at once, if there is a quick way.
bool WriteBox(const Access& write) {
  if (!write.is_box()) return false;
  if (!Accumulates(write.update)) {
    Copy(write.box, write.value.values);
    return true;
  }
  const DType dtype = write.box.dtype;
  if (write.update != Update::kAdd || HoldsUndefined(write)) return false;
  if (dtype == DType::kF32) AddInto<float>(write.box, write.value.values);
  if (dtype == DType::kI32) AddInto<uint32_t>(write.box, write.value.values);
  return dtype == DType::kF32 || dtype == DType::kI32;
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
  if (!WriteBox(*this)) {
    ApplyOneByOne(*this);
    return;
  }
  ForEachStrip([&](const Strip& strip) { buffer->MarkWritten(strip); });
  if (value.origins) MarkUndefined(*this);
}

}  // namespace truetile::interp
