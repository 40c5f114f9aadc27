#include "interp/chains/draft.h"

#include <algorithm>

#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

// A larger tile hides the cost of its op, and should reuse storage that is still in the cache.
constexpr int64_t kLargestTile = 1 << 10;
static_assert(kLargestTile <= simd::kMaxPairs * sizeof(float));
constexpr int kMostSourcesOfOp = kMaxRank + 1;  // a concat: its parts, and the result
constexpr int64_t kMostBytesOfOp = 4 * kLargestTile;

int64_t WholeLines(int64_t bytes) { return (bytes + 63) / 64 * 64; }

// Whether they are the even and the odd elements of one dense run of f32.
bool ArePairs(const Window& evens, const Window& odds) {
  const auto is_every_second = [](const Window& x) {
    const std::optional<Dims> strides = ReshapedStrides(x, {x.shape.Count()});
    return x.shape.Count() == 1 || (strides && (*strides)[0] == 2 * sizeof(float));
  };
  return evens.dtype == DType::kF32 && evens.place.source == odds.place.source &&
         odds.place.offset - evens.place.offset == sizeof(float) && is_every_second(evens) &&
         is_every_second(odds);
}

}  // namespace

Window Window::Part(const Dims& offsets, const Dims& extents) const {
  Window part = *this;
  part.shape = extents;
  for (int axis = 0; axis < rank(); ++axis) part.place.offset += offsets[axis] * strides[axis];
  return part;
}

bool ChainDraft::HasRoom() const {
  return std::ssize(sources_) + kMostSourcesOfOp <= kMaxSources &&
         scratch_bytes_ + kMostBytesOfOp <= kScratchBytes;
}

bool ChainDraft::IsSmall(DType dtype, const Dims& shape) {
  return shape.Count() <= kLargestTile / ByteSize(dtype);
}

Window ChainDraft::Take(Reg reg, const TensorRef& layout) {
  const int source = static_cast<int>(sources_.size());
  sources_.push_back({reg});
  chain_.inputs.push_back(
      {reg, source, layout.strides, IsDense(layout) && IsSmall(layout.dtype, layout.shape)});
  return {layout, {source}};
}

Window ChainDraft::TakeScalar(Reg reg, DType dtype) {
  const Window cell = New(dtype, {});
  chain_.scalars.push_back({reg, cell.place.source});
  return cell;
}

Window ChainDraft::New(DType dtype, const Dims& shape) {
  const int64_t bytes = WholeLines(shape.Count() * ByteSize(dtype));
  sources_.push_back({std::nullopt, bytes});
  scratch_bytes_ += bytes;
  return {TensorRef::Dense(nullptr, dtype, shape), {static_cast<int>(sources_.size()) - 1}};
}

Window ChainDraft::Map(Step step, std::span<const Window> operands) {
  if (step.run == steps::Map<2> && step.map_op == simd::MapOp::kAdd &&
      ArePairs(operands[0], operands[1])) {
    step.run = steps::AddPairs;
    step.in[0] = operands[0].place;
  } else {
    for (size_t i = 0; i < operands.size(); ++i) {
      step.args.in[i].repeats = !IsDense(operands[i]) && IsUniform(operands[i]);
      step.in[i] = step.args.in[i].repeats ? operands[i].place : Dense(operands[i]).place;
    }
  }
  return Compute(step, operands[0].shape);
}

Window ChainDraft::Fold(Step step, const Window& x, int64_t axis, const Dims& shape) {
  const int last = x.rank() - 1;
  step.in[0] = Dense(SwapAxes(x, axis, last)).place;
  step.args = {.rows = x.shape.Count() / x.shape[axis], .columns = x.shape[axis]};
  return SwapAxes(Compute(step, shape.With(axis, shape[last]).With(last, shape[axis])), axis, last);
}

Window ChainDraft::Scatter(const Window& x, const Window& positions, const Window& values) {
  const Window result = New(x.dtype, x.shape);
  Copy(result, x);
  chain_.steps.push_back({.run = steps::Scatter,
                          .out = result.place,
                          .in = {Dense(positions).place, Dense(values).place},
                          .to = x.dtype,
                          .extent = static_cast<uint32_t>(x.shape[0]),
                          .args = {.columns = values.shape[0]}});
  return result;
}

Window ChainDraft::Compute(Step step, const Dims& shape) {
  const Window result = New(step.to, shape);
  step.out = result.place;
  chain_.steps.push_back(step);
  return result;
}

Window ChainDraft::Dense(const Window& x) {
  if (IsDense(x)) return x;
  const Window copy = New(x.dtype, x.shape);
  Copy(copy, x);
  return copy;
}

Window ChainDraft::Concat(std::span<const Window> parts, int64_t axis, const Dims& shape) {
  const Window result = New(parts[0].dtype, shape);
  if (parts.size() == 2 && Interleaves(parts[0], parts[1], axis)) {
    chain_.steps.push_back({.run = steps::Interleave,
                            .out = result.place,
                            .in = {parts[0].place, parts[1].place},
                            .to = result.dtype,
                            .args = {.columns = parts[0].shape.Count()}});
    return result;
  }
  Dims offsets = Dims::Filled(shape.rank(), 0);
  for (const Window& part : parts) {
    Copy(result.Part(offsets, part.shape), part);
    offsets[axis] += part.shape[axis];
  }
  return result;
}

void ChainDraft::Copy(const Window& to, const Window& from) {
  ForEachSheetAt<2>({&to, &from}, [&](const Sheet<2>& sheet, const std::array<int64_t, 2>& at) {
    const int64_t size = ByteSize(to.dtype);
    const bool is_run =
        sheet.rows == 1 && sheet.of[0].column_stride == size && sheet.of[1].column_stride == size;
    chain_.steps.push_back({.run = is_run ? steps::CopyRun : steps::Copy,
                            .out = {to.place.source, to.place.offset + at[0]},
                            .in = {Place{from.place.source, from.place.offset + at[1]}},
                            .to = to.dtype,
                            .sheet = sheet});
  });
}

void ChainDraft::Give(Reg reg, const Window& window) {
  Source& source = sources_[window.place.source];
  if (!source.owner) {
    source.owner = reg;
    chain_.lasting.push_back({reg, window.place.source, source.bytes});
  }
  chain_.outputs.push_back({reg, *source.owner, window.place, window});
}

void ChainDraft::JoinRoundsOfPairs() {
  std::vector<Step>& steps = chain_.steps;
  const auto readers = [&](int source) {
    return std::ranges::count_if(steps, [source](const Step& step) {
      return std::ranges::count(step.in, source, &Place::source) > 0;
    });
  };
  for (size_t i = 1; i < steps.size(); ++i) {
    const Step& last = steps[i - 1];
    Step& step = steps[i];
    if (last.run == steps::AddPairs && step.run == steps::AddPairs && step.in[0] == last.out &&
        last.args.columns == 2 * step.args.columns && !sources_[last.out.source].owner &&
        readers(last.out.source) == 1) {
      step.in = last.in;
      step.rounds += last.rounds;
      steps.erase(steps.begin() + static_cast<int64_t>(--i));
    }
  }
}

Chain ChainDraft::Finish(int32_t length, int64_t work) && {
  JoinRoundsOfPairs();
  int64_t offset = 0;
  for (int source = 0; source < std::ssize(sources_); ++source) {
    if (sources_[source].owner) continue;
    chain_.temporaries.push_back({source, offset});
    offset += sources_[source].bytes;
  }
  chain_.length = length;
  chain_.work = work;
  return std::move(chain_);
}

}  // namespace truetile::interp
