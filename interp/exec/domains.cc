// Handlers for domains and what is cut from them.
#include <numeric>

#include "interp/exec/handlers.h"
#include "interp/exec/task.h"

namespace truetile::interp::handlers {
namespace {

struct Bounds {
  int64_t start;
  int64_t stop;
};

Bounds& BoundsIn(const Tile& domain) { return *reinterpret_cast<Bounds*>(domain.values.data); }

const Instr* Give(const Instr& instr, Task& task, const Bounds& bounds) {
  BoundsIn(task.tile(instr.out) = {Plane::New(DType::kIndex, {2}, task.pool())}) = bounds;
  return task.Done(instr);
}

const Instr* Domain(const Instr& instr, Task& task) {
  const int64_t start = task.Index(instr, instr.in[0]);
  return Give(instr, task, {start, std::max(start, task.Index(instr, instr.in[1]))});
}

const Instr* Subregion(const Instr& instr, Task& task) {
  const Bounds whole = BoundsIn(task.tile(instr.in[0]));
  const Bounds part{task.Index(instr, instr.in[1]), task.Index(instr, instr.in[2])};
  const auto refuse = [&](std::string_view code, const auto&... why) {
    task.Fail(instr, {.code = code,
                      .message = StrCat("the subregion ", part.start, ':', part.stop, why...)});
  };
  if (part.start > part.stop) refuse(codes::kInvalidExtent, " ends before it starts");
  if (part.start < whole.start || part.stop > whole.stop) {
    refuse(codes::kOutOfBounds, " leaves ", whole.start, ':', whole.stop, ", which it is cut from");
  }
  return Give(instr, task, part);
}

const Instr* Indices(const Instr& instr, Task& task) {
  const auto [start, stop] = BoundsIn(task.tile(instr.in[0]));
  if (static_cast<Bits>(stop) - static_cast<Bits>(start) > kMaxTileElements) {
    task.Fail(instr, {.code = codes::kUnsupported,
                      .message = StrCat("the indices ", start, ':', stop, " are past the limit of ",
                                        kMaxTileElements, " elements")});
  }
  const Tile& indices =
      task.tile(instr.out) = {Plane::New(DType::kIndex, {stop - start}, task.pool())};
  auto* const first = reinterpret_cast<int64_t*>(indices.values.data);
  std::iota(first, first + (stop - start), start);
  task.worker().Advance(stop - start);
  return task.Done(instr);
}

}  // namespace

Handler ForDomains(const Instr& instr) {
  const std::string_view name = instr.op->def->name;
  if (name == "domain") return Domain;
  if (name == "subregion") return Subregion;
  if (name == "indices") return Indices;
  return nullptr;
}

}  // namespace truetile::interp::handlers
