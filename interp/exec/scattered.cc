// Handlers for the accesses that take a position for each element.
#include <algorithm>
#include <bit>

#include "interp/exec/accesses.h"
#include "interp/exec/bounds.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/integers.h"
#include "interp/tiles/layout.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp::handlers {
namespace {

using Offsets = std::vector<int64_t>;

Tile Flat(const Tile& tile, Pool& pool) {
  const Dims line{tile.values.shape.Count()};
  return {Reshape(tile.values, line, pool),
          tile.origins ? Reshape(tile.origins, line, pool) : Plane()};
}

// Adds one axis's share to each offset, and tells whether all its positions are inside.
template <class Read, class Scale>
bool AddAxis(Offsets& offsets, const std::byte* positions, Read read, uint64_t extent,
             Scale scale) {
  int64_t* __restrict const sums = offsets.data();
  uint64_t signs = 0;
  for (int64_t i = 0, count = std::ssize(offsets); i < count; ++i) {
    const auto position = static_cast<uint64_t>(read(positions + (i * Read::kSize)));
    signs |= position | (extent - 1 - position);
    sums[i] = static_cast<int64_t>(sums[i] + scale(position));
  }
  return signs >> 63 == 0;
}

// The elements of a view that an op's position tiles select, in row-major order.
class Selection {
 public:
  Selection(const Instr& instr, Task& task, size_t operand, const Dims& valid)
      : instr_(instr), task_(task), view_(task.view(instr.in[0])), count_(valid.Count()) {
    for (const Slot& slot : instr.operands[operand]) {
      axes_.push_back(Flat(ValidPart(task.tile(slot.reg), valid), task.pool()));
    }
  }

  int64_t count() const { return count_; }

  // Drops the elements where a dense mask is false.
  void Keep(const Plane& mask) {
    const auto* const keeps = reinterpret_cast<const uint8_t*>(mask.data);
    const int64_t kept = count_ - std::count(keeps, keeps + count_, 0);
    const auto compact = [&](Plane& plane) {
      const Plane all = std::exchange(plane, Plane::New(plane.dtype, {kept}, task_.pool()));
      WithWord(ByteSize(all.dtype), [&]<class Word>(Word /*unused*/) {
        Word* to = reinterpret_cast<Word*>(plane.data);
        for (int64_t i = 0; i < count_; ++i) {
          if (keeps[i] != 0)
            *to++ = *reinterpret_cast<const Word*>(all.data + (i * all.strides[0]));
        }
      });
    };
    for (Tile& axis : axes_) {
      compact(axis.values);
      if (axis.origins) compact(axis.origins);
    }
    count_ = kept;
  }

  // The byte offsets of `count` elements, from number `first` on.
  Offsets Take(int64_t first, int64_t count) const {
    const TensorRef& elements = view_.elements;
    Offsets offsets(count);
    if (const int64_t start = elements.data - view_.buffer->elements().data)
      std::ranges::fill(offsets, start);
    bool are_inside = true;
    for (int axis = 0; axis < elements.rank(); ++axis) {
      const Tile positions = SubTile(axes_[axis], {first}, {count});
      RequireDefined(instr_, task_, positions, {count});
      const Plane dense = MakeDense(positions.values, task_.pool());
      const auto extent = static_cast<uint64_t>(elements.shape[axis]);
      const auto stride = static_cast<uint64_t>(elements.strides[axis]);
      WithIntegerReader(dense.dtype, [&](auto read) {
        const auto add = [&](auto scale) {
          return AddAxis(offsets, dense.data, read, extent, scale);
        };
        // Few targets multiply 64-bit lanes.
        const int shift = std::countr_zero(stride);
        are_inside &= std::has_single_bit(stride)
                          ? add([shift](uint64_t x) { return x << shift; })
                          : add([stride](uint64_t x) { return x * stride; });
      });
    }
    for (int64_t i = first; !are_inside && i < first + count; ++i) CheckOne(i);
    task_.worker().Advance(count);
    return offsets;
  }
  Offsets TakeAll() const { return Take(0, count_); }

 private:
  void CheckOne(int64_t number) const {
    Dims position;
    for (const Tile& axis : axes_) {
      position.push_back(
          static_cast<int64_t>(ToInteger(axis.values.dtype, axis.values.Get({number}))));
    }
    CheckPosition(instr_, task_, view_.elements.shape, position);
  }

