// Consecutive ops on static tiles, planned as one. An op that only changes strides costs nothing
// there, and the tiles in between need no registers or storage. Each op still rounds on its own.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "interp/simd/kernels.h"
#include "interp/tiles/sheets.h"
#include "interp/tiles/tile.h"

namespace truetile::interp {

// A source is the memory of one tile that a chain takes or computes.
inline constexpr int kMaxSources = 48;
inline constexpr int64_t kScratchBytes = 16 << 10;

struct Place {
  int source = -1;
  int64_t offset = 0;  // in bytes

  friend bool operator==(const Place&, const Place&) = default;
};

// What the steps of one run of a chain share.
struct Workspace {
  // It leaves the sources unset, since clearing them would cost as much as a step.
  Workspace(const simd::Kernels& target, Pool& tiles, Monitor& watcher)
      : kernels(target), pool(tiles), monitor(watcher) {}

  const simd::Kernels& kernels;
  Pool& pool;
  Monitor& monitor;
  std::array<std::byte*, kMaxSources> sources;

  template <class T = std::byte>
  T* At(const Place& place) const {
    return reinterpret_cast<T*>(sources[place.source] + place.offset);
  }
};

struct Step {
  // Gives false to leave the chain's ops to their own handlers.
  bool (*run)(const Step&, const Workspace&) = nullptr;
  Place out;
  std::array<Place, 3> in;
  DType from{};
  DType to{};
  simd::MapOp map_op{};
  Combiner combiner{};
  Extreme extreme{};
  int rounds = 1;       // of AddPairs
  uint32_t extent = 0;  // of the result of Scatter
  // These lack their addresses. A copy has a sheet, and every other step has its extents in `args`.
  simd::MapArgs args;
  Sheet<2> sheet;
};

namespace steps {

template <size_t Arity>
bool Map(const Step& step, const Workspace& space);
bool Cast(const Step& step, const Workspace& space);
// Adds the even elements of one input to its odd ones, and so on for each round.
bool AddPairs(const Step& step, const Workspace& space);
bool Reduce(const Step& step, const Workspace& space);
bool Scan(const Step& step, const Workspace& space);
bool ArgReduce(const Step& step, const Workspace& space);
bool CopyRun(const Step& step, const Workspace& space);
bool Copy(const Step& step, const Workspace& space);
// Of one line, with positions of 32 bits.
bool Scatter(const Step& step, const Workspace& space);
bool Interleave(const Step& step, const Workspace& space);

}  // namespace steps

struct Chain {
  // A tile that must be defined, and have the strides that were expected.
  struct Input {
    Reg reg;
    int source;
    Dims strides;
    bool is_copied_to_fit;  // if it comes with other strides
  };
  struct ScalarInput {
    Reg reg;
    int source;
  };
  struct Temporary {
    int source;
    int64_t offset;  // in the scratch memory
  };
  // A source that outlives the chain, in the storage of one output.
  struct Lasting {
    Reg reg;
    int source;
    int64_t bytes;
  };
  struct Output {
    Reg reg;
    Reg owner;  // the register that has its storage
    Place place;
    TensorRef layout;
  };

  std::vector<Input> inputs;
  std::vector<ScalarInput> scalars;
  std::vector<Temporary> temporaries;
  std::vector<Lasting> lasting;
  std::vector<Step> steps;
  std::vector<Output> outputs;
  std::vector<Reg> dying;  // of the inputs
  int32_t length = 0;      // in instructions
  int64_t work = 0;
};

}  // namespace truetile::interp
