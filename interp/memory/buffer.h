// Mutable memory, and the views through which a kernel reaches it.
#pragma once

#include <cstdlib>
#include <memory>
#include <string>

#include "interp/memory/byte_set.h"
#include "interp/memory/taint.h"
#include "semantics/ir/kernel.h"

namespace truetile::interp {

class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  // The caller's memory, all of which is defined.
  Buffer(std::string name, const TensorRef& elements, const Parameter& parameter, bool is_constant);
  // Zeroed scratch. Until it is written, an element has the origin `unwritten`.
  Buffer(std::string name, DType dtype, const Dims& shape, Origin unwritten, bool is_shared,
         int depth);

  const std::string& name() const { return name_; }
  const TensorRef& elements() const { return elements_; }
  int64_t size() const { return elements_.shape.Count() * ByteSize(elements_.dtype); }
  const Parameter* parameter() const { return parameter_; }
  bool is_output() const { return is_output_; }
  // No op of the kernel can write it.
  bool is_constant() const { return is_constant_; }

  // Other ranks may write it at any time.
  bool is_shared() const { return is_shared_; }

  // Edges between tasks are inferred from it.
  bool is_tracked() const { return is_tracked_; }
  void set_tracked(bool tracked) { is_tracked_ = tracked; }

  // How many launches and parallel ops were around the op that made it.
  int depth() const { return depth_; }

  // Kept only where it matters: for scratch without a fill, and for outputs.
  const ByteSet& written() const { return written_; }
  const Taint& taint() const { return taint_; }
  ByteSet NewSet() const { return {size(), ByteSize(elements_.dtype)}; }

  // Whether MarkWritten could change anything.
  bool NeedsMarks() const { return !IsAllDefined() || (is_output() && !written_.full()); }
  void MarkWritten(const Strip& strip);
  void MarkUndefined(int64_t begin, const Taint::Run& run) { taint_.Set(begin, run); }

  // Whether it is scratch of one rank, without a fill, that nothing has written.
  bool IsBlank() const { return unwritten_ != kDefined && !is_shared_ && written_.empty(); }
  // For one that was blank.
  void Blank();

  bool IsAllDefined() const {
    return (unwritten_ == kDefined || written_.full()) && taint_.runs().empty();
  }
  // The origin of the element at `begin`, and where the run of that origin ends, at most at `end`.
  std::pair<Origin, int64_t> OriginRun(int64_t begin, int64_t end) const;
  bool IsDefined(int64_t begin, int64_t end) const {
    return OriginRun(begin, end) == std::pair(kDefined, end);
  }
  Origin OriginAt(int64_t offset) const {
    if (IsAllDefined()) return kDefined;
    return OriginRun(offset, offset + ByteSize(elements_.dtype)).first;
  }
  // The origins of a box of this buffer's elements.
  Plane Origins(const TensorRef& box, Pool& pool) const;

  // In the user's terms: out[3, 5], or out[8:16, 0:128].
  std::string DescribeElement(int64_t offset) const;
  std::string Describe(int64_t first, int64_t last, int64_t count) const;

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  std::string name_;
  std::unique_ptr<void, Free> owned_;
  TensorRef elements_;
  const Parameter* parameter_ = nullptr;
  bool is_output_ = false;
  bool is_constant_ = false;
  bool is_shared_ = false;
  bool is_tracked_ = true;
  int depth_ = 0;
  Origin unwritten_ = kDefined;
  ByteSet written_;
  Taint taint_;
};

// From the first byte of a view to just past its last.
inline std::pair<const std::byte*, const std::byte*> Span(const TensorRef& view) {
  if (view.shape.Count() == 0) return {};
  Dims last = view.shape;
  for (int axis = 0; axis < last.rank(); ++axis) --last[axis];
  return {view.data, view.Address(last) + ByteSize(view.dtype)};
}

struct View {
  std::shared_ptr<Buffer> buffer;
  TensorRef elements;
  bool is_parameter = false;  // the parameter itself, not a view made from it
};

}  // namespace truetile::interp