  const Instr& instr_;
  Task& task_;
  const View& view_;
  int64_t count_;
  std::vector<Tile> axes_;
};

// A dense plane of `element(offset)`, with zeros where a dense mask, if there is one, is false.
template <class Word, class Element>
Plane Spread(DType dtype, const Dims& shape, const Offsets& offsets, const Plane& mask, Pool& pool,
             Element element) {
  Plane plane = Plane::New(dtype, shape, pool);
  Word* const words = reinterpret_cast<Word*>(plane.data);
  const int64_t* offset = offsets.data();
  for (int64_t i = 0, count = shape.Count(); i < count; ++i) {
    words[i] = !mask || mask.data[i] != std::byte{0} ? element(*offset++) : Word{0};
  }
  return plane;
}

Tile Gathered(const Access& read, const Dims& shape, const Plane& mask, Pool& pool) {
  const Buffer& buffer = *read.buffer;
  const std::byte* const data = buffer.elements().data;
  const DType dtype = buffer.elements().dtype;
  Tile tile{WithWord(ByteSize(dtype), [&]<class Word>(Word /*unused*/) {
    return Spread<Word>(dtype, shape, read.scattered, mask, pool, [data](int64_t offset) {
      return *reinterpret_cast<const Word*>(data + offset);
    });
  })};
  if (read.scattered.empty() || buffer.IsAllDefined()) return tile;
  tile.origins = Spread<Origin>(kOriginDType, shape, read.scattered, mask, pool,
                                [&](int64_t offset) { return buffer.OriginAt(offset); });
  DropIfDefined(tile.origins);
  return tile;
}

const Instr* LoadGather(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Dims valid = ValidExtents(instr, task, 2, task.Shape(instr));
  Selection selection(instr, task, 1, valid);
  Plane mask;
  if (!instr.operands[3].empty()) {
    const Tile given = ValidPart(task.tile(instr.operands[3][0].reg), valid);
    if (given.origins) task.FailUndefined(instr, "a condition", AnyOrigin(given.origins));
    selection.Keep(mask = MakeDense(given.values, task.pool()));
  }
  Access read = Describe(instr, task, view, AccessKind::kRead);
  read.scattered = selection.TakeAll();
  const ReadPermit permit =
      AskToRead(instr, task, selection.count(), [&]() -> const Access& { return read; });
  if (!permit) return task.Stop(TaskState::kPaused, &instr);
  PadWithUndefined(instr, task, task.tile(instr.out) = Gathered(read, valid, mask, task.pool()));
  return task.Done(instr);
}

void RequireDistinct(const Instr& instr, Task& task, const Access& write) {
  if (std::ranges::adjacent_find(write.scattered, std::greater_equal()) == write.scattered.end())
    return;
  Offsets sorted = write.scattered;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    task.Fail(instr, {.code = codes::kDuplicateIndex,
                      .message = StrCat("one scatter writes ",
                                        write.buffer->DescribeElement(*twice), " twice")});
  }
}

const Instr* StoreScatter(const Instr& instr, Task& task) {
  constexpr int64_t kFitsCache = 1 << 11;
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Dims valid = ValidExtents(instr, task, 3, value.values.shape);
  const Tile values = Flat(ValidPart(value, valid), task.pool());
  const Selection selection(instr, task, 2, valid);
  const auto update = instr.update;
  const int64_t batch = Accumulates(update) ? kFitsCache : selection.count();
  for (int64_t first = 0; first < selection.count(); first += batch) {
    const int64_t count = std::min(batch, selection.count() - first);
    Access write = Describe(instr, task, view, KindOfWrite(instr));
    write.value = SubTile(values, {first}, {count});
    write.scattered = selection.Take(first, count);
    if (update == Update::kUnique) RequireDistinct(instr, task, write);
    Commit(instr, task, write);
  }
  return task.Done(instr);
}

// It never runs ahead of its turn, so the port acts at once.
const Instr* Atomic(const Instr& instr, Task& task) {
  const View& view = task.view(instr.in[0]);
  const Tile& value = task.tile(instr.in[1]);
  const Dims& shape = value.values.shape;
  const auto order = instr.op->get<MemoryOrder>("order");
  if (order == MemoryOrder::kAcquire || order == MemoryOrder::kAcquireRelease)
    task.port().Mark(Sync::kAcquire);
  Access access = Describe(instr, task, view, AccessKind::kAtomic);
  access.scattered = Selection(instr, task, 2, shape).TakeAll();
  Exchange exchange;
  if (access.update == Update::kKeep) {
    access.kind = AccessKind::kAtomicRead;
    exchange.old = Gathered(access, shape, {}, task.pool());
    if (shape.Count() > 0) task.port().Read(access);
  } else {
    if (!instr.operands[3].empty()) exchange.expected = task.tile(instr.operands[3][0].reg);
    exchange.old = {Plane::New(value.values.dtype, shape, task.pool()),
                    Plane::New(kOriginDType, shape, task.pool())};
    access.value = value;
    access.exchange = &exchange;
    Commit(instr, task, access);
    DropIfDefined(exchange.old.origins);
  }
  if (order >= MemoryOrder::kRelease) task.port().Mark(Sync::kRelease);
  task.tile(instr.out) = std::move(exchange.old);
  return task.Done(instr);
}

}  // namespace

const Instr* Gather(const Instr& instr, Task& task) { return InOrder<LoadGather>(instr, task); }
const Instr* Scatter(const Instr& instr, Task& task) { return InOrder<StoreScatter>(instr, task); }

Handler ForScattered(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "load.gather") return Gather;
  if (name == "store.scatter") return Scatter;
  if (name == "atomic") return InOrder<Atomic>;
  return nullptr;
}

}  // namespace truetile::interp::handlers
