// The handler of a chain, and its steps.
#include "interp/chains/chain.h"
#include "interp/exec/handlers.h"
#include "interp/exec/task.h"
#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

template <size_t Arity>
bool Call(const simd::MapKernel& kernel, const Step& step, const Workspace& space) {
  simd::MapArgs args = step.args;
  for (size_t i = 0; i < Arity; ++i) args.in[i].data = space.At(step.in[i]);
  args.out = space.At(step.out);
  return kernel && kernel(args);
}

bool CallOnLines(const simd::LineKernel& kernel, const Step& step, const Workspace& space) {
  if (!kernel) return false;
  const simd::Rows lines{space.At(step.in[0]), step.args.columns * ByteSize(step.from)};
  kernel({lines, space.At(step.out), step.args.rows, step.args.columns, space.pool, space.monitor});
  return true;
}

// Gives how many it stored before a position outside.
template <class Word>
int64_t ScatterWords(Word* out, uint32_t extent, const uint32_t* positions, const Word* values,
                     int64_t count) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) {
    if (positions[i] >= extent) return i;
    out[positions[i]] = values[i];
  }
  return count;
}

bool HasStrides(const TensorRef& x, const Dims& strides) {
  for (int axis = 0; axis < strides.rank(); ++axis) {
    if (x.strides[axis] != strides[axis] && x.shape[axis] != 1) return false;
  }
  return true;
}

// If it fails, it has changed no value that the ops need, so they can still run one by one.
bool TryChain(const Chain& chain, const simd::Kernels& kernels, Task& task) {
  alignas(64) std::array<std::byte, kScratchBytes> scratch;
  SilentMonitor monitor;  // its kernels report nothing, and its work is counted as a whole
  Workspace space(kernels, task.pool(), monitor);
  auto& sources = space.sources;
  for (const Chain::Input& input : chain.inputs) {
    Tile& tile = task.tile(input.reg);
    if (tile.origins) return false;
    if (!HasStrides(tile.values, input.strides)) {
      if (!input.is_copied_to_fit) return false;
      tile.values = DenseCopy(tile.values, task.pool());
    }
    sources[input.source] = tile.values.data;
  }
  for (const auto& [source, offset] : chain.temporaries) sources[source] = &scratch[offset];
  for (const auto& [reg, source, bytes] : chain.lasting) {
    sources[source] = (task.tile(reg).values.storage = task.pool().Allocate(bytes)).data();
  }
  for (const auto& [reg, source] : chain.scalars) {
    const Scalar& scalar = task.scalar(reg);
    if (scalar.origin != kDefined) return false;
    std::memcpy(sources[source], &scalar.bits, sizeof scalar.bits);
  }
  for (const Step& step : chain.steps) {
    if (!step.run(step, space)) return false;
  }
  for (const Chain::Output& output : chain.outputs) {
    Tile& tile = task.tile(output.reg);
    static_cast<TensorRef&>(tile.values) = output.layout;
    tile.values.data = space.At(output.place);
    if (output.owner != output.reg) tile.values.storage = task.tile(output.owner).values.storage;
    tile.origins.Reset();
  }
  for (const Reg reg : chain.dying) task.tile(reg).Reset();
  return true;
}

}  // namespace

namespace steps {

template <size_t Arity>
bool Map(const Step& step, const Workspace& space) {
  return Call<Arity>(space.kernels.map[step.map_op][step.from], step, space);
}
template bool Map<1>(const Step&, const Workspace&);
template bool Map<2>(const Step&, const Workspace&);
template bool Map<3>(const Step&, const Workspace&);

bool Cast(const Step& step, const Workspace& space) {
  return Call<1>(space.kernels.cast[step.from][step.to], step, space);
}

bool AddPairs(const Step& step, const Workspace& space) {
  space.kernels.add_pairs(space.At<float>(step.in[0]), step.args.columns << step.rounds,
                          step.rounds, space.At<float>(step.out));
  return true;
}

bool Reduce(const Step& step, const Workspace& space) {
  return CallOnLines(space.kernels.reduce[step.combiner][step.from], step, space);
}

bool Scan(const Step& step, const Workspace& space) {
  return CallOnLines(space.kernels.scan[step.combiner][step.from], step, space);
}

bool ArgReduce(const Step& step, const Workspace& space) {
  return CallOnLines(space.kernels.arg_reduce[step.extreme][step.from], step, space);
}

bool CopyRun(const Step& step, const Workspace& space) {
  std::memcpy(space.At(step.out), space.At(step.in[0]), step.sheet.columns * ByteSize(step.to));
  return true;
}

bool Copy(const Step& step, const Workspace& space) {
  Sheet<2> sheet = step.sheet;
  sheet.of[0].data = space.At(step.out);
  sheet.of[1].data = space.At(step.in[0]);
  CopySheet(ByteSize(step.to), sheet);
  return true;
}

bool Scatter(const Step& step, const Workspace& space) {
  const uint32_t* const positions = space.At<uint32_t>(step.in[0]);
  int64_t done = 0;
  WithWord(ByteSize(step.to), [&]<class Word>(Word /*unused*/) {
    done = ScatterWords(space.At<Word>(step.out), step.extent, positions,
                        space.At<Word>(step.in[1]), step.args.columns);
  });
  return done == step.args.columns;
}

bool Interleave(const Step& step, const Workspace& space) {
  interp::Interleave(ByteSize(step.to), step.args.columns, space.At(step.out), space.At(step.in[0]),
                     space.At(step.in[1]));
  return true;
}

}  // namespace steps

const Instr* handlers::RunChain(const Instr& instr, Task& task) {
  const simd::Kernels* const kernels = task.worker().kernels();
  if (kernels == nullptr || !TryChain(*instr.chain, *kernels, task)) return instr.run(instr, task);
  task.worker().Advance(instr.chain->work);
  return &instr + instr.chain->length;
}

}  // namespace truetile::interp
